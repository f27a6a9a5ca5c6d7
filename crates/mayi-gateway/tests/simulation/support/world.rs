//! One test's store, servers and processes.

use std::sync::{Arc, Mutex};

use mayi_inbox::simulation::{self, Database};
use regex::Regex;
use serde_json::Value;

use super::{Host, Inbox, Process, Scripted, Setup, log, until_true};

/// All of it ends when this is dropped, which fails the test if any task panicked.
pub(crate) struct World {
    pub(crate) inbox: Inbox,
    database: Database,
    servers: Arc<Mutex<Vec<Scripted>>>,
    processes: Mutex<Vec<Arc<Process>>>,
}

impl World {
    /// Needs a runtime whose clock is paused.
    pub(crate) fn new() -> Self {
        log::start();
        simulation::start_clock();
        let database = Database::new().unwrap();
        let inbox = Inbox::new(database.link());
        Self { inbox, database, servers: Arc::default(), processes: Mutex::default() }
    }

    /// A new server's program. `server.rs` describes `config`.
    pub(crate) fn scripted(&self, config: Value) -> Scripted {
        let mut servers = self.servers.lock().unwrap();
        let server = Scripted::new(format!("server-{}", servers.len()), config);
        servers.push(server.clone());
        server
    }

    /// Starts mayi, for a host that has said nothing yet. The error is what the command would print.
    pub(crate) fn start(&self, setup: &Setup) -> Result<Host, String> {
        let (process, pipes) = Process::start(setup, self.database.link(), self.servers.clone())?;
        let process = Arc::new(process);
        self.processes.lock().unwrap().push(process.clone());
        Ok(Host::new(process, pipes, setup))
    }

    /// Starts mayi, and makes the opening request of the host's era.
    pub(crate) async fn connect(&self, setup: &Setup) -> Host {
        let host = self.start(setup).unwrap();
        let response = host.open().await;
        assert!(response["result"].is_object(), "the opening request failed: {response}");
        host
    }

    /// What its processes would have written to stderr.
    pub(crate) fn stderr(&self) -> String {
        log::text()
    }

    /// Waits until stderr matches.
    pub(crate) async fn warned(&self, pattern: &str) {
        let regex = Regex::new(pattern).unwrap();
        until_true(&format!("/{pattern}/ on stderr"), || regex.is_match(&self.stderr())).await;
    }
}

impl Drop for World {
    fn drop(&mut self) {
        for process in self.processes.lock().unwrap().iter() {
            process.crash();
        }
        if std::thread::panicking() {
            eprintln!("stderr:\n{}", log::text());
        } else {
            assert_eq!(log::panics(), 0, "a task panicked");
        }
    }
}

/// The usual start of a test: a new world, and a host that reaches the scripted server through mayi.
///
/// The world ends when it is dropped, so take it apart by reference: `let Rig { host, .. } = &rig(setup).await;`.
pub(crate) struct Rig {
    pub(crate) world: World,
    pub(crate) inbox: Inbox,
    pub(crate) server: Scripted,
    pub(crate) host: Host,
    /// For `world.connect`, to start one more mayi and host like the first.
    pub(crate) setup: Setup,
}

pub(crate) async fn rig(setup: Setup) -> Rig {
    let world = World::new();
    let server = world.scripted(setup.server_config.clone());
    let setup = setup.server(&server);
    let host = world.connect(&setup).await;
    Rig { inbox: world.inbox.clone(), world, server, host, setup }
}
