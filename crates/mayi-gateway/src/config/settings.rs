use std::collections::BTreeMap;
use std::time::Duration;

use mayi_core::Limits;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Seconds;
use crate::files::{Node, Problem};
use crate::{Listed, Options, Via};

/// They are read once, at the start.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
pub(super) struct Settings {
    /// The name that people see, and that rules match under `mayi wrap`.
    pub(super) name: Option<String>,
    /// Where questions go.
    via: Option<Via>,
    /// A host's reply that is faster than this is not taken for a person's.
    reflex_ms: Option<u64>,
    /// How long a call waits on the inbox before it returns "pending". By default, as long as a known host does.
    wait: Option<Seconds>,
    /// How long the host waits for a call, if you have set that.
    host_timeout: Option<Seconds>,
    /// How long the host's dialog may stay up.
    timeout: Option<Seconds>,
    /// How long a question stays open.
    expire: Option<Seconds>,
    /// Do not open a browser when a question waits in the inbox.
    #[serde(default)]
    no_open: bool,
    /// Let `mayi inbox` decide without a terminal. An agent with a shell can then approve itself.
    #[serde(default)]
    allow_scripts: bool,
    /// Which of mayi's own tools `mayi serve` lists, by glob. The default is all; `[]` is none.
    tools: Option<Vec<String>>,
    /// Limits by name, such as `rounds` or `message_bytes`.
    #[serde(default)]
    limits: BTreeMap<String, usize>,
}

fn set_limit(limits: &mut Limits, name: &str, value: usize) -> Result<(), impl ToString> {
    let hyphen = |c: char| c.is_ascii_uppercase().then_some('-').into_iter().chain([c.to_ascii_lowercase()]);
    limits.set(&name.chars().flat_map(hyphen).collect::<String>(), value)
}

impl Settings {
    pub(super) fn validate(&self, node: &Node) -> Result<(), Problem> {
        Listed::only(self.tools.as_deref().unwrap_or_default())
            .map_err(|why| node.at("tools").problem(why))?;
        self.limits.iter().try_for_each(|(name, value)| {
            set_limit(&mut Limits::default(), name, *value)
                .map_err(|why| node.at("limits").at(name).problem(why))
        })
    }

    /// For settings that are valid.
    pub(super) fn apply(&self, options: &mut Options) {
        options.name = self.name.clone().or(options.name.take());
        options.via = self.via.unwrap_or(options.via);
        options.reflex = self.reflex_ms.map_or(options.reflex, Duration::from_millis);
        options.wait = self.wait.map_or(options.wait, |it| it.0);
        options.wait_for_known_hosts &= self.wait.is_none();
        options.host_timeout = self.host_timeout.map(|it| it.0).or(options.host_timeout);
        options.timeout = self.timeout.map_or(options.timeout, |it| it.0);
        options.expire = self.expire.map_or(options.expire, |it| it.0);
        options.open_browser &= !self.no_open;
        options.allow_scripts |= self.allow_scripts;
        if let Some(Ok(listed)) = self.tools.as_deref().map(Listed::only) {
            options.tools = listed;
        }
        for (name, value) in &self.limits {
            let _ = set_limit(&mut options.limits, name, *value);
        }
    }
}
