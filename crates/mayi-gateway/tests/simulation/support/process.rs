//! One mayi process, with one host's connection.

use std::sync::{Arc, LazyLock, Mutex};

use mayi_gateway::simulation::{self, ConfigFile, Connection};
use mayi_gateway::{Error, Options, Problem, Role, Server};
use mayi_inbox::simulation::{Conditions, Link};
use mayi_inbox::{Home, Page, Store};
use serde_json::Value;
use tokio::io::DuplexStream;
use tokio_util::sync::CancellationToken;

use super::{Scripted, Setup, until};

const PIPE_BYTES: usize = 64 << 10;

/// Only its address is used, for links. Nothing serves it, and nothing touches its folder.
static PAGE: LazyLock<Page> = LazyLock::new(|| {
    let mut page = Page::new(Home::new("unused"), Store::in_memory(), None).unwrap();
    drop(page.mount(([127, 0, 0, 1], 7391).into(), None));
    page
});

pub(crate) struct Process {
    pub(crate) connection: Connection,
    pub(crate) link: Link,
    config: Option<ConfigFile>,
    stop: CancellationToken,
    /// A killed process's tasks go on for a while, but reach neither store, server nor host.
    pub(super) killed: CancellationToken,
    ending: Arc<Mutex<Option<Result<(), String>>>>,
}

/// The host's ends of mayi's standard input and output.
pub(super) struct Pipes {
    pub(super) input: DuplexStream,
    pub(super) output: DuplexStream,
}

impl Process {
    /// The error is what the command would print.
    pub(super) fn start(
        setup: &Setup,
        link: Link,
        servers: Arc<Mutex<Vec<Scripted>>>,
    ) -> Result<(Self, Pipes), String> {
        let (options, config) = options_of(setup, &link).map_err(|problem| problem.to_string())?;
        let role = match &setup.server {
            Some(server) => {
                Role::Wrap(Server::Command { program: (&server.program).into(), args: vec![], env: vec![] })
            }
            None => Role::Serve,
        };
        let killed = CancellationToken::new();
        let (limits, kills_servers) = (options.limits, killed.clone());
        let process = simulation::Process::new(options, role, move |server, input, stop| {
            let Server::Command { program, .. } = server else { panic!("only programs are simulated") };
            let servers = servers.lock().unwrap();
            let server =
                servers.iter().find(|server| *program == *server.program).expect("a scripted server");
            server.start(input, limits, stop, kills_servers.clone())
        });
        let (input, stdin) = tokio::io::duplex(PIPE_BYTES);
        let (stdout, output) = tokio::io::duplex(PIPE_BYTES);
        let stop = CancellationToken::new();
        let describe = |error: Error| error.to_string();
        let (connection, serving) = process.connect((stdin, stdout), stop.clone()).map_err(describe)?;
        let ending = Arc::new(Mutex::new(None));
        let ended = ending.clone();
        tokio::spawn(async move {
            let outcome = serving.await;
            *ended.lock().unwrap() = Some(outcome.map_err(describe));
        });
        Ok((Self { connection, link, config, stop, killed, ending }, Pipes { input, output }))
    }

    /// Saves its config file with this content.
    pub(crate) fn save_config(&self, config: &Value) -> Result<(), Problem> {
        self.config.as_ref().expect("a config").save(&config.to_string())
    }

    /// Changes how the store behaves for this process.
    pub(crate) fn change_store(&self, change: impl FnOnce(&mut Conditions)) {
        if !self.killed.is_cancelled() {
            self.link.change(change);
        }
    }

    /// `kill -9`.
    pub(crate) fn crash(&self) {
        self.change_store(|store| store.is_away = true);
        self.killed.cancel();
        self.stop.cancel();
    }

    /// How it ended, if it has. The error is what it would print.
    pub(crate) fn ending(&self) -> Option<Result<(), String>> {
        self.ending.lock().unwrap().clone()
    }

    /// Waits for its end.
    pub(crate) async fn finished(&self) -> Result<(), String> {
        until("mayi to end", async || self.ending()).await
    }
}

/// In the command's order: its defaults, the config, the flags.
fn options_of(setup: &Setup, link: &Link) -> Result<(Options, Option<ConfigFile>), Problem> {
    let mut options = Options::new(mayi_inbox::simulation::store(link), PAGE.clone());
    options.wait_for_known_hosts = true;
    options.open_browser = false;
    let config = setup.config.as_ref().map(|config| ConfigFile::load(&mut options, &config.to_string()));
    let config = config.transpose()?;
    for flag in &setup.flags {
        flag(&mut options);
    }
    simulation::load_flows(&mut options, &setup.flows)?;
    Ok((options, config))
}
