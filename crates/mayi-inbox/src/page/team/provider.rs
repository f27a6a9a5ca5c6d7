//! The browser's side of a sign-in through an identity provider.

use std::time::Duration;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use futures_util::future::BoxFuture;
use mayi_core::text::visible_line;
use mayi_core::{Digest, random_id};
use serde::Deserialize;

use super::Team;
use super::door::{failed, is_id};
use crate::store::Credential;
use crate::{Account, Error};

pub(super) const CALLBACK: &str = "/sign-in/callback";
const ATTEMPT: &str = "attempt";
const PATIENCE: Duration = Duration::from_mins(10);

/// An identity provider that speaks the authorization code flow.
pub trait Provider: Send + Sync + 'static {
    /// What the sign-in button calls it.
    fn label(&self) -> &str;

    /// Where to send the browser.
    fn authorize<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<String, SignInError>>;

    /// Who came back. The reply's state has been checked.
    fn identify<'a>(
        &'a self,
        attempt: &'a Attempt,
        reply: &'a Reply,
    ) -> BoxFuture<'a, Result<Account, SignInError>>;
}

/// One browser's try at signing in. It is derived from a cookie, so a stranger's try stores nothing.
#[non_exhaustive]
pub struct Attempt {
    /// Where the provider sends the browser back.
    pub redirect_uri: String,
    /// Ties the reply to this browser.
    pub state: String,
    /// Ties the ID token to this try.
    pub nonce: String,
    /// PKCE's secret, which ties the code to this try.
    pub verifier: String,
    /// Whether the last account was refused, so that the provider should ask which one to use.
    pub wants_another_account: bool,
}

/// The query with which a provider sends the browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// The authorization code.
    pub code: String,
    /// The issuer, from a provider that follows RFC 9207.
    pub iss: Option<String>,
    state: String,
    error: Option<String>,
}

/// Why a provider signs nobody in.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SignInError {
    /// The account may not enter. Its owner is told why.
    #[error("{0}")]
    Refused(String),
    /// The provider is away, or what it sent is not valid. Only the log says why.
    #[error("{0}")]
    Failed(String),
}

#[derive(Deserialize)]
pub(super) struct Wanted {
    question: Option<String>,
    #[serde(default)]
    another: bool,
}

/// Each try has a cookie of its own, since two tabs may be signing in.
fn cookie_of(state: &str) -> String {
    format!("{ATTEMPT}-{:.8}", Digest::of(&[state]).to_string())
}

pub(super) async fn begin(State(team): State<Team>, Query(wanted): Query<Wanted>) -> Response {
    let Some(provider) = &team.provider else { return Redirect::to("/").into_response() };
    let question = wanted.question.filter(|id| is_id(id));
    let secret = format!("{}.{}", random_id::<32>(), question.as_deref().unwrap_or_default());
    let attempt = Attempt { wants_another_account: wanted.another, ..team.attempt(&secret) };
    match provider.authorize(&attempt).await {
        Ok(url) => ([team.set_cookie(&cookie_of(&attempt.state), &secret, PATIENCE)], Redirect::to(&url))
            .into_response(),
        Err(error) => team.turn_away(&error, question.as_deref()),
    }
}

pub(super) async fn finish(
    State(team): State<Team>,
    headers: HeaderMap,
    Query(reply): Query<Reply>,
) -> Response {
    let Some(provider) = &team.provider else { return Redirect::to("/").into_response() };
    let is_ours = |secret: &String| Digest::of(&[&team.attempt(secret).state]) == Digest::of(&[&reply.state]);
    let Some(secret) = team.cookie(&headers, &cookie_of(&reply.state)).filter(is_ours) else {
        let why = "This sign-in was not started in this browser, or took too long.";
        return team.leading_on(&headers, StatusCode::BAD_REQUEST, why).await.into_response();
    };
    let question = secret.split_once('.').map(|(_, id)| id);
    let account = match reply.error.as_deref() {
        None => provider.identify(&team.attempt(&secret), &reply).await,
        Some("access_denied") => {
            Err(SignInError::Refused("it was cancelled or denied at the provider".into()))
        }
        Some(error) => Err(SignInError::Failed(format!("the provider answered {error:.80}"))),
    };
    let response = match account {
        Err(error) => team.turn_away(&error, question),
        Ok(account) => match team.store.admit(&account).await {
            Ok(session) => {
                team.enter(&headers, (Credential::ProviderSession, &session), question).await.into_response()
            }
            Err(Error::People(why)) => team.turn_away(&SignInError::Refused(why), question),
            Err(error) => failed(error),
        },
    };
    (AppendHeaders([team.set_cookie(&cookie_of(&reply.state), "", Duration::ZERO)]), response).into_response()
}

impl Team {
    fn attempt(&self, secret: &str) -> Attempt {
        let [state, nonce, verifier] =
            ["state", "nonce", "verifier"].map(|it| Digest::of(&[it, secret]).to_string());
        Attempt {
            redirect_uri: format!("{}{CALLBACK}", self.origin),
            state,
            nonce,
            verifier,
            wants_another_account: false,
        }
    }

    fn turn_away(&self, error: &SignInError, question: Option<&str>) -> Response {
        let cause = visible_line(&error.to_string()).into_owned();
        tracing::warn!("a sign-in failed: {cause}");
        match error {
            SignInError::Refused(_) => {
                self.signed_out(StatusCode::FORBIDDEN, &format!("You were not signed in: {cause}."), question)
            }
            SignInError::Failed(_) => {
                let why = "The sign-in with the provider failed. mayi's log says why.";
                self.signed_out(StatusCode::BAD_GATEWAY, why, question)
            }
        }
    }
}
