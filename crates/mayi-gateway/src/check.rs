//! `mayi check`: what a config holds. Nothing is started or sent.

use std::path::Path;

use crate::config::files::{self, Problem};
use crate::config::{Config, Policy};
use crate::gate::advice::{self, History};
use crate::gate::{self, Trial};
use crate::serve::flow::Flows;

/// A config file that loaded.
#[derive(Debug, Default)]
pub struct CheckedConfig(Config);

impl CheckedConfig {
    /// Loads a config as `mayi serve` would.
    pub fn load(path: &Path) -> Result<Self, Problem> {
        Config::read(&files::load(path)?).map(Self)
    }

    /// Loads a folder of flows as `mayi serve` would with this config, and counts them.
    pub fn check_flows(&self, folder: &Path) -> Result<usize, Problem> {
        Flows::read(folder, &self.0).map(|flows| flows.len())
    }

    /// What it holds, in one line.
    pub fn summary(&self) -> String {
        let counts = [
            (self.0.servers.len(), "server"),
            (self.0.scorers.len(), "scorer"),
            (self.0.rules.len(), "rule"),
        ];
        counts.map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" })).join(", ")
    }

    /// Each rule that the call meets, and the outcome. It is safe to print.
    pub fn explain(&self, trial: &Trial) -> Result<String, String> {
        gate::explain(&self.0, trial)
    }

    /// The rules that can never match or are unsafe, each with its line.
    #[doc(hidden)]
    pub fn warnings(&self, history: &History) -> Vec<(usize, String)> {
        advice::warnings(&self.0, history)
    }

    /// What it would have changed about the calls on record. It is safe to print.
    #[doc(hidden)]
    pub fn replay(&self, policy: &Policy, history: &History) -> String {
        advice::replay(&self.0, policy, history)
    }

    /// Rules to add to it, as TOML. It is safe to print.
    #[doc(hidden)]
    pub fn suggest(&self, history: &History) -> String {
        advice::suggest(&self.0, history)
    }
}
