//! Who calls: an API key, a JWT, or on loopback with neither set up, the user of this machine.

mod fresh;
mod issuer;
mod jws;
mod keys;
mod sign_in;
mod tokens;

use std::fmt::Write as _;
use std::sync::Arc;

use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use mayi_inbox::Store;
use serde_json::{Value, json};

use self::keys::Keys;
pub(super) use self::sign_in::OpenId;
use self::tokens::Tokens;
use super::refusal::Refusal;
use super::{PATH, Site};
use crate::call::Caller;
use crate::config::{JwtSettings, ListenSettings};
use crate::context::People;
use crate::error::Error;

pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";

/// Why a request has no caller.
enum Denial {
    Missing,
    /// In words that quote nothing of the token.
    Invalid(&'static str),
    Scope,
    /// What could tell is out of reach.
    Unknown(&'static str),
}

pub(super) struct Callers {
    pub(super) keys: Keys,
    tokens: Option<Tokens>,
    is_exposed: bool,
}

impl Callers {
    /// Fails if others could reach `site` and nobody could be let in.
    pub(super) async fn new(
        store: &Store,
        people: Arc<People>,
        settings: &ListenSettings,
        site: &Site,
    ) -> Result<Self, Error> {
        let tokens = settings.jwt.clone().map(Tokens::new).transpose()?;
        let callers = Self { keys: Keys::new(store.clone(), people), tokens, is_exposed: site.is_exposed() };
        // Opening may take a migration, which a refresh would not wait for. The refresh reports a failure.
        let _ = store.ping().await;
        callers.keys.refresh().await;
        if callers.is_exposed && callers.tokens.is_none() && callers.keys.exist() == Some(false) {
            return Err(Error::Unguarded);
        }
        Ok(callers)
    }

    /// Whether a request needs no token. `None` until the store has said whether there are keys.
    pub(super) fn is_open(&self) -> Option<bool> {
        if self.is_exposed || self.tokens.is_some() { Some(false) } else { self.keys.exist().map(|any| !any) }
    }

    /// Whether one who was let in still would be. A JWT is judged anew with each request.
    pub(super) fn admits(&self, caller: &Caller) -> bool {
        if *caller == Caller::local() {
            return self.is_open() == Some(true);
        }
        !self.keys.has_revoked(caller) && self.keys.check_person(caller).is_ok()
    }

    pub(super) async fn identify(&self, headers: &HeaderMap, site: &Site) -> Result<Caller, Refusal> {
        let identified = match (bearer(headers), &self.tokens) {
            (Some(key), _) if Keys::is_key(key) => self.keys.caller(key).await,
            (Some(token), Some(tokens)) => tokens.caller(token, site).await,
            (token, _) => match self.is_open() {
                Some(true) => Ok(Caller::local()),
                Some(false) if token.is_some() => Err(Denial::Invalid("it is not an API key")),
                Some(false) => Err(Denial::Missing),
                None => Err(keys::UNREADABLE),
            },
        };
        let identified = identified.and_then(|caller| self.keys.check_person(&caller).map(|()| caller));
        identified.map_err(|denial| self.refuse(denial, &site.origin_for(headers)))
    }

    fn refuse(&self, denial: Denial, origin: &str) -> Refusal {
        let (status, error, why) = match denial {
            Denial::Unknown(why) => return Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, 2),
            Denial::Missing => (StatusCode::UNAUTHORIZED, None, "send it as Authorization: Bearer"),
            Denial::Invalid(why) => (StatusCode::UNAUTHORIZED, Some("invalid_token"), why),
            Denial::Scope => (StatusCode::FORBIDDEN, Some("insufficient_scope"), "it lacks a scope"),
        };
        let mut challenge = format!(r#"Bearer resource_metadata="{origin}{METADATA}{PATH}""#);
        if let Some(error) = error {
            let _ = write!(challenge, r#", error="{error}", error_description="{why}""#);
        }
        if let Some(jwt) = self.jwt().filter(|jwt| !jwt.scopes_to_request().is_empty()) {
            let _ = write!(challenge, r#", scope="{}""#, jwt.scopes_to_request().join(" "));
        }
        let refusal = Refusal::new(status, format_args!("a valid token is needed: {why}"));
        match challenge.parse() {
            Ok(challenge) => refusal.with(WWW_AUTHENTICATE, challenge),
            Err(_) => refusal,
        }
    }

    fn jwt(&self) -> Option<&JwtSettings> {
        self.tokens.as_ref().map(|tokens| &tokens.settings)
    }

    /// The protected-resource metadata of RFC 9728, unless no token is needed.
    pub(super) fn metadata(&self, origin: &str) -> Option<Value> {
        let mut metadata =
            json!({"resource": format!("{origin}{PATH}"), "bearer_methods_supported": ["header"]});
        if let Some(jwt) = self.jwt() {
            metadata["authorization_servers"] = json!([jwt.issuer.as_str()]);
            if !jwt.scopes_to_request().is_empty() {
                metadata["scopes_supported"] = json!(jwt.scopes_to_request());
            }
        }
        (self.is_open() != Some(true)).then_some(metadata)
    }
}

pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let mut lines = headers.get_all(AUTHORIZATION).iter();
    let (Some(line), None) = (lines.next(), lines.next()) else { return None };
    let (scheme, token) = line.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No socket is opened: the refusal comes before the bind.
    #[tokio::test]
    async fn only_loopback_goes_without_authentication() {
        let (store, settings) = (Store::in_memory(), ListenSettings::default());
        let start = async |addr: &str| {
            Callers::new(
                &store,
                Arc::default(),
                &settings,
                &Site::new(addr.parse().unwrap(), None, &settings),
            )
            .await
        };
        for addr in ["127.0.0.1:80", "[::1]:80"] {
            assert_eq!(start(addr).await.unwrap().is_open(), Some(true), "{addr}");
        }
        for addr in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(matches!(start(addr).await, Err(Error::Unguarded)), "{addr}");
        }
        store.create_api_key("ci", None).await.unwrap();
        assert_eq!(start("0.0.0.0:80").await.unwrap().is_open(), Some(false));
    }
}
