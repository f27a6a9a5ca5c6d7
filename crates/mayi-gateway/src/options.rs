use std::time::Duration;

use mayi_core::Limits;
use mayi_core::review::Origin;
use mayi_core::seal::Keyring;
use mayi_inbox::{Page, Store};

use crate::ask::TerminalSize;
use crate::config::Live;
use crate::flow::Flows;
use crate::host::{LearnedLimits, Leases};
use crate::nodes::Nodes;
use crate::{Listed, Policy};

/// Where questions go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Via {
    /// The host's dialog and the inbox; the inbox alone when the host cannot ask or answers by itself.
    #[default]
    Auto,
    /// The host's dialog only. Its word counts, however fast.
    Host,
    /// The inbox only. The host cannot answer.
    Inbox,
}

impl Via {
    /// Part of stored fingerprints, so these never change.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Host => "host",
            Self::Inbox => "inbox",
        }
    }
}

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
    /// The page in place of `page`, on a team server.
    pub(crate) team: Option<mayi_inbox::Team>,
    pub(crate) config: Live,
    pub(crate) node: Nodes,
    pub(crate) leases: Leases,
    pub(crate) flows: Flows,
    pub(crate) learned_limits: LearnedLimits,
    pub(crate) terminal_size: fn() -> TerminalSize,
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
            team: None,
            config: Live::default(),
            node: Nodes::default(),
            leases: Leases::default(),
            flows: Flows::default(),
            learned_limits: LearnedLimits::default(),
            terminal_size: TerminalSize::assumed,
        }
    }

    /// What mayi is called where it is the server itself.
    pub(crate) fn own_name(&self) -> &str {
        self.name.as_deref().unwrap_or("mayi")
    }
}
