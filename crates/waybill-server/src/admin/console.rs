//! The console's files. They hold no data, so anyone who can reach the listener may have them.

use axum::extract::Request;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_FRAME_OPTIONS};
use axum::http::{HeaderValue, Method};
use axum::response::Response;

use crate::reply::typed;

/// Only its own files run, no string can become markup, and no page can frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

const PAGE: &str = include_str!("../../console/index.html");
const FILES: &[(&str, &str)] = &[
    ("api.js", include_str!("../../console/api.js")),
    ("applications.js", include_str!("../../console/applications.js")),
    ("audit.js", include_str!("../../console/audit.js")),
    ("body.js", include_str!("../../console/body.js")),
    ("console.css", include_str!("../../console/console.css")),
    ("dom.js", include_str!("../../console/dom.js")),
    ("editor.js", include_str!("../../console/editor.js")),
    ("events.js", include_str!("../../console/events.js")),
    ("find.js", include_str!("../../console/find.js")),
    ("format.js", include_str!("../../console/format.js")),
    ("icon.svg", include_str!("../../console/icon.svg")),
    ("incidents.js", include_str!("../../console/incidents.js")),
    ("item.js", include_str!("../../console/item.js")),
    ("items.js", include_str!("../../console/items.js")),
    ("jobs.js", include_str!("../../console/jobs.js")),
    ("main.js", include_str!("../../console/main.js")),
    ("overview.js", include_str!("../../console/overview.js")),
    ("pulse.js", include_str!("../../console/pulse.js")),
    ("rehearsal.js", include_str!("../../console/rehearsal.js")),
    ("steering.js", include_str!("../../console/steering.js")),
    ("verbs.js", include_str!("../../console/verbs.js")),
    ("why.js", include_str!("../../console/why.js")),
    ("widgets.js", include_str!("../../console/widgets.js")),
];

pub(super) fn file(request: &Request) -> Option<Response> {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        return None;
    }
    let mut response = match request.uri().path() {
        "/" => typed("text/html; charset=utf-8", PAGE),
        path => {
            let wanted = path.strip_prefix("/console/")?;
            let (name, text) = FILES.iter().find(|(name, _)| *name == wanted)?;
            typed(content_type(name), *text)
        }
    };
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_FRAME_OPTIONS, "DENY"),
        (REFERRER_POLICY, "same-origin"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Some(response)
}

/// Someone followed a link to the console, say from an alert. The page that held the link gains nothing by that.
pub(super) fn is_visit(request: &Request) -> bool {
    request.method() == Method::GET
        && request.uri().path() == "/"
        && request.headers().get("sec-fetch-dest").is_some_and(|place| place == "document")
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    }
}
