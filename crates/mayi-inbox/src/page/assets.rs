//! The embedded files. They hold no secrets, and the signed-out page needs them too.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

const STYLES: &str = concat!(
    include_str!("../../assets/inbox.css"),
    include_str!("../../assets/card.css"),
    include_str!("../../assets/activity.css"),
    include_str!("../../assets/extras.css"),
    include_str!("../../assets/question.css"),
    include_str!("../../assets/review.css"),
    include_str!("../../assets/team.css")
);

const FILES: [(&str, &str, &str); 5] = [
    ("/assets/inbox.css", "text/css; charset=utf-8", STYLES),
    ("/assets/inbox.js", "text/javascript; charset=utf-8", include_str!("../../assets/inbox.js")),
    ("/assets/fields.js", "text/javascript; charset=utf-8", include_str!("../../assets/fields.js")),
    ("/assets/review.js", "text/javascript; charset=utf-8", include_str!("../../assets/review.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

pub(super) fn router() -> Router {
    FILES.into_iter().fold(Router::new(), |router, (path, kind, body)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], body) }))
    })
}
