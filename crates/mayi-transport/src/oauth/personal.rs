//! OAuth for one of many people. The browser comes back to the caller's own page, on any of its nodes, so each
//! step stands alone and the caller keeps what lies between them. All of that text is secret.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, Url};
use serde::{Deserialize, Serialize};

use super::authority::{Authority, Begun, Refresh};
use super::grant::Grant;
use crate::http::{Remote, challenge};
use crate::outbound;

const PATIENCE: Duration = Duration::from_secs(30);

/// A sign-in that has begun.
pub struct Beginning {
    /// Where the person's browser goes.
    pub link: String,
    /// What comes back with the browser.
    pub state: String,
    /// What [`finish`] needs.
    pub kept: String,
}

/// A person's tokens.
#[derive(Serialize, Deserialize)]
pub struct Tokens(Grant);

impl Tokens {
    /// The one to send.
    pub fn access_token(&self) -> &str {
        &self.0.access_token
    }

    /// Whether that is about to expire, and can be refreshed.
    pub fn is_due(&self) -> bool {
        self.0.is_due()
    }

    /// The scopes to sign in for, if `wanted` names one that these lack.
    pub fn widened(&self, wanted: &str) -> Option<String> {
        (!self.0.covers(wanted)).then(|| format!("{} {wanted}", self.0.credentials.granted_scopes.join(" ")))
    }
}

async fn authority(remote: &Remote, challenge: Option<&str>) -> Result<Authority, String> {
    let mut url: Url = remote.url.clone();
    // A query may hold a secret, which would reach the sign-in link.
    url.set_query(None);
    Authority::discover(&url, challenge, &remote.oauth_client).await
}

/// Many servers name their metadata and their scopes only when they refuse a POST.
async fn challenge_of(remote: &Remote) -> Option<String> {
    let request = outbound::request(Method::POST, remote.clone()).ok()?.timeout(PATIENCE);
    let request = request.header(ACCEPT, "application/json, text/event-stream");
    let request = request.header(CONTENT_TYPE, "application/json");
    challenge(&request.body(r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#).send().await.ok()?)
}

/// Finds the server's authorization server, and registers with it unless a client is named. It asks for `scopes`
/// besides those that the server names.
pub async fn begin(remote: &Remote, scopes: &str, redirect_uri: &str) -> Result<Beginning, String> {
    let scopes: BTreeSet<_> = scopes.split_whitespace().map(String::from).collect();
    let mut authority = authority(remote, challenge_of(remote).await.as_deref()).await?;
    let (link, begun) = authority.begin(&remote.oauth_client, &Vec::from_iter(scopes), redirect_uri).await?;
    let kept = serde_json::to_string(&begun).map_err(|error| error.to_string())?;
    Ok(Beginning { link, state: begun.state().into(), kept })
}

/// Trades the code that the browser has brought for tokens.
pub async fn finish(remote: &Remote, kept: &str, code: &str, issuer: Option<&str>) -> Result<Tokens, String> {
    let begun: Begun = serde_json::from_str(kept).map_err(|_| "the sign-in cannot be read")?;
    let authority = authority(remote, challenge_of(remote).await.as_deref()).await?;
    authority.finish(&remote.oauth_client, begun, code, issuer).await.map(Tokens)
}

/// `None` if the tokens can never be renewed, so that the person must sign in again.
pub async fn refresh(remote: &Remote, tokens: &Tokens) -> Result<Option<Tokens>, String> {
    if !tokens.0.can_refresh() {
        return Ok(None);
    }
    let authority = authority(remote, tokens.0.challenge.as_deref()).await?;
    Ok(match authority.refresh(&tokens.0, &remote.oauth_client).await? {
        Refresh::Granted(fresh) => Some(Tokens(*fresh)),
        Refresh::Refused(_) => None,
    })
}
