//! Learning that a file or a folder changed, from the system: nothing runs while nothing changes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

/// A save is often several writes, so a file is read once it has been quiet for this long.
const QUIET: Duration = Duration::from_millis(100);
const MOST_PAUSES: usize = 20;
/// Where the system cannot watch, such as at its limit of watches.
const POLL: Duration = Duration::from_secs(2);

/// The changes to a file, or to the files in a folder. Make it before the first reading, to miss none.
pub(crate) struct Changes {
    path: PathBuf,
    touched: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
}

impl Changes {
    pub(crate) fn of(path: &Path) -> Self {
        let mut changes = Self { path: path.into(), touched: Arc::default(), watcher: None };
        changes.watcher = changes
            .watch()
            .inspect_err(|error| {
                tracing::debug!("cannot watch {}, so it is polled: {error}", path.display());
            })
            .ok();
        changes
    }

    /// Completes when something may have changed. Compare what you read with what you had.
    pub(crate) async fn next(&mut self) {
        match self.watcher {
            Some(_) => self.touched.notified().await,
            None => sleep(POLL).await,
        }
        for _ in 0..MOST_PAUSES {
            if timeout(QUIET, self.touched.notified()).await.is_err() {
                break;
            }
        }
        // A link may lead elsewhere now, and a folder may be a new one.
        self.watcher = self.watch().ok();
    }

    /// Editors replace a file by renaming another, so it is the folders that are watched.
    fn watch(&self) -> notify::Result<RecommendedWatcher> {
        let (given, real) = (std::path::absolute(&self.path)?, self.path.canonicalize()?);
        // A link can change by way of any other name beside it, as in a Kubernetes volume.
        let any_name = real.is_dir() || given.is_symlink();
        let (name, touched) = (real.file_name().map(ToOwned::to_owned), Arc::clone(&self.touched));
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let matters = event.map_or(true, |event| {
                let is_named = any_name || event.paths.iter().any(|path| path.file_name() == name.as_deref());
                event.need_rescan() || (is_named && !event.kind.is_access())
            });
            if matters {
                touched.notify_one();
            }
        })?;
        let folder = if real.is_dir() { Some(&*real) } else { real.parent() };
        for folder in folder.into_iter().chain(given.parent().filter(|_| given.is_symlink())) {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}
