//! What every connection of one process shares: its settings, and the services that run.

pub(crate) mod accounts;
mod clock;
pub(crate) mod health;
mod heartbeat;
mod inbox;
pub(crate) mod lease;
mod mail;
mod memory;
pub(crate) mod nodes;
pub(crate) mod notify;
mod outage;
mod people;
mod recorder;
mod restarts;
mod terminal;
mod turns;

use std::sync::Arc;
use std::time::Duration;

use mayi_core::Digest;
use mayi_core::seal::Keyring;
use mayi_inbox::{Page, Store, Team};
use mayi_transport::Transport;
use tokio_util::sync::CancellationToken;

pub(crate) use self::clock::Clock;
use self::health::Health;
pub(crate) use self::heartbeat::Heartbeat;
use self::lease::Leases;
use self::mail::Mail;
pub(crate) use self::memory::Expiring;
use self::nodes::Nodes;
pub(crate) use self::outage::persist;
pub(crate) use self::people::People;
use self::recorder::Recorder;
use self::restarts::Restarts;
pub(crate) use self::terminal::TerminalSize;
pub(crate) use self::turns::Turn;
use self::turns::Turns;
use crate::config::{LiveConfig, Server, Settings};
use crate::wire::Drain;

/// Stands in for every server's process or URL. It gets what a transport does: the messages for the server,
/// and the signal to stop at once.
pub(crate) type ServersInMemory = Box<dyn Fn(&Server, Drain, CancellationToken) -> Transport + Send + Sync>;

pub(crate) struct Context {
    pub(crate) settings: Settings,
    pub(crate) config: LiveConfig,
    pub(crate) store: Store,
    pub(crate) recorder: Recorder,
    pub(crate) health: Health,
    pub(crate) people: Arc<People>,
    pub(crate) page: Page,
    /// The page in place of `page`, on a team server.
    pub(crate) team: Option<Team>,
    /// The keys that seal state. Without them, the store's own key does.
    pub(crate) keys: Option<Keyring>,
    pub(crate) clock: Clock,
    pub(crate) terminal_size: fn() -> TerminalSize,
    pub(crate) servers_in_memory: Option<ServersInMemory>,
    pub(crate) nodes: Nodes,
    pub(crate) leases: Leases,
    pub(crate) mail: Mail,
    pub(crate) restarts: Restarts,
    /// The limits at which hosts were seen to give up, by caller and host.
    pub(crate) learned_limits: Expiring<Digest, Duration>,
    /// Identical calls to a flow share its journal, so they take turns.
    pub(crate) flow_turns: Turns,
    /// The questions to which a person has been drawn.
    summoned: Expiring<String, ()>,
}

impl Context {
    /// For a process that is alone, and that lives in the real world.
    pub(crate) fn new(
        settings: Settings,
        config: LiveConfig,
        store: Store,
        page: Page,
        keys: Option<Keyring>,
    ) -> Self {
        Self {
            settings,
            config,
            recorder: Recorder::new(store.clone()),
            health: Health::new(store.clone()),
            people: Arc::default(),
            mail: Mail::new(store.clone()),
            restarts: Restarts::default(),
            store,
            page,
            team: None,
            keys,
            clock: Clock::system(),
            terminal_size: TerminalSize::assumed,
            servers_in_memory: None,
            nodes: Nodes::default(),
            leases: Leases::default(),
            learned_limits: Expiring::default(),
            flow_turns: Turns::default(),
            summoned: Expiring::default(),
        }
    }
}
