//! What a signed-in [`Visitor`] can see and do.

use axum::extract::{Form, Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Router};
use mayi_core::{Content, Digest, Outcome, Question, Stage};
use serde::Deserialize;

use super::draft::Draft;
use super::urls::Urls;
use super::view::{self, View};
use super::{Visitor, events};
use crate::{Channel, Decider, Error, Store};

const HISTORY_PAGE: usize = 25;

#[derive(Clone)]
struct Site {
    store: Store,
    urls: Urls,
}

type Reply<T = Html<String>> = Result<T, Response>;

pub(super) fn router(store: Store, urls: Urls) -> Router {
    Router::new()
        .route("/", get(waiting))
        .route("/cards", get(cards))
        .route("/events", get(stream))
        .route("/history", get(history))
        .route("/q/{id}", get(question).post(decide))
        .fallback(async |State(site): State<Site>| view::no_such_page(&site.urls))
        .with_state(Site { store, urls })
}

impl Site {
    fn view<'a>(&'a self, visitor: &'a Visitor) -> View<'a> {
        View { urls: &self.urls, visitor }
    }

    fn fail(&self) -> impl FnOnce(Error) -> Response {
        |error| view::failure(&self.urls, &error)
    }
}

async fn waiting(State(site): State<Site>, Extension(visitor): Extension<Visitor>) -> Reply {
    let open = site.store.open(usize::MAX).await.map_err(site.fail())?;
    Ok(Html(site.view(&visitor).waiting(&open).into()))
}

#[derive(Deserialize)]
struct Cursor {
    after: Option<i64>,
    before: Option<i64>,
}

/// The open cards that a tab does not have yet.
async fn cards(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Query(cursor): Query<Cursor>,
) -> Reply {
    let open = site.store.open(usize::MAX).await.map_err(site.fail())?;
    Ok(Html(site.view(&visitor).update(&open, cursor.after.unwrap_or(0)).into()))
}

async fn stream(State(site): State<Site>, Extension(visitor): Extension<Visitor>) -> Response {
    events::open(site.store.clone(), visitor.until).await.map_err(site.fail()).into_response()
}

async fn history(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Query(cursor): Query<Cursor>,
) -> Reply {
    let mut past = site.store.history(cursor.before, HISTORY_PAGE + 1).await.map_err(site.fail())?;
    let more = past.len() > HISTORY_PAGE;
    past.truncate(HISTORY_PAGE);
    let older = past.last().filter(|_| more).map(|entry| entry.seq);
    Ok(Html(site.view(&visitor).history(&past, older).into()))
}

async fn question(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
) -> Reply {
    let entry = site.store.get(&id).await.map_err(site.fail())?;
    Ok(Html(site.view(&visitor).question(&entry, None).into()))
}

async fn decide(
    State(site): State<Site>,
    Extension(visitor): Extension<Visitor>,
    Path(id): Path<String>,
    headers: HeaderMap,
    Form(posted): Form<Vec<(String, String)>>,
) -> Reply<Response> {
    let only = |wanted: &str| {
        let mut found = posted.iter().filter(|(name, _)| name == wanted).map(|(_, value)| value.as_str());
        found.next().filter(|_| found.next().is_none())
    };
    // Digests are compared, so the time taken says nothing about the token.
    if Digest::of(&[only("csrf").unwrap_or_default()]) != Digest::of(&[&visitor.csrf]) {
        return Err(site.fail()(Error::Forbidden("this form is out of date; reload the page")));
    }
    let entry = site.store.get(&id).await.map_err(site.fail())?;
    let outcome = match (only("decision"), &entry.question) {
        (Some("approve"), Question::Form(asked)) if entry.settlement.is_none() => {
            Outcome::Accepted(Draft::check(&asked.form, &posted).map_err(|draft| {
                let page = site.view(&visitor).question(&entry, Some(&draft));
                (StatusCode::UNPROCESSABLE_ENTITY, Html(page.into_string())).into_response()
            })?)
        }
        (Some("approve"), _) => Outcome::Accepted(Content::new()),
        (Some("decline"), _) => Outcome::Declined(only("reason").map(String::from)),
        (Some("cancel"), _) => Outcome::Cancelled,
        _ => {
            let why = "Give one decision: approve, decline or cancel.\n";
            return Err((StatusCode::UNPROCESSABLE_ENTITY, why).into_response());
        }
    };
    let accepted = matches!(outcome, Outcome::Accepted(_));
    site.store
        .decide(&id, outcome, &Decider::new(&visitor.name, Channel::Page))
        .await
        .map_err(site.fail())?;
    Ok(match &entry.question {
        // The script stays where it is; a plain form needs a page to land on.
        _ if headers.contains_key("x-requested-with") => StatusCode::NO_CONTENT.into_response(),
        Question::Link(link) if accepted && matches!(link.stage, Stage::Consent) => {
            site.view(&visitor).agreed(link)
        }
        _ => Redirect::to(&site.urls.question(&id)).into_response(),
    })
}
