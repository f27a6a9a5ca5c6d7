//! Following the config's file as it is edited.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::watch;

use super::Config;
use crate::config::files::{self, Changes, Node, Problem};

type Reader = fn(&Node) -> Result<Config, Problem>;

/// The last good config.
#[derive(Clone, Debug)]
pub(crate) struct LiveConfig(watch::Receiver<Arc<Config>>);

impl Default for LiveConfig {
    fn default() -> Self {
        Self(watch::channel(Arc::default()).1)
    }
}

impl LiveConfig {
    /// Reads a file, and follows its changes on the current runtime.
    pub(crate) fn load(path: &Path, read: Reader) -> Result<Self, Problem> {
        let changes = Changes::of(path);
        let text = files::text(path)?;
        let (sender, live) = Self::channel(read(&files::parse(path, &text)?)?);
        tokio::spawn(follow(path.into(), read, text, changes, sender));
        Ok(live)
    }

    /// Reads a file once, for a process that ends in a moment.
    pub(crate) fn read(path: &Path, read: Reader) -> Result<Self, Problem> {
        Ok(Self::channel(read(&files::load(path)?)?).1)
    }

    /// Starts as `first`, and becomes whatever is sent.
    pub(crate) fn channel(first: Config) -> (watch::Sender<Arc<Config>>, Self) {
        let (sender, receiver) = watch::channel(Arc::new(first));
        (sender, Self(receiver))
    }

    pub(crate) fn current(&self) -> Arc<Config> {
        self.0.borrow().clone()
    }

    /// Whether there is a file, whose edits may bring anything.
    pub(crate) fn can_change(&self) -> bool {
        self.0.has_changed().is_ok()
    }

    /// Waits for the next good config. Returns `false` if none can come.
    pub(crate) async fn changed(&mut self) -> bool {
        self.0.changed().await.is_ok()
    }
}

async fn follow(
    path: PathBuf,
    read: Reader,
    text: String,
    mut changes: Changes,
    live: watch::Sender<Arc<Config>>,
) {
    let (first, mut seen) = (live.borrow().clone(), Ok(text));
    loop {
        tokio::select! {
            () = changes.next() => {}
            () = live.closed() => return,
        }
        let text = files::text(&path);
        if text == seen {
            continue;
        }
        seen = text.clone();
        match text.and_then(|text| reread(&path, read, &text)) {
            Ok(config) => {
                if config.settings != first.settings {
                    tracing::warn!("{}: the new `settings` take effect at the next start", path.display());
                }
                if config.sign_in != first.sign_in {
                    tracing::warn!("{}: the new `sign_in` takes effect at the next start", path.display());
                }
                if config.listen != first.listen {
                    tracing::warn!("{}: the new `listen` takes effect at the next start", path.display());
                }
                live.send_replace(Arc::new(config));
                tracing::info!("reloaded {}", path.display());
            }
            Err(problem) => tracing::error!("{problem}; the last good config stays in use"),
        }
    }
}

fn reread(path: &Path, read: Reader, text: &str) -> Result<Config, Problem> {
    // A save that stalls leaves an empty file, which would be a valid config that denies nothing.
    if text.trim().is_empty() {
        return Err(Problem::in_file(path, "it is empty"));
    }
    read(&files::parse(path, text)?)
}
