//! What an operator sets in a file.

use std::sync::Arc;

use tokio::sync::watch;

use crate::Server;

#[derive(Debug, Default)]
pub(crate) struct Config {
    pub(crate) servers: Vec<Named>,
}

/// One of the servers behind `mayi serve`.
#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub(crate) name: String,
    /// What its tools' and prompts' names start with.
    pub(crate) prefix: String,
    pub(crate) server: Server,
}

/// The last good config.
#[derive(Clone, Debug)]
pub(crate) struct Live(watch::Receiver<Arc<Config>>);

impl Default for Live {
    fn default() -> Self {
        Self(watch::channel(Arc::default()).1)
    }
}

impl Live {
    pub(crate) fn current(&self) -> Arc<Config> {
        self.0.borrow().clone()
    }

    /// Waits for the next good config. Returns `false` if none can come.
    pub(crate) async fn changed(&mut self) -> bool {
        self.0.changed().await.is_ok()
    }
}
