//! The JSON API, for apps with a UI of their own. `assets/openapi.json` describes it.

mod announcements;
mod answer;
mod item;

use axum::body::Bytes;
use axum::extract::Query;
use axum::extract::rejection::BytesRejection;
use axum::http::header::{CONTENT_TYPE, LINK};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Serialize;

use self::announcements::Announced;
pub(crate) use self::announcements::{Announcement, Announcements};
use self::item::Item;
use super::events;
use super::refusal::Refusal;
use super::routes::{Cursor, PathId, Reply, recorded};
use super::search;
use super::viewer::Viewer;
use crate::Store;
use crate::store::{Length, Summary};

const OPENAPI: &str = include_str!("../../../assets/openapi.json");

pub(super) fn router() -> Router<Store> {
    Router::new()
        .route("/api/questions", get(list))
        .route("/api/questions/{question}", get(one))
        .route("/api/questions/{question}/answer", post(decide))
        .route("/api/grants", get(grants))
        .route("/api/grants/{question}/revoke", post(revoke))
        .route("/api/history", get(history))
        .route("/api/events", get(async |viewer: Viewer| events::follow(viewer, Announced::default()).await))
        .route("/api/openapi.json", get(async |_: Viewer| ([(CONTENT_TYPE, "application/json")], OPENAPI)))
        .method_not_allowed_fallback(async |viewer: Viewer| {
            viewer
                .refuse(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "This path does not take that method."))
        })
}

async fn list(viewer: Viewer, uri: Uri) -> Reply<Response> {
    let Query(cursor) = Query::<Cursor>::try_from_uri(&uri)
        .map_err(|error| viewer.refuse(Refusal::new(StatusCode::BAD_REQUEST, error.body_text())))?;
    let open = viewer.open(cursor.after, events::FOLLOWED).await.map_err(viewer.fail())?;
    let next = open.next.map(|seq| [(LINK, format!(r#"<questions?after={seq}>; rel="next""#))]);
    Ok((next, Json(open.entries.iter().map(Item::of).collect::<Vec<_>>())).into_response())
}

#[derive(Serialize)]
struct History<'a> {
    questions: Vec<Item<'a>>,
    summary: &'a Summary,
    older: Option<i64>,
}

async fn history(viewer: Viewer, uri: Uri) -> Reply<Response> {
    let found = search::run(&viewer, &uri, Length::Whole).await?;
    let questions = found.entries.iter().map(Item::of).collect();
    Ok(Json(History { questions, summary: &found.summary, older: found.older }).into_response())
}

async fn one(viewer: Viewer, PathId(id): PathId) -> Reply<Response> {
    let entry = viewer.read(&id).await.map_err(viewer.fail())?;
    Ok(Json(Item::of(&entry)).into_response())
}

async fn decide(
    viewer: Viewer,
    PathId(id): PathId,
    parts: Parts,
    body: Result<Bytes, BytesRejection>,
) -> Reply<StatusCode> {
    let mut answer = answer::read(&parts, body).map_err(|refusal| viewer.refuse(refusal))?;
    let rider = answer.take_rider().map_err(|refusal| viewer.refuse(refusal))?;
    let scope = answer.scope.take();
    let entry = viewer.get(&id).await.map_err(viewer.fail())?;
    let outcome = answer.to(&entry).map_err(|refusal| viewer.refuse(refusal))?;
    if let Some(rider) = rider {
        viewer.approve_with(&entry, rider, scope.as_deref()).await.map_err(viewer.fail())?;
        return Ok(StatusCode::NO_CONTENT);
    }
    viewer.decide(&entry, outcome).await.map(recorded).map_err(viewer.fail())
}

async fn grants(viewer: Viewer) -> Reply<Response> {
    Ok(Json(viewer.grants().await.map_err(viewer.fail())?).into_response())
}

async fn revoke(viewer: Viewer, PathId(id): PathId) -> Reply<StatusCode> {
    viewer.revoke(&id).await.map_err(viewer.fail())?;
    Ok(StatusCode::NO_CONTENT)
}
