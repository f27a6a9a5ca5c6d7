//! Refuses a post that another site made a browser send. It needs no session of its own, so it works
//! behind any sign-in: a page cannot set the headers that it reads.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HOST, ORIGIN};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;

use super::refusal::{Refusal, Voice};
use super::urls::Urls;

pub(super) async fn check(request: Request, next: Next) -> Response {
    let (mut parts, body) = request.into_parts();
    if parts.method.is_safe() || is_ours(&parts) {
        return next.run(Request::from_parts(parts, body)).await;
    }
    let why = "Not recorded: a post must come from this site's own pages, or be JSON from a program.";
    Refusal::new(StatusCode::FORBIDDEN, why).tell(Voice::of(&parts.uri), &Urls::of(&mut parts).await)
}

fn is_ours(parts: &Parts) -> bool {
    // Browsers send this over HTTPS and on loopback. Unlike Host, it survives a proxy.
    if let Some(site) = parts.headers.get("sec-fetch-site") {
        return site == "same-origin";
    }
    let Some(origin) = parts.headers.get(ORIGIN) else { return is_json(parts) };
    let host = parts.headers.get(HOST).and_then(|host| host.to_str().ok());
    let host = host.or(parts.uri.authority().map(|authority| authority.as_str()));
    let from = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    from.zip(host).is_some_and(|((_, from), host)| from.eq_ignore_ascii_case(host))
}

/// No HTML form can send this type, and a foreign script must first ask leave.
pub(super) fn is_json(parts: &Parts) -> bool {
    let kind = parts.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json"))
}
