//! The ways in for `mayi ask` and `mayi hook`, and what else only the binary needs. None of it is part of the API.

use std::path::Path;

use mayi_inbox::Store;

pub use crate::config::time_span;
use crate::config::{Config, LiveConfig};
pub use crate::context::health::{Fault, Faults};
use crate::context::notify;
pub use crate::context::notify::Pairing;
#[cfg(unix)]
use crate::front::hook::Hook;
#[cfg(unix)]
pub use crate::front::hook::{Event, HookHost, Interruption, Surroundings};
use crate::front::script;
pub use crate::front::script::AskError;
pub use crate::gate::advice::History;
pub use crate::serve::scripts::{Ask, Standing, Status};
use crate::{Options, Problem, Remote, Role};

/// Like [`Options::load_config`], for a hook, which ends before the file could change.
pub fn read_hook_config(options: &mut Options, path: &Path) -> Result<(), Problem> {
    options.use_config(LiveConfig::read(path, Config::read_for_hook)?);
    Ok(())
}

/// The same for a hook's worker, which follows the file.
pub fn load_hook_config(options: &mut Options, path: &Path) -> Result<(), Problem> {
    options.use_config(LiveConfig::load(path, Config::read_for_hook)?);
    Ok(())
}

/// Makes a store refuse, at once, a yes that the asker's rules will not take.
pub fn vet_decisions(store: &Store) {
    crate::gate::vet_decisions(store, LiveConfig::default());
}

/// Pairs a Telegram chat with a receiver. It gives the one-time code to `show`, and waits until that is used.
pub async fn pair(
    options: Options,
    receiver: &str,
    person: Option<&str>,
    show: impl FnOnce(&str),
) -> Result<(), String> {
    notify::pair(options.into_context(Role::Serve).0.into(), receiver, person, show).await
}

/// Asks in this machine's inbox, and waits for the end. The question is withdrawn when `stop` completes.
pub async fn ask_here(
    options: Options,
    ask: &Ask,
    stop: impl Future<Output = ()>,
) -> Result<Standing, AskError> {
    script::ask_here(options.into_context(Role::Serve).0, ask, stop).await
}

/// The same on a team server.
pub async fn ask_team(
    server: Remote,
    ask: &Ask,
    stop: impl Future<Output = ()>,
) -> Result<Standing, AskError> {
    script::ask_team(server, ask, stop).await
}

/// A hook's output, unless it takes a worker to find it.
#[cfg(unix)]
pub async fn answer_hook(options: Options, event: Event, surroundings: Surroundings) -> Option<String> {
    Hook::new(options.into_context(Role::Serve).0, event, surroundings).answer_at_once().await
}

/// Does a worker's job. It gives the hook's output to `say`, and may go on for long after that.
#[cfg(unix)]
pub async fn work_for_hook(
    options: Options,
    event: Event,
    surroundings: Surroundings,
    interruption: impl Future<Output = Interruption>,
    say: impl FnOnce(String),
) {
    Hook::new(options.into_context(Role::Serve).0, event, surroundings).work(interruption, say).await;
}
