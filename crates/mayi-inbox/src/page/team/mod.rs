//! The page of a team: named people sign in, and each has an inbox of their own.
//!
//! All that it remembers is in the store or in a cookie, so any node can serve any request.

mod accounts;
mod door;
mod invitation;
mod provider;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_response};
use axum::routing::{get, post};

pub use self::accounts::{Connector, PersonalServer, SignInLink};
pub use self::provider::{Attempt, Provider, Reply as ProviderReply, SignInError};
use super::urls::Urls;
use super::{assets, headers, private};
use crate::{Error, Store};

const SHELF: &str = "team";
const ORIGIN: &str = "origin";
const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);

/// The inbox's page and API for a team, at the root of one origin.
#[derive(Clone)]
pub struct Team {
    store: Store,
    origin: Arc<str>,
    provider: Option<Arc<dyn Provider>>,
    connector: Option<Arc<dyn Connector>>,
}

impl Team {
    /// The page of `store` as browsers reach it, such as `https://mayi.example.com`. People enter by
    /// invitation.
    pub fn new(store: Store, origin: &str) -> Self {
        Self { store, origin: origin.trim_end_matches('/').into(), provider: None, connector: None }
    }

    /// Also lets in those whom `provider` vouches for.
    #[must_use]
    pub fn provider(self, provider: impl Provider) -> Self {
        Self { provider: Some(Arc::new(provider)), ..self }
    }

    /// Lets people give their own credentials for the servers that `connector` names.
    #[must_use]
    #[doc(hidden)]
    pub fn connector(self, connector: impl Connector) -> Self {
        Self { connector: Some(Arc::new(connector)), ..self }
    }

    /// The URL at which whoever is signed in connects their own account at a server.
    #[doc(hidden)]
    pub fn account_link(&self, server: &str) -> String {
        format!("{}/accounts/{server}", self.origin)
    }

    /// Notes the page's origin in the store, for processes that make links to it.
    pub async fn announce(&self) -> Result<(), Error> {
        self.store.shelf(SHELF).put(ORIGIN, &self.origin, CENTURY).await
    }

    /// The page that was last announced for `store`.
    pub async fn announced(store: &Store) -> Result<Option<Self>, Error> {
        Ok(store.shelf(SHELF).get(ORIGIN).await?.map(|origin| Self::new(store.clone(), &origin.value)))
    }

    /// Where the page is served.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The URL of one question. It signs nobody in.
    pub fn link(&self, id: &str) -> String {
        Urls::under(&self.origin).question(id)
    }

    /// The URL for a code from [`Store::invite`]. It must reach only the person invited.
    pub fn invitation_link(&self, code: &str) -> String {
        format!("{}/invitation?code={code}", self.origin)
    }

    /// Every route, behind the sign-in. Only a session's cookie counts: no `Authorization` header is read.
    pub fn router(&self) -> Router {
        let outside = Router::new()
            .route("/invitation", get(invitation::show).post(invitation::accept))
            .route("/sign-in", get(provider::begin))
            .route(provider::CALLBACK, get(provider::finish))
            .route("/sign-out", post(door::sign_out))
            .with_state(self.clone());
        private(self.store.clone())
            .merge(accounts::router(self))
            .layer(from_fn_with_state(self.clone(), door::admit))
            .merge(outside)
            .merge(assets::router())
            .layer(from_fn_with_state(self.clone(), door::guard))
            .layer(map_response(headers::harden))
    }
}

impl std::fmt::Debug for Team {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Team").field("origin", &self.origin).finish_non_exhaustive()
    }
}
