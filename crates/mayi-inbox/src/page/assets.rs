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

macro_rules! script {
    ($name:literal) => {
        (
            concat!("/assets/", $name),
            "text/javascript; charset=utf-8",
            include_str!(concat!("../../assets/", $name)),
        )
    };
}

const FILES: &[(&str, &str, &str)] = &[
    ("/assets/inbox.css", "text/css; charset=utf-8", STYLES),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
    script!("inbox.js"),
    script!("cards.js"),
    script!("decide.js"),
    script!("drafts.js"),
    script!("fields.js"),
    script!("keys.js"),
    script!("notices.js"),
    script!("review.js"),
    script!("shared.js"),
    script!("stream.js"),
];

pub(super) fn router() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, kind, body)| {
        router.route(path, get(move || async move { ([(CONTENT_TYPE, kind)], body) }))
    })
}
