//! A store and a time of day for the gateway's simulator. None of this is part of the API.

use std::cell::Cell;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use tokio::time::Instant;

use super::Store;
use super::connect::Place;
pub use super::db::simulated::{Conditions, Database, Link, Usage};

/// Every history starts on the first day of 2026.
const START: Duration = Duration::from_secs(1_767_225_600);

thread_local! {
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// From now on, this thread's time of day follows the clock of the current runtime.
pub fn start_clock() {
    STARTED.set(Some(Instant::now()));
}

/// The time of day, as stores on this thread see it.
pub fn now() -> SystemTime {
    super::clock::system_time()
}

/// `None` on a thread that lives in the real world.
pub(super) fn time() -> Option<SystemTime> {
    Some(UNIX_EPOCH + START + STARTED.get()?.elapsed())
}

/// One process's store.
pub fn store(link: &Link) -> Store {
    Store::at(Place::Simulated(link.clone()), None)
}
