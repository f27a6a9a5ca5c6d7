use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use mayi_core::Limits;
#[cfg(feature = "http-client")]
use mayi_transport::oauth::SignIn;
use rmcp::service::DynService;
use rmcp::{ClientHandler, RoleClient};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use super::server::Place;
use super::{Connection, Error, Handlers, Modes, Server};
use crate::lock;

/// An app's named servers, and the handlers that answer them. Clones share both.
#[derive(Clone)]
pub struct Host {
    pub(super) client: Arc<dyn DynService<RoleClient>>,
    /// `None` until they are attached.
    pub(super) handlers: watch::Sender<Option<Handlers>>,
    pub(super) limits: Limits,
    #[cfg(feature = "http-client")]
    pub(super) sign_in: Option<SignIn>,
    servers: Arc<Mutex<BTreeMap<String, Known>>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Known {
    server: Server,
    /// The most that it is told of: what a restore brought, or else what the server allows.
    advertised: Modes,
    #[serde(skip)]
    is_restored: bool,
}

/// A host's servers with the modes that each is told of, and no secrets. Store it in any serde format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Saved {
    version: u32,
    servers: BTreeMap<String, Known>,
}

const VERSION: u32 = 1;

impl Host {
    /// A host with no servers and no handlers.
    ///
    /// `client` gives the host's name and serves whatever is not elicitation: sampling, roots and
    /// notifications. rmcp's `ClientConfig` will do, and so will `()`.
    pub fn new(client: impl ClientHandler) -> Self {
        Self {
            client: Arc::new(client),
            handlers: watch::Sender::new(None),
            limits: Limits::default(),
            #[cfg(feature = "http-client")]
            sign_in: None,
            servers: Arc::default(),
        }
    }

    /// A host with the servers of an earlier one. `secrets` gives each server what was not saved.
    ///
    /// ```
    /// use mayi::host::{Handlers, Host, Saved, Server};
    /// let host = Host::new(());
    /// host.add("git", Server::command("git-server", ["--stdio"]).env("TOKEN", "t0ken"));
    /// let text = serde_json::to_string(&host.save())?;
    ///
    /// let host = Host::restore((), serde_json::from_str(&text)?, |_name, server| server.env("TOKEN", "t0ken"))?;
    /// host.attach(Handlers::new());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn restore(
        client: impl ClientHandler,
        saved: Saved,
        mut secrets: impl FnMut(&str, Server) -> Server,
    ) -> Result<Self, Error> {
        if saved.version > VERSION {
            return Err(Error::Protocol("these servers were saved by a newer version of mayi".into()));
        }
        let servers = saved.servers.into_iter().map(|(name, known)| {
            let server = secrets(&name, known.server);
            (name, Known { advertised: known.advertised.within(server.modes), server, is_restored: true })
        });
        Ok(Self { servers: Arc::new(Mutex::new(servers.collect())), ..Self::new(client) })
    }

    /// [Attaches](Host::attach) `handlers`.
    #[must_use]
    pub fn with_handlers(self, handlers: Handlers) -> Self {
        self.attach(handlers);
        self
    }

    /// Bounds on messages, forms and rounds.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Signs in to servers that ask for OAuth, unless they were given credentials of their own.
    ///
    /// Tokens are kept in `folder`, unencrypted, in files that only the user can read on Unix. `open` shows a
    /// person the sign-in page, whose address is an https or loopback URL. If `open` fails, that is logged and
    /// the sign-in still waits, for five minutes in all. Its future is dropped when the sign-in is over.
    #[cfg(feature = "http-client")]
    #[must_use]
    pub fn with_oauth<F>(
        self,
        folder: impl Into<std::path::PathBuf>,
        open: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = std::io::Result<()>> + Send + 'static,
    {
        Self { sign_in: Some(SignIn::new(folder.into(), open)), ..self }
    }

    /// Whether a greeting of `server` may have to wait for a person.
    pub(super) fn may_sign_in(&self, server: &Server) -> bool {
        #[cfg(feature = "http-client")]
        let has_oauth = self.sign_in.is_some();
        #[cfg(not(feature = "http-client"))]
        let has_oauth = false;
        has_oauth && matches!(server.place, Place::Url(_))
    }

    /// Sets the handlers, also for connections that are open. What those advertised stays as it is.
    ///
    /// A question that comes before any are attached waits five seconds for them, and is then cancelled.
    pub fn attach(&self, handlers: Handlers) {
        self.handlers.send_replace(Some(handlers));
    }

    /// Adds or replaces a server. It is told of the modes that it allows and that have a handler on connecting.
    pub fn add(&self, name: impl Into<String>, server: Server) {
        lock(&self.servers)
            .insert(name.into(), Known { advertised: server.modes, server, is_restored: false });
    }

    /// With the modes that it would be told of now. A restored server trusts that its handlers will come.
    fn current(&self, known: &Known) -> Known {
        let expected = if known.is_restored { Modes::ALL } else { Modes::NONE };
        let handled = self.handlers.borrow().as_ref().map_or(expected, Handlers::modes);
        Known { advertised: known.advertised.within(handled), ..known.clone() }
    }

    /// Forgets a server. Its open connections stay.
    pub fn remove(&self, name: &str) {
        lock(&self.servers).remove(name);
    }

    /// The servers' names, with the modes that each is told of.
    pub fn servers(&self) -> Vec<(String, Modes)> {
        lock(&self.servers)
            .iter()
            .map(|(name, known)| (name.clone(), self.current(known).advertised))
            .collect()
    }

    /// What [`Host::restore`] needs.
    pub fn save(&self) -> Saved {
        let servers =
            lock(&self.servers).iter().map(|(name, known)| (name.clone(), self.current(known))).collect();
        Saved { version: VERSION, servers }
    }

    /// Starts or reaches a server that was added, and greets it.
    pub async fn connect(&self, name: &str) -> Result<Connection, Error> {
        let known = lock(&self.servers)
            .get(name)
            .map(|known| self.current(known))
            .ok_or_else(|| Error::UnknownServer(name.into()))?;
        Connection::open(self, name, &known.server, known.advertised).await
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("servers", &self.servers()).finish_non_exhaustive()
    }
}
