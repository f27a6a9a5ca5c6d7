//! The `settings` section.

use std::collections::BTreeMap;

use mayi_core::{Limits, UnknownLimit};
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::{Node, Problem};
use super::{Listed, Recording, Seconds, Via};

/// They are read once, at the start.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[schemars(rename = "Settings")]
pub(crate) struct WrittenSettings {
    /// The name that people see, and that rules match under `mayi wrap`.
    pub(crate) name: Option<String>,
    /// Where questions go.
    pub(crate) via: Option<Via>,
    /// A host's reply that is faster than this is not taken for a person's.
    pub(crate) reflex_ms: Option<u64>,
    /// How long a call waits on the inbox before it returns "pending". By default, as long as a known host does.
    pub(crate) wait: Option<Seconds>,
    /// How long the host waits for a call, if you have set that.
    pub(crate) host_timeout: Option<Seconds>,
    /// How long the host's dialog may stay up.
    pub(crate) timeout: Option<Seconds>,
    /// How long a question stays open.
    pub(crate) expire: Option<Seconds>,
    /// Do not open a browser when a question waits in the inbox.
    #[serde(default)]
    pub(crate) no_open: bool,
    /// Let `mayi inbox` decide without a terminal. An agent with a shell can then approve itself.
    #[serde(default)]
    pub(crate) allow_scripts: bool,
    /// Which calls the audit has.
    pub(crate) record: Option<Recording>,
    /// Which of mayi's own tools `mayi serve` lists, by glob. The default is all; `[]` is none.
    pub(crate) tools: Option<Vec<String>>,
    /// Limits by name, such as `rounds` or `message_bytes`.
    #[serde(default)]
    pub(crate) limits: BTreeMap<String, usize>,
}

impl WrittenSettings {
    pub(super) fn validate(&self, node: &Node) -> Result<(), Problem> {
        Listed::only(self.tools.as_deref().unwrap_or_default())
            .map_err(|why| node.at("tools").problem(why))?;
        for (name, value) in &self.limits {
            set_limit(&mut Limits::default(), name, *value)
                .map_err(|why| node.at("limits").at(name).problem(why))?;
        }
        Ok(())
    }

    /// Sets the limits that it names. Their names were checked when the file was read.
    pub(crate) fn apply_limits(&self, limits: &mut Limits) {
        for (name, value) in &self.limits {
            let _ = set_limit(limits, name, *value);
        }
    }
}

/// A file may write `messageBytes` for `message-bytes`.
fn set_limit(limits: &mut Limits, name: &str, value: usize) -> Result<(), UnknownLimit> {
    let mut hyphenated = String::new();
    for c in name.chars() {
        if c.is_ascii_uppercase() {
            hyphenated.push('-');
        }
        hyphenated.push(c.to_ascii_lowercase());
    }
    limits.set(&hyphenated, value)
}
