//! OAuth for one of many people. The browser comes back to the caller's own page, on any of its nodes, so each
//! step stands alone and the caller keeps what lies between them. All of that text is secret.

use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::authority::{Authority, Begun, Refresh};
use super::grant::Grant;
use crate::http::Remote;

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
}

async fn authority(remote: &Remote) -> Result<Authority, String> {
    let mut url: Url = remote.url.clone();
    // A query may hold a secret, which would reach the sign-in link.
    url.set_query(None);
    Authority::discover(&url, None, &remote.oauth_client).await
}

/// Finds the server's authorization server, and registers with it unless a client is named.
pub async fn begin(remote: &Remote, redirect_uri: &str) -> Result<Beginning, String> {
    let (link, begun) = authority(remote).await?.begin(&remote.oauth_client, &[], redirect_uri).await?;
    let kept = serde_json::to_string(&begun).map_err(|error| error.to_string())?;
    Ok(Beginning { link, state: begun.state().into(), kept })
}

/// Trades the code that the browser has brought for tokens.
pub async fn finish(remote: &Remote, kept: &str, code: &str, issuer: Option<&str>) -> Result<Tokens, String> {
    let begun: Begun = serde_json::from_str(kept).map_err(|_| "the sign-in cannot be read")?;
    authority(remote).await?.finish(&remote.oauth_client, begun, code, issuer).await.map(Tokens)
}

/// `None` if the tokens can never be renewed, so that the person must sign in again.
pub async fn refresh(remote: &Remote, tokens: &Tokens) -> Result<Option<Tokens>, String> {
    if !tokens.0.can_refresh() {
        return Ok(None);
    }
    Ok(match authority(remote).await?.refresh(&tokens.0, &remote.oauth_client).await? {
        Refresh::Granted(fresh) => Some(Tokens(*fresh)),
        Refresh::Refused(_) => None,
    })
}
