//! Waiting, in simulated time.

use std::time::Duration;

use tokio::time::{Instant, sleep};

/// Reaching it means a hang. It is less than a dialog's default time, so that no wait ends by that timeout.
const PATIENCE: Duration = Duration::from_secs(120);

/// Lets this many seconds pass.
pub(crate) async fn pass(seconds: f64) {
    sleep(Duration::from_secs_f64(seconds)).await;
}

/// Lets everything happen that needs no time.
pub(crate) async fn settle() {
    sleep(Duration::from_millis(1)).await;
}

/// Looks again and again until `check` finds something, and returns that.
pub(crate) async fn until<T>(what: &str, mut check: impl AsyncFnMut() -> Option<T>) -> T {
    let mut polling = Polling::new(what);
    loop {
        if let Some(found) = check().await {
            return found;
        }
        polling.pause().await;
    }
}

/// Like [`until`], for a condition that can be checked at once.
pub(crate) async fn until_true(what: &str, mut check: impl FnMut() -> bool) {
    let mut polling = Polling::new(what);
    while !check() {
        polling.pause().await;
    }
}

struct Polling<'a> {
    what: &'a str,
    started: Instant,
    pause: Duration,
}

impl<'a> Polling<'a> {
    fn new(what: &'a str) -> Self {
        Self { what, started: Instant::now(), pause: Duration::from_millis(1) }
    }

    async fn pause(&mut self) {
        assert!(self.started.elapsed() < PATIENCE, "gave up waiting for {}", self.what);
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(Duration::from_millis(100));
    }
}
