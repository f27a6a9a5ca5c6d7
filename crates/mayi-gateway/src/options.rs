//! The public way in: settings that a program fills in, and the two functions that serve with them.

use std::path::Path;
use std::time::Duration;

use mayi_core::Limits;
use mayi_core::review::Origin;
use mayi_core::seal::Keyring;
use mayi_inbox::{Page, Store};
use tokio::io::{AsyncRead, AsyncWrite};

use crate::config::files::Problem;
use crate::config::{Config, Listed, LiveConfig, Policy, Settings, Via};
use crate::context::{Context, TerminalSize};
use crate::error::Error;
use crate::front::http::Listen;
use crate::front::{self, Offer, Role};
use crate::serve::flow::Flows;

/// How the gateway behaves.
#[derive(Debug)]
#[non_exhaustive]
pub struct Options {
    /// Where questions and the audit are kept.
    pub store: Store,
    /// The page that shows them.
    pub page: Page,
    /// The keys that seal state. Without them, the store's own key does.
    pub keys: Option<Keyring>,
    /// Which tools are allowed, denied or asked about.
    pub policy: Policy,
    /// The server's name as people see it, in place of the one it gives itself.
    pub name: Option<String>,
    /// Where questions go.
    pub via: Via,
    /// A host's reply that is faster than this is not taken for a person's.
    pub reflex: Duration,
    /// How long after the host's request a call that waits on the inbox returns *pending*.
    pub wait: Duration,
    /// Whether a call waits for as long as its host does, where that is known, in place of `wait`.
    pub wait_for_known_hosts: bool,
    /// How long the host waits for a call, if its user has set that.
    pub host_timeout: Option<Duration>,
    /// How long a host's dialog may stay up.
    pub timeout: Duration,
    /// How long a question stays open.
    pub expire: Duration,
    /// Whether to open a browser for a question that nobody is watching.
    pub open_browser: bool,
    /// Whether a command without a terminal may decide.
    pub allow_scripts: bool,
    /// Bounds on what a peer can make the gateway hold.
    pub limits: Limits,
    /// Which of mayi's own tools a host is offered.
    pub tools: Listed,
    /// The longest that a review stays open.
    pub review_expire: Duration,
    /// The sites that an agent's HTML may load from.
    pub display_origins: Vec<Origin>,
    pub(crate) config: LiveConfig,
    pub(crate) flows: Flows,
}

impl Options {
    /// The defaults, on this inbox.
    pub fn new(store: Store, page: Page) -> Self {
        Self {
            store,
            page,
            keys: None,
            policy: Policy::default(),
            name: None,
            via: Via::default(),
            reflex: Duration::from_millis(500),
            wait: Duration::from_secs(50),
            wait_for_known_hosts: false,
            host_timeout: None,
            timeout: Duration::from_secs(300),
            expire: Duration::from_secs(3_600),
            open_browser: true,
            allow_scripts: false,
            limits: Limits::default(),
            tools: Listed::default(),
            review_expire: Duration::from_secs(86_400),
            display_origins: Vec::new(),
            config: LiveConfig::default(),
            flows: Flows::default(),
        }
    }

    /// Takes the settings, servers and rules in a config file, and follows its changes on the current runtime.
    pub fn load_config(&mut self, path: &Path) -> Result<(), Problem> {
        self.use_config(LiveConfig::load(path, Config::read)?);
        Ok(())
    }

    /// Takes each file in `folder` as a tool, and follows their changes on the current runtime.
    /// Load the config first: flows name its servers and scorers.
    pub fn load_flows(&mut self, folder: &Path) -> Result<(), Problem> {
        self.flows = Flows::load(folder, &self.config)?;
        Ok(())
    }

    /// The file that its config was read from.
    #[doc(hidden)]
    pub fn config_file(&self) -> Option<std::path::PathBuf> {
        self.config.current().file.clone()
    }

    pub(crate) fn use_config(&mut self, config: LiveConfig) {
        let written = &config.current().settings;
        self.name = written.name.clone().or(self.name.take());
        self.via = written.via.unwrap_or(self.via);
        self.reflex = written.reflex_ms.map_or(self.reflex, Duration::from_millis);
        self.wait = written.wait.map_or(self.wait, |seconds| seconds.0);
        self.wait_for_known_hosts &= written.wait.is_none();
        self.host_timeout = written.host_timeout.map(|seconds| seconds.0).or(self.host_timeout);
        self.timeout = written.timeout.map_or(self.timeout, |seconds| seconds.0);
        self.expire = written.expire.map_or(self.expire, |seconds| seconds.0);
        self.open_browser &= !written.no_open;
        self.allow_scripts |= written.allow_scripts;
        if let Some(Ok(listed)) = written.tools.as_deref().map(Listed::only) {
            self.tools = listed;
        }
        written.apply_limits(&mut self.limits);
        self.config = config;
    }

    pub(crate) fn into_context(self, role: Role) -> (Context, Offer) {
        crate::gate::vet_decisions(&self.store, self.config.clone());
        let settings = Settings {
            policy: self.policy,
            name: self.name,
            via: self.via,
            reflex: self.reflex,
            wait: self.wait,
            wait_for_known_hosts: self.wait_for_known_hosts,
            host_timeout: self.host_timeout,
            timeout: self.timeout,
            expire: self.expire,
            open_browser: self.open_browser,
            allow_scripts: self.allow_scripts,
            record: self.config.current().settings.record.unwrap_or_default(),
            limits: self.limits,
            tools: self.tools,
            review_expire: self.review_expire,
            display_origins: self.display_origins,
        };
        (
            Context::new(settings, self.config, self.store, self.page, self.keys),
            Offer { role, flows: self.flows },
        )
    }
}

/// Serves a host on `input` and `output`, until it or the wrapped server ends, or `stop` completes.
pub async fn on_stdio(
    options: Options,
    role: Role,
    (input, output): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let (mut context, offer) = options.into_context(role);
    context.terminal_size = TerminalSize::of_this_process;
    front::stdio::run(context, &offer, (input, output), stop).await
}

/// Serves hosts over HTTP. When `stop` completes it drains, and when it completes again it ends at once.
pub async fn on_http(
    options: Options,
    role: Role,
    listen: Listen,
    stop: impl AsyncFnMut(),
) -> Result<(), Error> {
    let (context, offer) = options.into_context(role);
    front::http::run(context, offer, listen, stop).await
}
