//! A copy of something that lives elsewhere. However many ask, its source is read only so often.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout};

use crate::sync::lock;

const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Fresh<T> {
    what: &'static str,
    /// The least time between two readings.
    spacing: Duration,
    copy: Mutex<Option<Arc<T>>>,
    /// When the last reading began, and whether it worked.
    last: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

impl<T> Fresh<T> {
    pub(super) fn new(what: &'static str, spacing: Duration) -> Self {
        Self { what, spacing, copy: Mutex::default(), last: tokio::sync::Mutex::default() }
    }

    /// The last good copy, however old.
    pub(super) fn get(&self) -> Option<Arc<T>> {
        lock(&self.copy).clone()
    }

    /// Waits for a reading that began after this call did, and says whether it worked.
    pub(super) async fn refresh(&self, read: impl Future<Output = Result<T, String>>) -> bool {
        let (since, mut last) = (Instant::now(), self.last.lock().await);
        match *last {
            Some((began, worked)) if began > since => return worked,
            Some((began, _)) => sleep_until(began + self.spacing).await,
            None => {}
        }
        // Noted first, so that one who hangs up meanwhile buys no extra reading.
        let (began, had_worked) = (Instant::now(), last.is_none_or(|(_, worked)| worked));
        let noted = last.insert((began, false));
        match timeout(PATIENCE, read).await.unwrap_or_else(|_| Err("it took too long".into())) {
            Ok(copy) => (*lock(&self.copy), noted.1) = (Some(Arc::new(copy)), true),
            Err(why) if had_worked => tracing::warn!("cannot read {}: {why}", self.what),
            Err(_) => {}
        }
        noted.1
    }
}
