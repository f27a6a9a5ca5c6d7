//! The pages, and the posts of their forms.

use axum::Router;
use axum::extract::{Form, FromRequestParts, Query, RawPathParams};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{any, get, post};
use mayi_core::{Content, Outcome, Question, Stage};
use serde::Deserialize;

use super::draft::Draft;
use super::refusal::Refusal;
use super::viewer::Viewer;
use super::{activity, events, extras, panel, search};
use crate::store::Length;
use crate::{Error, Store};

/// Fewer than the event stream follows, so that a tab learns when there is a next page.
const CARDS: usize = events::FOLLOWED / 2;

pub(super) type Reply<T = Html<String>> = Result<T, Response>;

pub(super) fn router() -> Router<Store> {
    Router::new()
        .route("/", get(waiting))
        .route("/cards", get(cards))
        .route("/events", get(async |viewer: Viewer| events::follow(viewer, events::ForTabs).await))
        .route("/history", get(history))
        .route("/activity", get(activity::show))
        .route("/q/{question}", get(question).post(decide))
        .route("/q/{question}/view", get(panel::serve))
        .route("/grants", get(extras::grants))
        .route("/grants/{question}/revoke", post(extras::revoke))
        // Not a fallback, which axum drops when a router is nested twice.
        .route(
            "/{*rest}",
            any(async |viewer: Viewer| {
                viewer.refuse(Refusal::new(StatusCode::NOT_FOUND, "There is no such page."))
            }),
        )
}

/// The question's id in the path, after any parameters of the app's prefix. Empty if it is not text.
pub(super) struct PathId(pub(super) String);

impl FromRequestParts<Store> for PathId {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(parts: &mut Parts, store: &Store) -> Result<Self, Self::Rejection> {
        let params = RawPathParams::from_request_parts(parts, store).await;
        Ok(Self(params.iter().flatten().last().map(|(_, id)| id.into()).unwrap_or_default()))
    }
}

/// An approval that was counted, with more to come, is only accepted.
pub(super) fn recorded(settled: bool) -> StatusCode {
    if settled { StatusCode::NO_CONTENT } else { StatusCode::ACCEPTED }
}

async fn waiting(viewer: Viewer, Query(cursor): Query<Cursor>) -> Reply {
    let waiting = viewer.waiting(cursor.after, CARDS, &[]).await.map_err(viewer.fail())?;
    Ok(Html(viewer.view().waiting(&waiting).into()))
}

/// Places in the order of asking.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Cursor {
    /// Where the page starts.
    pub(super) after: i64,
    /// The ids of the cards that a tab has and that cannot change, with commas between.
    known: String,
}

/// The open cards that a tab does not have yet.
async fn cards(viewer: Viewer, Query(cursor): Query<Cursor>) -> Reply {
    let known: Vec<_> = cursor.known.split(',').collect();
    let waiting = viewer.waiting(cursor.after, CARDS, &known).await.map_err(viewer.fail())?;
    Ok(Html(viewer.view().update(&waiting).into()))
}

async fn history(viewer: Viewer, uri: Uri) -> Reply {
    let found = search::run(&viewer, &uri, Length::Abridged).await?;
    Ok(Html(viewer.view().history(&found).into()))
}

async fn question(viewer: Viewer, PathId(id): PathId) -> Reply {
    let entry = viewer.read(&id).await.map_err(viewer.fail())?;
    Ok(Html(viewer.view().question(&entry, None).into()))
}

async fn decide(
    viewer: Viewer,
    PathId(id): PathId,
    headers: HeaderMap,
    Form(posted): Form<Vec<(String, String)>>,
) -> Reply<Response> {
    let only = |wanted: &str| {
        let mut found = posted.iter().filter(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        found.next().filter(|_| found.next().is_none())
    };
    if !viewer.owns(only("csrf").unwrap_or_default()) {
        return Err(viewer.fail()(Error::Forbidden("this form is out of date; reload the page")));
    }
    let entry = viewer.get(&id).await.map_err(viewer.fail())?;
    let landing = || match headers.contains_key("x-requested-with") {
        true => StatusCode::NO_CONTENT.into_response(),
        false => Redirect::to(&viewer.urls.question(&id)).into_response(),
    };
    let is_a_yes = only("decision").is_some_and(|it| !["decline", "cancel"].contains(&it));
    if is_a_yes && entry.settlement.is_none() && only("reason").is_some_and(|it| !it.trim().is_empty()) {
        let why = "Not recorded: a reason is sent only if you decline. Clear it, or decline.";
        return Err(viewer.refuse(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, why)));
    }
    let pressed = only("decision").and_then(|it| it.strip_prefix("answer-")?.parse::<usize>().ok());
    let answer = pressed.and_then(|index| entry.question.form()?.plain_answers()?.into_iter().nth(index));
    if let (Some(yes), Question::Approval(call)) = (only("decision"), &entry.question)
        && extras::is_yes(yes)
        && (yes != "approve" || call.extras.edit.is_some())
    {
        return extras::approve(&viewer, &entry, call, yes, &posted).await.map(|()| landing());
    }
    let outcome = match (only("decision"), &entry.question) {
        (Some("approve"), question) if entry.settlement.is_none() => {
            Outcome::Accepted(Draft::check(question, &posted).map_err(|draft| {
                let page = viewer.view().question(&entry, Some(&draft));
                (StatusCode::UNPROCESSABLE_ENTITY, Html(page.into_string())).into_response()
            })?)
        }
        _ if answer.is_some() => Outcome::Accepted(answer.map(|it| it.content).unwrap_or_default()),
        (Some("approve"), _) => Outcome::Accepted(Content::new()),
        (Some("decline"), _) => Outcome::Declined(only("reason").map(String::from)),
        (Some("cancel"), _) => Outcome::Cancelled,
        _ => {
            let why = "Give one decision: approve, decline or cancel.\n";
            return Err((StatusCode::UNPROCESSABLE_ENTITY, why).into_response());
        }
    };
    let accepted = matches!(outcome, Outcome::Accepted(_));
    let settled = viewer.decide(&entry, outcome).await.map_err(viewer.fail())?;
    Ok(match &entry.question {
        // The script stays where it is; a plain form needs a page to land on.
        _ if headers.contains_key("x-requested-with") => recorded(settled).into_response(),
        Question::Link(link) if accepted && matches!(link.stage, Stage::Consent) => {
            viewer.view().agreed(link)
        }
        _ => Redirect::to(&viewer.urls.question(&id)).into_response(),
    })
}
