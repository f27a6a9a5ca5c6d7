//! How the gateway behaves, whether a flag or the file says so. These are fixed once it has started.

use std::time::Duration;

use mayi_core::Limits;
use mayi_core::review::Origin;

use super::{Listed, Policy};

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

/// Which calls the audit has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recording {
    /// Those that were asked about, blocked, or let through by a grant.
    #[default]
    Asked,
    /// Also those that ran unasked.
    All,
}

/// `Options` documents each of these.
#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) policy: Policy,
    pub(crate) name: Option<String>,
    pub(crate) via: Via,
    pub(crate) reflex: Duration,
    pub(crate) wait: Duration,
    pub(crate) wait_for_known_hosts: bool,
    pub(crate) host_timeout: Option<Duration>,
    pub(crate) timeout: Duration,
    pub(crate) expire: Duration,
    pub(crate) open_browser: bool,
    pub(crate) allow_scripts: bool,
    /// Only the config sets it.
    pub(crate) record: Recording,
    pub(crate) limits: Limits,
    pub(crate) tools: Listed,
    pub(crate) review_expire: Duration,
    pub(crate) display_origins: Vec<Origin>,
}

impl Settings {
    /// What mayi is called where it is the server itself.
    pub(crate) fn own_name(&self) -> &str {
        self.name.as_deref().unwrap_or("mayi")
    }
}
