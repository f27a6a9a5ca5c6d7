//! A caller's HTML. The sandbox gives it an origin of its own, with no cookie and no way to the page.

use axum::http::header::{CONTENT_SECURITY_POLICY, X_FRAME_OPTIONS};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use mayi_core::Question;

use super::refusal::Refusal;
use super::routes::{PathId, Reply};
use super::viewer::Viewer;

pub(super) async fn serve(viewer: Viewer, PathId(id): PathId, headers: HeaderMap) -> Reply<Response> {
    // In a tab of its own it could pass for the inbox, and could navigate anywhere.
    if headers.get("sec-fetch-dest").is_some_and(|place| place != "iframe") {
        return Err(
            viewer.refuse(Refusal::new(StatusCode::FORBIDDEN, "A view is shown only inside its card."))
        );
    }
    let document = match viewer.read(&id).await.map_err(viewer.fail())?.question {
        Question::Review(review) => review.document(),
        Question::Display(display) => Some(display.document()),
        _ => None,
    };
    let missing = || viewer.refuse(Refusal::new(StatusCode::NOT_FOUND, "This question has no view."));
    let document = document.ok_or_else(missing)?;
    let policy = format!("{}; sandbox allow-scripts; frame-ancestors 'self'", document.policy);
    let framing = [(CONTENT_SECURITY_POLICY, policy.as_str()), (X_FRAME_OPTIONS, "SAMEORIGIN")];
    Ok((framing, Html(document.html)).into_response())
}
