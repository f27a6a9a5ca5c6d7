//! SQLite tells no other process of a commit. So whoever commits writes to a file, which the others watch.

use std::convert::Infallible;
use std::io::Write as _;
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;

use crate::Home;

const FILE: &str = "inbox.changed";
/// Where the system has no watch left to give.
const POLL: Duration = Duration::from_millis(100);

/// If this fails, the others find the commit at their next look.
pub(super) fn ring(home: &Home) {
    if let Ok(mut file) = home.file(FILE) {
        let _ = file.write_all(b"\n");
    }
}

pub(super) async fn listen(home: &Home, changed: &Notify) -> Infallible {
    let rung = Arc::new(Notify::new());
    let watcher = watch(home, rung.clone());
    loop {
        changed.notify_one();
        match watcher {
            Some(_) => rung.notified().await,
            None => tokio::time::sleep(POLL).await,
        }
    }
}

fn watch(home: &Home, rung: Arc<Notify>) -> Option<RecommendedWatcher> {
    home.file(FILE).ok()?;
    let on_event = move |event: notify::Result<Event>| {
        if !event.is_ok_and(|event| event.kind.is_access()) {
            rung.notify_one();
        }
    };
    let mut watcher = notify::recommended_watcher(on_event).ok()?;
    watcher.watch(&home.path().join(FILE), RecursiveMode::NonRecursive).ok()?;
    Some(watcher)
}
