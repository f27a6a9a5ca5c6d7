//! Handlers that put each question on a web page of the app's own.
//!
//! ```
//! use axum::{Extension, Router};
//! use mayi::host::Host;
//! use mayi::host::browser::{self, Store, Visitor};
//!
//! let store = Store::in_memory();
//! let host = Host::new(()).with_handlers(browser::handlers(store.clone()));
//! // The app's sign-in goes here, and names the visitor of each request.
//! let inbox = browser::router(store).layer(Extension(Visitor::new("owner")));
//! let app: Router = Router::new().nest("/inbox", inbox);
//! ```

use std::time::Duration;

use mayi_core::{Digest, Outcome, Question, random_id};
use mayi_inbox::{Error, NewQuestion};
pub use mayi_inbox::{Home, Store, Visitor, router};

use super::{HandlerError, Handlers, Request};

/// A card expires this much before its handler's time is up, so that an answer it takes is still sent.
const MARGIN: Duration = Duration::from_millis(500);

/// Form and URL handlers that ask through `store`, whose [`router`] shows the questions.
///
/// A card goes when its question is withdrawn, or after [`Handlers::timeout`].
pub fn handlers(store: Store) -> Handlers {
    let links = store.clone();
    Handlers::new()
        .form(move |request| forward(store.clone(), request, Question::Form))
        .url(move |request| forward(links.clone(), request, Question::Link))
}

async fn forward<Q>(
    store: Store,
    request: Request<Q>,
    question: fn(Q) -> Question,
) -> Result<Outcome, HandlerError> {
    // Two calls that ask the same thing each need their own answer.
    let fingerprint = Digest::of(&[&random_id::<16>()]);
    let mut new = NewQuestion::new(question(request.question), request.server, fingerprint);
    new.lifetime = request.timeout - MARGIN.min(request.timeout / 4);
    let id = store.ask(&new).await?.id;
    let ended = request.withdrawn.run_until_cancelled(outcome(&store, &id, &fingerprint)).await;
    if !matches!(ended, Some(Ok(_))) {
        store.withdraw(&id).await?;
    }
    Ok(ended.transpose()?.unwrap_or(Outcome::Cancelled))
}

async fn outcome(store: &Store, id: &str, fingerprint: &Digest) -> Result<Outcome, Error> {
    let mut watch = store.watch(Some(id)).await?;
    while store.get(id).await?.settlement.is_none() {
        watch.changed().await;
    }
    let collected = store.collect(id, fingerprint).await?;
    Ok(collected.map_or(Outcome::Cancelled, |collected| collected.outcome))
}
