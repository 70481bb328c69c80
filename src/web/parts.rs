//! The pieces that pages are made of. `html!` escapes all text, and nothing here goes around that.

use std::fmt::Display;

use chrono::{DateTime, Utc};
use maud::{Markup, html};
use uuid::Uuid;

use super::urls::{JobPage, job_url, workspace_url};
use crate::domain::WorkspaceName;
use crate::model::{Diagnostics, Difference};
use crate::render::{Line, Page, Printable, Sign, Tone, counted};

/// The most lines that are shown of one object. This and the next limit keep a page of huge values fast.
const MAX_LINES: usize = 200;
const LONGEST_SPAN: usize = 2000;

pub fn workspace_link(name: &WorkspaceName) -> Markup {
    html! { a href=(workspace_url(name, "")) { (name) } }
}

/// Shows the id's last digits. An id starts with its time, so neighbours differ only at the end.
pub fn job_link(id: impl JobPage) -> Markup {
    let uuid: Uuid = id.into();
    html! { a href=(job_url(id)) { code { (format!("{:08x}", uuid.as_u128() as u32)) } } }
}

/// An address or a name of the user's.
pub fn code(text: impl Display) -> Markup {
    html! { code { (Printable(&text.to_string())) } }
}

/// A message of the service, in which backticks enclose a command or a name.
pub fn message(text: &str) -> Markup {
    html! { @for (index, part) in text.split('`').enumerate() { @if index % 2 == 1 { (code(part)) } @else { (part) } } }
}

/// A status or an action. The style sheet picks the colour from the word.
pub fn badge(word: impl Display) -> Markup {
    html! { span.badge data-word=(word) { (word) } }
}

pub fn heading(title: &str, status: impl Display) -> Markup {
    html! { h1 { (title) " " span #status { (badge(status)) } } }
}

pub fn ago(at: DateTime<Utc>) -> Markup {
    let minutes = usize::try_from((Utc::now() - at).num_minutes()).unwrap_or_default();
    let text = match minutes {
        0 => "just now".to_owned(),
        1..120 => counted(minutes, "minute") + " ago",
        120..2880 => counted(minutes / 60, "hour") + " ago",
        _ => at.format("%F").to_string(),
    };
    html! { time datetime=(at.to_rfc3339()) title=(at.format("%F %T UTC")) { (text) } }
}

/// A list of names and values. Names without a value are left out.
pub fn facts<const N: usize>(facts: [(&str, Option<Markup>); N]) -> Markup {
    html! {
        dl.facts {
            @for (name, value) in facts {
                @if let Some(value) = value { div { dt { (name) } dd { (value) } } }
            }
        }
    }
}

/// A row of tabs, each given by its URL and its label.
pub fn tabs<const N: usize>(current: usize, tabs: [(String, String); N]) -> Markup {
    html! {
        nav.tabs aria-label="Sections" {
            @for (at, (url, words)) in tabs.into_iter().enumerate() {
                a href=(url) aria-current=[(at == current).then_some("page")] { (words) }
            }
        }
    }
}

/// `none` stands in for a table without rows. On a narrow screen each cell is a line, led by its heading.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [Markup; N]>, none: Markup) -> Markup {
    let rows = Vec::from_iter(rows);
    html! {
        @if rows.is_empty() { .empty { (none) } } @else {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (heading, cell) in headings.iter().zip(row) { td data-heading=(heading) { div { (cell) } } } }
                    }
                }
            }
        }
    }
}

pub fn diagnostics(diagnostics: &Diagnostics) -> Markup {
    html! {
        @for one in diagnostics.iter() {
            .notice.(if one.is_error() { "danger" } else { "caution" }) {
                p { strong { (one.summary) } }
                p.prose { (one.detail) }
                p.quiet {
                    @if let Some(place) = &one.place { (code(place)) " " }
                    @if let Some(address) = &one.address { (code(address)) }
                }
            }
        }
    }
}

/// A card for one object, with a badge, its address, what happens to it, and details.
pub fn object(word: impl Display, address: impl Display, outcome: &str, details: Markup) -> Markup {
    html! {
        article.card.object data-word=(word) {
            h3 { (badge(&word)) " " (code(address)) " " span.quiet { (outcome) } }
            (details)
        }
    }
}

pub fn differences(diff: &[Difference]) -> Markup {
    let mut page = Page::default();
    page.differences(0, diff);
    lines(&page)
}

/// Text as the CLI lays it out, with its secrets masked.
pub fn lines(page: &Page) -> Markup {
    let hidden = page.lines().len().saturating_sub(MAX_LINES);
    html! {
        @if !page.is_empty() {
            .lines {
                @for one in page.lines().iter().take(MAX_LINES) { (line(one)) }
                @if hidden > 0 { div.quiet { "… and " (counted(hidden, "line")) " more, which the CLI shows" } }
            }
        }
    }
}

fn line(Line { depth, sign, spans }: &Line) -> Markup {
    html! {
        div data-sign=[(*sign != Sign::Same).then(|| class(sign.tone()))] {
            @if let Some(depth) = depth { span.sign { (sign.symbol()) } ("  ".repeat(*depth)) }
            @for (tone, text) in spans.iter().filter(|(_, text)| !text.is_empty()) {
                span class=[(*tone != Tone::Plain).then(|| class(*tone))] { (format!("{text:.LONGEST_SPAN$}")) }
                @if text.chars().nth(LONGEST_SPAN).is_some() { span.quiet { "… (cut short; the CLI shows it all)" } }
            }
        }
    }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Strong => "strong",
        Tone::Quiet => "quiet",
        Tone::Good => "good",
        Tone::Caution => "caution",
        Tone::Danger => "danger",
    }
}
