//! OAuth for a remote server: which token to send, and what to do when the server refuses it.

mod authority;
mod client;
mod grant;
pub mod personal;
mod redirect;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt as _;
use futures_util::future::BoxFuture;
use reqwest::Url;
use rmcp::transport::auth::WWWAuthenticateParams;
use tokio::time::timeout;

use self::authority::{Authority, Refresh};
use self::grant::{Grant, GrantFile};
use crate::lock;

const SIGN_IN_TIME: Duration = Duration::from_secs(5 * 60);
/// Outlasts another process's sign-in.
const LOCK_TIME: Duration = Duration::from_secs(6 * 60);
/// A server that refuses every token must not open tabs without end.
const MAX_SIGN_INS: usize = 3;
const SIGN_IN_WINDOW: Duration = Duration::from_secs(10 * 60);
/// A failed request is often followed at once by another, such as a handshake in the other era.
const FAILURE_STANDS: Duration = Duration::from_secs(10);

/// How mayi presents itself to an authorization server. By default it registers itself.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct OAuthClient {
    /// The id of a client that was registered beforehand.
    pub id: Option<String>,
    /// That client's secret, if it has one.
    pub secret: Option<String>,
    /// The port of the redirect, `http://127.0.0.1:PORT/callback`. With 0, any free port.
    pub port: u16,
    /// Whether to go on with an authorization server that has PKCE and does not say so, as Microsoft Entra ID.
    pub assumes_pkce: bool,
}

impl std::fmt::Debug for OAuthClient {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("OAuthClient").field("id", &self.id).field("port", &self.port).finish_non_exhaustive()
    }
}

/// Where tokens are kept, and how a person is shown the sign-in page.
#[derive(Clone)]
pub struct SignIn {
    folder: PathBuf,
    open: Arc<dyn Fn(String) -> BoxFuture<'static, io::Result<()>> + Send + Sync>,
}

impl SignIn {
    /// `folder` is made at the first sign-in. `open` gets an https or loopback URL.
    pub fn new<F>(folder: PathBuf, open: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        Self { folder, open: Arc::new(move |link| open(link).boxed()) }
    }
}

pub(crate) struct OAuth(Arc<Account>);

struct Account {
    url: Url,
    client: OAuthClient,
    sign_in: SignIn,
    file: GrantFile,
    /// The file's content when it was last read or written.
    current: Mutex<Option<Grant>>,
    /// Held for the whole of a renewal.
    attempts: tokio::sync::Mutex<Attempts>,
}

#[derive(Default)]
struct Attempts {
    sign_ins: Vec<Instant>,
    last_failure: Option<(Instant, String)>,
}

impl OAuth {
    pub(crate) fn new(mut url: Url, sign_in: SignIn, client: OAuthClient) -> Self {
        let file = GrantFile::new(sign_in.folder.clone(), &url, client.id.as_deref());
        // A query may hold a secret, which would reach the sign-in link and errors.
        url.set_query(None);
        let current = Mutex::new(file.read());
        Self(Arc::new(Account { url, client, sign_in, file, current, attempts: Default::default() }))
    }

    /// The stored token, refreshed if that is due. This never starts a sign-in.
    pub(crate) async fn token(&self) -> Option<String> {
        if lock(&self.0.current).as_ref()?.is_due() {
            // A task of its own: a cancelled request must not lose a refresh token that has just rotated.
            let account = self.0.clone();
            let _ = tokio::spawn(async move { account.refresh_early().await }).await;
        }
        lock(&self.0.current).as_ref().map(|grant| grant.access_token.clone())
    }

    /// Gets a token in place of `rejected`, after a 401 or a 403 that [`OAuth::lacks_scope`].
    pub(crate) async fn challenged(
        &self,
        rejected: Option<&str>,
        www_authenticate: Option<&str>,
    ) -> Result<String, String> {
        let account = self.0.clone();
        let (rejected, challenge) = (rejected.map(str::to_owned), www_authenticate.map(str::to_owned));
        // The person may still be signing in when the request that began it is cancelled.
        tokio::spawn(async move { account.renew_in_turn(rejected.as_deref(), challenge.as_deref()).await })
            .await
            .unwrap_or_else(|_| Err("the sign-in was interrupted".into()))
    }

    /// Whether a challenge asks for more scope than the token has.
    pub(crate) fn lacks_scope(&self, www_authenticate: Option<&str>) -> bool {
        self.0.parse(www_authenticate).is_insufficient_scope()
    }
}

impl Account {
    fn parse(&self, challenge: Option<&str>) -> WWWAuthenticateParams {
        WWWAuthenticateParams::parse(challenge.unwrap_or_default(), &self.url)
    }

    async fn refresh_early(&self) {
        let _turn = self.attempts.lock().await;
        if !lock(&self.current).as_ref().is_some_and(Grant::is_due) {
            return;
        }
        let refresh = async {
            let _lock = self.file.lock(LOCK_TIME).await?;
            if let Some(grant) = self.reload().filter(Grant::is_due) {
                let authority =
                    Authority::discover(&self.url, grant.challenge.as_deref(), &self.client).await?;
                self.refresh(authority, grant).await?;
            }
            Ok::<_, String>(())
        };
        if let Err(why) = refresh.await {
            tracing::warn!("could not refresh the OAuth token: {why}");
            // The token may have some life left. The server's 401 brings the next try.
            if let Some(grant) = lock(&self.current).as_mut() {
                grant.refresh_at = None;
            }
        }
    }

    async fn renew_in_turn(&self, rejected: Option<&str>, challenge: Option<&str>) -> Result<String, String> {
        let arrived = Instant::now();
        let mut attempts = self.attempts.lock().await;
        // Requests that waited for the same sign-in share its failure, or each would open a tab.
        if let Some((_, why)) =
            attempts.last_failure.as_ref().filter(|(failed, _)| *failed + FAILURE_STANDS > arrived)
        {
            return Err(why.clone());
        }
        self.renew(rejected, challenge, &mut attempts).await.map_err(|why| {
            let why = format!("could not sign in to {}: {why}", self.url.origin().ascii_serialization());
            tracing::warn!("{why}");
            attempts.last_failure = Some((Instant::now(), why.clone()));
            why
        })
    }

    async fn renew(
        &self,
        rejected: Option<&str>,
        challenge: Option<&str>,
        attempts: &mut Attempts,
    ) -> Result<String, String> {
        let _lock = self.file.lock(LOCK_TIME).await?;
        let asked = self.parse(challenge);
        let needed = asked.scope.as_deref().unwrap_or_default();
        let stored = self.reload();
        if let Some(grant) = &stored {
            let is_new = rejected != Some(&grant.access_token);
            let has_scope = !asked.is_insufficient_scope() || grant.covers(needed);
            if is_new && has_scope && !grant.is_due() {
                return Ok(grant.access_token.clone());
            }
            if has_scope && !is_new && asked.is_insufficient_scope() {
                return Err("the server wants more scope, but names none that the token lacks".into());
            }
            if has_scope && grant.can_refresh() {
                match self
                    .refresh(Authority::discover(&self.url, challenge, &self.client).await?, grant.clone())
                    .await
                {
                    Ok(token) => return Ok(token),
                    Err(why) => tracing::warn!("could not refresh the OAuth token: {why}"),
                }
            }
        }

        let authority = Authority::discover(&self.url, challenge, &self.client).await?;
        let (same, other) = match stored {
            Some(grant) if authority.issued(&grant) => (Some(grant), None),
            other => (None, other),
        };
        if other.is_some() && self.client.id.is_some() {
            return Err(format!(
                "it now names another authorization server than the one that knows this client; \
                 if that is right, delete {}",
                self.file.path().display()
            ));
        }
        attempts.sign_ins.retain(|began| began.elapsed() < SIGN_IN_WINDOW);
        if attempts.sign_ins.len() >= MAX_SIGN_INS {
            return Err(format!("{MAX_SIGN_INS} sign-ins began within ten minutes; wait, or restart mayi"));
        }
        attempts.sign_ins.push(Instant::now());
        let held = same.map(|grant| grant.credentials.granted_scopes).unwrap_or_default();
        let grant = timeout(SIGN_IN_TIME, authority.sign_in(&self.client, held, &self.sign_in))
            .await
            .map_err(|_| "nobody finished the sign-in within five minutes")??;
        self.keep(grant)
    }

    /// Needs the file's lock.
    async fn refresh(&self, authority: Authority, grant: Grant) -> Result<String, String> {
        match authority.refresh(&grant, &self.client).await? {
            Refresh::Granted(fresh) => self.keep(*fresh),
            Refresh::Refused(why) => {
                self.keep(grant.without_refresh())?;
                Err(why.into())
            }
        }
    }

    fn reload(&self) -> Option<Grant> {
        let stored = self.file.read();
        lock(&self.current).clone_from(&stored);
        stored
    }

    fn keep(&self, grant: Grant) -> Result<String, String> {
        self.file.write(&grant)?;
        Ok(lock(&self.current).insert(grant).access_token.clone())
    }
}
