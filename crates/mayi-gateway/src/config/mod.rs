//! What an operator sets in `mayi.toml`.

mod by_tool;
mod card;
mod claims;
pub(crate) mod expr;
pub(crate) mod files;
mod hints;
mod jwt;
mod limit;
mod listen;
mod live;
mod notify;
mod own_tools;
mod personal;
mod policy;
mod risk;
mod rule;
mod server;
mod servers;
mod settings;
mod sign_in;
mod signature;
#[cfg(test)]
mod tests;
mod urls;
mod values;
mod written_settings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use mayi_core::json::Exact;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub(crate) use self::card::{PreviewCall, folded};
pub(crate) use self::claims::{Required, is_googles_word_enough};
use self::expr::{Reference, Scope};
use self::files::{Node, Problem, unknown};
pub(crate) use self::hints::Hints;
pub(crate) use self::jwt::{Algorithm, JwtSettings};
pub(crate) use self::limit::Limit;
pub(crate) use self::listen::ListenSettings;
pub(crate) use self::live::LiveConfig;
pub(crate) use self::notify::{Chat, Format, Receiver};
pub use self::own_tools::Listed;
#[cfg(test)]
pub(crate) use self::own_tools::OWN_TOOLS;
pub(crate) use self::personal::Personal;
pub(crate) use self::policy::Action;
pub use self::policy::Policy;
pub(crate) use self::risk::{Blockaid, Check, Formula, OnFailure, Scorer, ToolScorer};
pub(crate) use self::rule::Rule;
pub use self::server::Server;
pub(crate) use self::servers::{Named, remote};
pub use self::settings::Via;
pub(crate) use self::settings::{Recording, Settings};
pub(crate) use self::sign_in::SignInSettings;
pub use self::urls::PublicUrl;
pub(crate) use self::urls::SafeUrl;
pub(crate) use self::values::{Globs, Seconds, Setting};
pub use self::values::{expand_variables, time_span};
pub(crate) use self::written_settings::WrittenSettings;

/// What rules and the audit call the user of this machine.
pub(crate) const LOCAL_CALLER: &str = "local";
/// The server that rules name for a host's own tools.
pub(crate) const HOST_TOOLS: &str = "@host";
/// The server that rules name for the questions of `mayi ask`.
pub(crate) const SCRIPTS: &str = "@ask";
/// What a rule's or a scorer's expressions can read.
const VARIABLES: [&str; 5] = ["args", "server", "tool", "caller", "vars"];

/// The config of mayi: its servers, and the rules for their tools.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "mayi.toml")]
struct File {
    /// What the flags set. A flag overrides it.
    settings: WrittenSettings,
    /// How `--listen` serves HTTP, and who may call.
    listen: ListenSettings,
    /// How people sign in to the inbox under `--listen`, besides by invitation.
    sign_in: Option<SignInSettings>,
    /// Values that expressions read as `vars.NAME`. In their strings, `${VAR}` is taken from the environment.
    vars: BTreeMap<String, Value>,
    /// The servers behind `mayi serve`, by name.
    servers: BTreeMap<String, servers::Written>,
    /// What rules and flows can ask for a risk score, by name.
    scorers: BTreeMap<String, Scorer>,
    /// The first rule that matches a call decides.
    rules: Vec<Rule>,
    /// Who is told of new questions, by name.
    notify: BTreeMap<String, notify::Written>,
}

#[derive(Debug, Default)]
pub(crate) struct Config {
    pub(crate) settings: WrittenSettings,
    pub(crate) listen: ListenSettings,
    pub(crate) sign_in: Option<SignInSettings>,
    pub(crate) vars: BTreeMap<String, Value>,
    pub(crate) servers: Vec<Named>,
    pub(crate) scorers: BTreeMap<String, Scorer>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) notify: BTreeMap<String, Receiver>,
    /// The file that it was read from.
    pub(crate) file: Option<PathBuf>,
    by_tool: by_tool::ByTool,
}

impl Config {
    pub(crate) fn read(node: &Node) -> Result<Self, Problem> {
        let File { settings, listen, sign_in, mut vars, servers, scorers, mut rules, notify } =
            node.read()?;
        settings.validate(node.at("settings"))?;
        sign_in.iter().try_for_each(|it| it.validate(node.at("sign_in")))?;
        for (name, value) in &mut vars {
            values::expand_within(value).map_err(|why| node.at("vars").at(name).problem(why))?;
        }
        for (index, rule) in rules.iter_mut().enumerate() {
            rule.complete((index + 1, node.at("rules").nth(index).line()));
        }
        let config = Self {
            settings,
            listen,
            sign_in,
            vars,
            servers: servers::read(servers, node.at("servers"))?,
            scorers,
            rules,
            notify: notify::read(notify, node.at("notify"))?,
            file: std::path::absolute(node.file()).ok(),
            by_tool: by_tool::ByTool::default(),
        };
        for (name, scorer) in &config.scorers {
            scorer.validate(&config, node.at("scorers").at(name))?;
        }
        for (index, rule) in config.rules.iter().enumerate() {
            rule.validate(&config, &config.rules[..index], node.at("rules").nth(index))?;
        }
        Ok(config)
    }

    /// A hook has the host's environment, and so the agent's, which should lack the receivers' secrets. That
    /// must not stop the host's tools.
    pub(crate) fn read_for_hook(node: &Node) -> Result<Self, Problem> {
        Self::read(node).or_else(|problem| {
            let config = Self::read(&node.without("notify"))?;
            tracing::warn!("{problem}; this hook notifies nobody");
            Ok(config)
        })
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.settings.name.as_deref()
    }
}

/// The [`VARIABLES`] for a call, from the names of its server, its tool and its caller.
pub(crate) fn call_scope(
    config: &Config,
    [server, tool, caller]: [&str; 3],
    args: &Exact,
) -> Result<Scope, String> {
    let args: Value =
        serde_json::from_str(&args.to_string()).map_err(|error| format!("in `args`, {error}"))?;
    let scope = Scope::default().with("args", args).with("vars", &config.vars);
    let scope = scope.with("tool", tool).with("caller", caller);
    // A wrapped server may have no name, and `server == "bank"` must not be quietly false then.
    Ok(if server.is_empty() { scope } else { scope.with("server", server) })
}

/// Refuses a variable that [`call_scope`] does not have.
pub(crate) fn check_reads<'a>(
    reads: impl IntoIterator<Item = &'a Reference>,
    config: &Config,
    node: &Node,
) -> Result<(), Problem> {
    reads.into_iter().try_for_each(|read| match (read.name.as_str(), read.keys.first()) {
        ("vars", Some(key)) if !config.vars.contains_key(key) => {
            Err(node.problem(unknown("entry of `vars`", key, config.vars.keys())))
        }
        (name, _) if VARIABLES.contains(&name) => Ok(()),
        (name, _) => Err(node.problem(unknown("variable", name, VARIABLES))),
    })
}
