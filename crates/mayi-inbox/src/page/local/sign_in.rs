//! Signing in: a one-time code from the user's own process buys a session cookie.

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::header::SET_COOKIE;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use maud::html;
use mayi_core::Digest;
use serde::Deserialize;

use crate::page::refusal::{Refusal, Voice};
use crate::page::urls::Urls;
use crate::page::{Visitor, cookie, view};
use crate::store::Credential;
use crate::{Error, Home, Store};

#[derive(Clone)]
struct Door {
    store: Store,
    urls: Urls,
    cookie: String,
}

/// Lets only signed-in visitors reach `inbox`.
pub(super) fn around(inbox: Router, home: &Home, store: Store, urls: Urls) -> Router {
    // Cookies ignore ports, so two inboxes on one machine need two names.
    let folder = home.path().canonicalize().unwrap_or_else(|_| home.path().into());
    let cookie = format!("mayi-{:.12}", Digest::of(&[&folder.to_string_lossy()]).to_string());
    let door = Door { store, urls, cookie };
    inbox.layer(from_fn_with_state(door.clone(), admit)).route("/sign-in", get(sign_in).with_state(door))
}

async fn admit(State(door): State<Door>, mut request: Request, next: Next) -> Response {
    let voice = Voice::of(request.uri());
    match door.visitor(request.headers()).await {
        Ok(Some(visitor)) => {
            request.extensions_mut().insert(visitor);
            next.run(request).await
        }
        Ok(None) if voice == Voice::Api => Refusal::signed_out().tell(voice, &door.urls),
        Ok(None) => door.signed_out("This browser is not signed in. A link alone signs nobody in."),
        Err(error) => Refusal::of(&error).tell(voice, &door.urls),
    }
}

#[derive(Deserialize)]
struct Offer {
    #[serde(default)]
    code: String,
}

async fn sign_in(State(door): State<Door>, Query(offer): Query<Offer>, headers: HeaderMap) -> Response {
    door.exchange(&offer.code, &headers)
        .await
        .unwrap_or_else(|error| Refusal::of(&error).tell(Voice::Page, &door.urls))
}

impl Door {
    async fn exchange(&self, code: &str, headers: &HeaderMap) -> Result<Response, Error> {
        let person = self.store.redeem(code).await?;
        let inside = Redirect::to(&self.urls.waiting());
        // A new session would void the forms in this browser's other tabs.
        if self.visitor(headers).await?.is_some() {
            return Ok(inside.into_response());
        }
        let Some(person) = person else {
            return Ok(self.signed_out("This sign-in link was already used, or has expired."));
        };
        let secret = self.store.issue(Credential::Session, &person).await?;
        let (path, age) = (self.urls.waiting(), Credential::Session.lifetime().as_secs());
        let cookie = format!("{}={secret}; Path={path}; Max-Age={age}; HttpOnly; SameSite=Lax", self.cookie);
        Ok(([(SET_COOKIE, cookie)], inside).into_response())
    }

    async fn visitor(&self, headers: &HeaderMap) -> Result<Option<Visitor>, Error> {
        let Some(secret) = cookie::read(headers, &self.cookie) else { return Ok(None) };
        let csrf = Digest::of(&["csrf", &secret]).to_string();
        Ok(self
            .store
            .holder(Credential::Session, &secret)
            .await?
            .map(|(name, until)| Visitor { csrf, ..Visitor::new(name).until(until) }))
    }

    /// A model can fetch this page, so it tells nothing of any question or of deciding one.
    fn signed_out(&self, why: &str) -> Response {
        let content = html! {
            p #problem { (why) }
            p { "To get in, run this in a terminal on this computer:" }
            p.command { code { "mayi inbox open" } }
        };
        view::notice(&self.urls, StatusCode::UNAUTHORIZED, "Sign in to your inbox", content)
    }
}
