//! The `listen` section.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::notify::Secret;
use super::{JwtSettings, PublicUrl, Seconds};

/// How `--listen` serves HTTP. It is read once, at the start.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Listen")]
pub(crate) struct ListenSettings {
    /// Where hosts and people reach this server, such as `https://mayi.example.com`.
    pub(crate) public_url: Option<PublicUrl>,
    /// Other origins under which `/mcp` may be reached, such as a name inside a cluster.
    pub(crate) aliases: Vec<PublicUrl>,
    /// Lets in callers that bring a JWT.
    pub(crate) jwt: Option<JwtSettings>,
    /// The bearer token that `/metrics` requires. By default it needs none.
    pub(crate) metrics_token: Option<Secret>,
    /// How many requests one caller may send in a minute. The default is no limit.
    pub(crate) requests_per_minute: Option<NonZeroU32>,
    /// How many of them at once. The default is a minute's worth.
    pub(crate) burst: Option<NonZeroU32>,
    /// The most sessions. A caller's modern requests count as one.
    pub(crate) max_sessions: NonZeroUsize,
    /// The most sessions of one caller.
    pub(crate) max_sessions_per_caller: NonZeroUsize,
    /// The most calls that one session may have running, waiting or unread.
    pub(crate) max_calls: NonZeroUsize,
    /// How long a session lasts with no call and no open stream.
    pub(crate) idle: Seconds,
    /// How often a quiet stream gets a comment.
    pub(crate) keep_alive: Seconds,
    /// How long calls may take to finish after SIGTERM.
    pub(crate) drain: Seconds,
}

impl Default for ListenSettings {
    fn default() -> Self {
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        let seconds = |seconds| Seconds(Duration::from_secs(seconds));
        Self {
            public_url: None,
            aliases: Vec::new(),
            jwt: None,
            metrics_token: None,
            requests_per_minute: None,
            burst: None,
            max_sessions: count(1_000),
            max_sessions_per_caller: count(100),
            max_calls: count(2_000),
            idle: seconds(1_800),
            keep_alive: seconds(15),
            drain: seconds(20),
        }
    }
}
