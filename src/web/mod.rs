//! The web page: HTML made on the server from the service's own types. It works without its one script.

mod context;
mod graph;
mod layout;
mod listing;
mod pages;
mod parts;
mod session;
mod sign_in;
mod urls;
mod view;

use axum::Router;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::Redirect;
use axum::routing::{get, post};

use crate::service::{Access, Service};
use context::Web;
use urls::{HOME, SIGN_IN};

const ASSETS: [(&str, &str, &str); 3] = [
    ("/ui/app.css", "text/css; charset=utf-8", include_str!("assets/app.css")),
    ("/ui/app.js", "text/javascript; charset=utf-8", include_str!("assets/app.js")),
    ("/ui/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub fn router(service: Service, access: Access) -> Router {
    let web = Web { service, access };
    // Guarding the whole router means that no new page can forget to ask for a session, nor a form for its CSRF token.
    let guarded = pages::routes()
        .route("/ui/sign-out", post(sign_in::sign_out))
        .route_layer(from_fn_with_state(web.clone(), session::authenticate));
    let router = guarded
        .route(SIGN_IN, get(sign_in::form).post(sign_in::with_token))
        .route("/ui/sign-in/start", get(sign_in::go_to_issuer))
        .route("/ui/sign-in/callback", get(sign_in::back_from_issuer))
        .route_layer(from_fn(session::require_same_origin))
        .route_layer(from_fn(layout::wrap));
    let router = ASSETS.into_iter().fold(router, |router, (path, media_type, content)| {
        router.route(path, get(async move || ([(header::CONTENT_TYPE, media_type)], content)))
    });
    let home = get(async || Redirect::to(HOME));
    router.route("/", home.clone()).route("/ui/", home).with_state(web)
}
