//! What a sign-in gave, and the private file that keeps it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mayi_core::Digest;
use mayi_inbox::Home;
use reqwest::Url;
use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};

/// How long before its expiry a token is refreshed, or half its life if that is less.
const REFRESH_MARGIN_SECS: u64 = 30;

/// Not `Debug`, so that it cannot reach a log.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Grant {
    /// The server's origin and path, for a person who looks for its file.
    server: String,
    pub(super) access_token: String,
    /// In seconds since the epoch.
    pub(super) refresh_at: Option<u64>,
    /// The server's `WWW-Authenticate`, which may be the only pointer to its metadata.
    pub(super) challenge: Option<String>,
    /// A secret that dynamic registration gave.
    pub(super) client_secret: Option<String>,
    pub(super) credentials: StoredCredentials,
}

impl Grant {
    pub(super) fn new(
        server: &Url,
        credentials: StoredCredentials,
        client_secret: Option<String>,
        challenge: Option<String>,
    ) -> Result<Self, String> {
        // rmcp does not export the trait that reads a token response.
        let response = serde_json::to_value(&credentials.token_response).unwrap_or_default();
        let access_token = response["access_token"]
            .as_str()
            .filter(|token| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or("the authorization server gave a token that no header can carry")?
            .to_owned();
        let refresh_at = response["expires_in"]
            .as_u64()
            .filter(|_| response["refresh_token"].is_string())
            .map(|life| now().saturating_add(life - REFRESH_MARGIN_SECS.min(life / 2)));
        let server = format!("{}{}", server.origin().ascii_serialization(), server.path());
        Ok(Self { server, access_token, refresh_at, challenge, client_secret, credentials })
    }

    pub(super) fn is_due(&self) -> bool {
        self.refresh_at.is_some_and(|due| due <= now())
    }

    pub(super) fn can_refresh(&self) -> bool {
        serde_json::to_value(&self.credentials.token_response).is_ok_and(|it| it["refresh_token"].is_string())
    }

    pub(super) fn covers(&self, scopes: &str) -> bool {
        scopes.split_whitespace().all(|scope| self.credentials.granted_scopes.iter().any(|it| it == scope))
    }

    pub(super) fn without_refresh(mut self) -> Self {
        self.credentials.token_response = None;
        self.refresh_at = None;
        self
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// One file for each server URL and pre-registered client.
pub(super) struct GrantFile {
    home: Home,
    stem: String,
}

impl GrantFile {
    pub(super) fn new(home: Home, server: &Url, client_id: Option<&str>) -> Self {
        let digest = Digest::of(&[server.as_str(), client_id.unwrap_or_default()]);
        Self { home, stem: format!("oauth-{digest}") }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.home.path().join(format!("{}.json", self.stem))
    }

    /// Refresh tokens rotate, so only one process at a time may renew.
    pub(super) async fn lock(&self, patience: Duration) -> Result<File, String> {
        tokio::time::timeout(patience, self.home.locked(&format!("{}.lock", self.stem)))
            .await
            .map_err(|_| "another mayi process is still signing in")?
            .map_err(|error| error.to_string())
    }

    /// A file that cannot be used counts as none: the next sign-in replaces it.
    pub(super) fn read(&self) -> Option<Grant> {
        let path = self.path();
        let why = match fs::read(&path).map(|bytes| serde_json::from_slice(&bytes)) {
            Ok(Ok(grant)) => return Some(grant),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            Err(error) => error.to_string(),
            // The parser's own message can quote a token.
            Ok(Err(error)) => format!("it is damaged at line {}, column {}", error.line(), error.column()),
        };
        tracing::warn!("ignored {}: {why}", path.display());
        None
    }

    /// Replaces the file in one step, so that a reader needs no lock. The writer holds it.
    pub(super) fn write(&self, grant: &Grant) -> Result<(), String> {
        let draft = format!("{}.new", self.stem);
        let mut file = self.home.file(&draft).map_err(|error| error.to_string())?;
        let replace = || {
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec_pretty(grant)?)?;
            file.sync_all()?;
            drop(file);
            fs::rename(self.home.path().join(&draft), self.path())
        };
        replace().map_err(|error| format!("could not write {}: {error}", self.path().display()))
    }
}
