//! The flags that say how a person is asked.

use std::path::PathBuf;
use std::time::Duration;

use clap::ValueEnum;
use mayi_gateway::{Options, Policy, Via};

use crate::{listen, settings};

const YEAR: f64 = 366.0 * 86_400.0;

#[derive(clap::Args)]
pub(crate) struct Globs {
    /// Always ask before tools that match; beats --allow
    #[arg(long, value_name = "GLOB")]
    ask: Vec<String>,
    /// Run tools that match without asking
    #[arg(long, value_name = "GLOB")]
    allow: Vec<String>,
    /// Never run tools that match; beats --ask and --allow
    #[arg(long, value_name = "GLOB")]
    deny: Vec<String>,
}

impl Globs {
    pub(crate) fn policy(&self) -> Policy {
        Policy::new(&self.deny, &self.ask, &self.allow)
    }
}

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// A file of servers, rules and settings, which is read again when it changes [default: your mayi.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    globs: Globs,
    /// Where questions go [default: auto]
    #[arg(long, value_enum)]
    via: Option<Where>,
    /// A host's reply faster than this is not taken for a person's [default: 500; 2000 with --listen]
    #[arg(long, value_name = "N")]
    reflex_ms: Option<u64>,
    /// How long a call waits on the inbox before it returns "pending" [default: as long as a known host waits; else 50]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    wait: Option<Duration>,
    /// How long the host waits for a call, if you have set that
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    host_timeout: Option<Duration>,
    /// How long the host's dialog may stay up [default: 300]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How long a question stays open [default: 3600]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    expire: Option<Duration>,
    /// The server's name as people see it
    #[arg(long)]
    name: Option<String>,
    /// Do not open a browser when a question waits in the inbox
    #[arg(long)]
    no_open: bool,
    /// Let `mayi inbox` decide without a terminal. An agent with a shell can then approve itself
    #[arg(long)]
    allow_scripts: bool,
    /// Marks an entry that `mayi uninstall` restores, and has no other effect
    #[arg(long = "installed", value_name = "FROM", num_args = 0..=1, require_equals = true, hide = true)]
    _installed: Option<String>,
    /// The host's own limit before `mayi install` raised it. It has no effect either
    #[arg(long = "raised-from", value_name = "VALUE", hide = true)]
    _raised_from: Option<String>,
    /// The variables that `mayi install` has had the host pass on. It has no effect either
    #[arg(long = "added-vars", value_name = "NAMES", hide = true)]
    _added_vars: Option<String>,
    /// Set a limit: message-bytes, depth, fields, options, text-bytes, state-bytes, state-seconds, rounds,
    /// open-questions or in-flight-bytes
    #[arg(long, value_name = "NAME=N", value_parser = limit)]
    limit: Vec<(String, usize)>,
    #[command(flatten)]
    pub(crate) http: listen::HttpFlags,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Where {
    /// The host's dialog, or the inbox if the host cannot ask or answers by itself
    Auto,
    /// The host's dialog only; its word counts, however fast
    Host,
    /// The inbox only; the host cannot answer
    Inbox,
}

impl From<Where> for Via {
    fn from(place: Where) -> Self {
        match place {
            Where::Auto => Self::Auto,
            Where::Host => Self::Host,
            Where::Inbox => Self::Inbox,
        }
    }
}

impl Flags {
    pub(crate) fn into_options(self) -> anyhow::Result<Options> {
        let mut options = settings::options()?;
        if self.http.listen().is_some() {
            options.reflex = listen::REFLEX;
        }
        options.wait_for_known_hosts = self.wait.is_none();
        if let Some(path) = self.config.or_else(settings::default_config) {
            options.load_config(&path)?;
        }
        options.policy = self.globs.policy();
        options.name = self.name.or(options.name);
        options.via = self.via.map_or(options.via, Via::from);
        options.reflex = self.reflex_ms.map_or(options.reflex, Duration::from_millis);
        options.wait = self.wait.unwrap_or(options.wait);
        options.host_timeout = self.host_timeout.or(options.host_timeout);
        options.timeout = self.timeout.unwrap_or(options.timeout);
        options.expire = self.expire.unwrap_or(options.expire);
        options.open_browser &= !self.no_open;
        options.allow_scripts |= self.allow_scripts;
        for (name, value) in self.limit {
            options.limits.set(&name, value)?;
        }
        Ok(options)
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=YEAR).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected a number of seconds, from 0 to a year")
}

pub(crate) fn limit(text: &str) -> Result<(String, usize), &'static str> {
    let parts = text.split_once('=').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)));
    parts.ok_or("expected NAME=N, such as rounds=64")
}
