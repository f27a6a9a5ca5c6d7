//! What a sign-in gave, and the private file that keeps it.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mayi_core::Digest;
use reqwest::Url;
use rmcp::transport::auth::StoredCredentials;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::timeout;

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
    folder: PathBuf,
    stem: String,
}

impl GrantFile {
    pub(super) fn new(folder: PathBuf, server: &Url, client_id: Option<&str>) -> Self {
        let digest = Digest::of(&[server.as_str(), client_id.unwrap_or_default()]);
        Self { folder, stem: format!("oauth-{digest}") }
    }

    pub(super) fn path(&self) -> PathBuf {
        self.with_extension("json")
    }

    /// Refresh tokens rotate, so only one process at a time may renew.
    pub(super) async fn lock(&self, patience: Duration) -> Result<File, String> {
        let path = self.with_extension("lock");
        let locking = async {
            let file = self.open_private(&path)?;
            // Not a blocking task, for which a runtime would wait when it shuts down.
            let (sender, locked) = oneshot::channel();
            std::thread::Builder::new().spawn(move || sender.send(file.lock().map(|()| file)))?;
            locked.await.map_err(io::Error::other)?
        };
        match timeout(patience, locking).await {
            Ok(locked) => locked.map_err(|error| format!("could not lock {}: {error}", path.display())),
            Err(_) => Err("another mayi process is still signing in".into()),
        }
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
        let draft = self.with_extension("new");
        let replace = || {
            let mut file = self.open_private(&draft)?;
            file.set_len(0)?;
            file.write_all(&serde_json::to_vec_pretty(grant)?)?;
            file.sync_all()?;
            drop(file);
            fs::rename(&draft, self.path())
        };
        replace().map_err(|error| format!("could not write {}: {error}", self.path().display()))
    }

    fn with_extension(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }

    /// Makes the folder and the file where they are missing, for the user alone.
    fn open_private(&self, path: &Path) -> io::Result<File> {
        let mut folder = DirBuilder::new();
        let mut file = OpenOptions::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt as _, OpenOptionsExt as _};
            folder.mode(0o700);
            file.mode(0o600);
        }
        folder.recursive(true).create(&self.folder)?;
        file.read(true).write(true).create(true).truncate(false).open(path)
    }
}
