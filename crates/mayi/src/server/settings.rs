use std::fmt;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use mayi_core::Limits;
use mayi_core::seal::Keyring;
use rmcp::RoleServer;
use rmcp::service::RequestContext;

use super::ledger::AnyLedger;
use super::{Error, Ledger, MemoryLedger};

type NameCaller = dyn Fn(&RequestContext<RoleServer>) -> Option<String> + Send + Sync;

/// An HTTP server builds a handler for each request, so the defaults belong to the process.
static KEYS: LazyLock<Result<Keyring, Error>> = LazyLock::new(|| match std::env::var("MAYI_KEY") {
    Ok(secrets) if !secrets.is_empty() => {
        Keyring::parse(&secrets).map_err(|error| Error::new(format!("in MAYI_KEY, {error}")))
    }
    Err(error @ std::env::VarError::NotUnicode(_)) => Err(Error::new(format!("MAYI_KEY: {error}"))),
    _ => {
        tracing::warn!(
            "MAYI_KEY is not set, so state is sealed with a random key and only this process can finish its \
             calls. Several replicas need a shared key."
        );
        Ok(Keyring::random())
    }
});
static DEFAULTS: LazyLock<Settings> = LazyLock::new(|| {
    Settings(Arc::new(Values {
        keys: None,
        ledger: Arc::new(MemoryLedger::default()),
        caller: Arc::new(authorization),
        timeout: Duration::from_secs(300),
        hold: Duration::from_secs(20),
        tries: 3,
        limits: Limits::default(),
    }))
});

/// How a server asks. Clones are cheap, and share their keys and their ledger.
///
/// ```
/// # use std::time::Duration;
/// let settings = mayi::server::Settings::default()
///     .keys("a new secret of at least 32 characters,the old secret of 32 characters or more")?
///     .timeout(Duration::from_secs(600));
/// # Ok::<(), mayi::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Settings(pub(super) Arc<Values>);

#[derive(Clone)]
pub(super) struct Values {
    keys: Option<Keyring>,
    pub(super) ledger: Arc<dyn AnyLedger>,
    pub(super) caller: Arc<NameCaller>,
    pub(super) timeout: Duration,
    pub(super) hold: Duration,
    pub(super) tries: usize,
    pub(super) limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        DEFAULTS.clone()
    }
}

impl Settings {
    fn with(mut self, change: impl FnOnce(&mut Values)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Secrets of at least 32 characters, separated by commas. The first seals state, and all open it.
    ///
    /// By default they come from `MAYI_KEY`, or else are random for this process.
    pub fn keys(self, secrets: &str) -> Result<Self, Error> {
        let keys = Keyring::parse(secrets).map_err(Error::new)?;
        Ok(self.with(|values| values.keys = Some(keys)))
    }

    /// Where used states are recorded. By default, in one [`MemoryLedger`] for the process.
    ///
    /// Over HTTP, set it outside the closure that builds a server for each request: a new ledger knows nothing.
    pub fn ledger(self, ledger: impl Ledger) -> Self {
        self.with(|values| values.ledger = Arc::new(ledger))
    }

    /// Names the authenticated caller, to whom state is bound.
    ///
    /// By default that is the HTTP request's `Authorization` header, so a token that is refreshed in
    /// the middle of a call makes its state foreign. Return the token's subject to allow that.
    pub fn caller(
        self,
        name: impl Fn(&RequestContext<RoleServer>) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.with(|values| values.caller = Arc::new(name))
    }

    /// How long a legacy client may take over a question, and a person over a link's step. Five minutes by default.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with(|values| values.timeout = timeout)
    }

    /// How long one modern request waits for a link's step, before the client is told to call again.
    /// Twenty seconds by default: hosts give up on a request after a minute, and on a call after ten rounds.
    pub fn hold(self, hold: Duration) -> Self {
        self.with(|values| values.hold = hold)
    }

    /// How often a question is shown in all, while its answers are invalid. Three times by default.
    pub fn tries(self, tries: usize) -> Self {
        self.with(|values| values.tries = tries.max(1))
    }

    /// Bounds on forms, state and rounds.
    pub fn limits(self, limits: Limits) -> Self {
        self.with(|values| values.limits = limits)
    }
}

impl Values {
    pub(super) fn keys(&self) -> Result<&Keyring, Error> {
        self.keys.as_ref().map_or_else(|| KEYS.as_ref().map_err(Clone::clone), Ok)
    }

    /// Whether only this process can open its state.
    pub(super) fn has_random_key(&self) -> bool {
        self.keys.is_none() && std::env::var_os("MAYI_KEY").is_none_or(|secrets| secrets.is_empty())
    }
}

fn authorization(context: &RequestContext<RoleServer>) -> Option<String> {
    let header =
        context.extensions.get::<http::request::Parts>()?.headers.get(http::header::AUTHORIZATION)?;
    Some(header.as_bytes().escape_ascii().to_string())
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Values { timeout, tries, limits, .. } = &*self.0;
        f.debug_struct("Settings")
            .field("timeout", timeout)
            .field("tries", tries)
            .field("limits", limits)
            .finish_non_exhaustive()
    }
}
