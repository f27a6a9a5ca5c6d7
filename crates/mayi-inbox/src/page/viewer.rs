//! Who is looking. Every route reads and decides through a [`Viewer`], so a rule on who may see or
//! decide a question belongs here and nowhere else.

use std::time::{Duration, SystemTime};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;
use mayi_core::extras::Rider;
use mayi_core::{Digest, Outcome};

use super::refusal::{Refusal, Voice};
use super::urls::Urls;
use super::view::View;
use crate::{Channel, Decider, Entry, Error, Grant, Store, Watch};

/// How long an event stream lasts when the end of the sign-in is unknown.
const RECHECK: Duration = Duration::from_secs(300);

/// A signed-in person. The sign-in layer puts one in each request's extensions.
#[derive(Clone)]
pub struct Visitor {
    pub(super) name: String,
    /// What their forms must send back. Empty where the sign-in is not ours.
    pub(super) csrf: String,
    pub(super) until: Option<SystemTime>,
}

impl Visitor {
    /// Someone whose decisions the history and the audit record under `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), csrf: String::new(), until: None }
    }

    /// When the sign-in ends, and their event streams with it. Without this, a stream ends after five
    /// minutes, so that its tab passes the sign-in again.
    #[must_use]
    pub fn until(self, end: SystemTime) -> Self {
        Self { until: Some(end), ..self }
    }
}

impl std::fmt::Debug for Visitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Visitor").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The inbox as one visitor has it.
pub(super) struct Viewer {
    store: Store,
    visitor: Visitor,
    pub(super) urls: Urls,
    voice: Voice,
    /// When this request's event stream must end.
    pub(super) until: SystemTime,
}

impl FromRequestParts<Store> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, store: &Store) -> Result<Self, Response> {
        let (urls, voice, now) = (Urls::of(parts).await, Voice::of(&parts.uri), SystemTime::now());
        let visitor = parts.extensions.get::<Visitor>().filter(|it| it.until.is_none_or(|end| now < end));
        let Some(visitor) = visitor.cloned() else { return Err(Refusal::signed_out().tell(voice, &urls)) };
        let until = visitor.until.unwrap_or(now + RECHECK);
        Ok(Self { store: store.clone(), visitor, urls, voice, until })
    }
}

impl Viewer {
    pub(super) async fn open(&self) -> Result<Vec<Entry>, Error> {
        self.store.open(usize::MAX).await
    }

    pub(super) async fn history(&self, before: Option<i64>, most: usize) -> Result<Vec<Entry>, Error> {
        self.store.history(before, most).await
    }

    pub(super) async fn get(&self, id: &str) -> Result<Entry, Error> {
        self.store.get(id).await
    }

    pub(super) async fn watch(&self) -> Result<Watch, Error> {
        self.store.watch(None).await
    }

    /// Takes an entry from [`Viewer::get`], so nobody decides what they may not see.
    pub(super) async fn decide(&self, entry: &Entry, outcome: Outcome) -> Result<(), Error> {
        self.store.decide(&entry.id, outcome, &self.decider()).await
    }

    fn decider(&self) -> Decider {
        Decider::new(&self.visitor.name, Channel::Page)
    }

    /// Digests are compared, so the time taken says nothing about the token.
    pub(super) fn owns(&self, csrf: &str) -> bool {
        Digest::of(&[csrf]) == Digest::of(&[&self.visitor.csrf])
    }

    pub(super) async fn approve_with(&self, entry: &Entry, rider: Rider) -> Result<(), Error> {
        self.store.approve_with(&entry.id, rider, &self.decider()).await
    }

    /// A grant is for whoever may see the question on whose card it was given.
    pub(super) async fn grants(&self) -> Result<Vec<Grant>, Error> {
        let mut theirs = Vec::new();
        for grant in self.store.grants().await? {
            match self.get(&grant.id).await {
                Ok(_) => theirs.push(grant),
                Err(Error::Unknown(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(theirs)
    }

    pub(super) async fn revoke(&self, id: &str) -> Result<(), Error> {
        if !self.grants().await?.iter().any(|grant| grant.id == id) {
            return Err(Error::NoGrant(id.into()));
        }
        self.store.revoke_grant(id, &self.decider()).await
    }

    pub(super) fn view(&self) -> View<'_> {
        View { urls: &self.urls, visitor: &self.visitor }
    }

    pub(super) fn refuse(&self, refusal: Refusal) -> Response {
        refusal.tell(self.voice, &self.urls)
    }

    pub(super) fn fail(&self) -> impl FnOnce(Error) -> Response {
        |error| self.refuse(Refusal::of(&error))
    }
}
