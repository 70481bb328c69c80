//! Signs a terminal in, for `trueup login`.

use axum::Form;
use maud::html;
use serde::Deserialize;

use super::context::PageContext;
use crate::domain::LoginCode;
use crate::web::view::{Result, View};

const TITLE: &str = "Sign a terminal in";

#[derive(Deserialize)]
pub struct Typed {
    code: String,
}

pub async fn show(context: PageContext) -> View {
    ask(&context, None)
}

pub async fn confirm(context: PageContext, Form(Typed { code }): Form<Typed>) -> Result<View> {
    let Some(code) = LoginCode::typed(&code) else {
        return Ok(ask(&context, Some("That is no code. It has twelve letters and digits, like ABCD-EFGH-2345.")));
    };
    context.service.confirm_login(&context.visitor.caller, &code).await?;
    let content = html! {
        .empty {
            h1 { "Go back to your terminal" }
            p { "If it still waits after a few seconds, " a href="/ui/login" { "type its code again" } "." }
        }
    };
    Ok(View::new(TITLE, content))
}

/// The code is typed, and never part of a link, so that no one click can sign a stranger's terminal in.
fn ask(context: &PageContext, mistake: Option<&str>) -> View {
    let fields = html! {
        #sign-in .card {
            h1 { (TITLE) }
            @if let Some(mistake) = mistake { p.notice.danger role="alert" { (mistake) } }
            label for="code" { "The code that " code { "trueup login" } " shows" }
            input #code name="code" autocomplete="off" spellcheck="false" required autofocus;
            button.primary { "Sign the terminal in" }
            p.quiet {
                "It will act as " (context.visitor.caller.actor.name) ". Never type a code that someone has sent you."
            }
        }
    };
    View::new(TITLE, context.visitor.form("/ui/login", fields))
}
