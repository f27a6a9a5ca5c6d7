//! Waking those who wait, whichever process made the change.
//!
//! Every change writes an audit record, so the audit's tail is the change feed. One task follows it,
//! and only while somebody watches.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

use super::audit::Change;
use super::{Store, clock};
use crate::Error;

/// Commits are announced, so this only finds one whose process died at that moment, or whose connection did.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// After a failure, or when what is overdue could not be ended.
const RETRY: Duration = Duration::from_millis(500);
/// How long those who wait are left undisturbed by a database that is away, as for a restart.
const OUTAGE: Duration = Duration::from_secs(30);

/// By question id; `None` for those who watch them all.
type Signals = HashMap<Option<String>, Arc<Signal>>;

/// Wakes its watchers in the order in which they began to wait. tokio's `watch` wakes them in a random order,
/// which would keep the simulator's histories from replaying.
#[derive(Debug, Default)]
struct Signal {
    /// Its place among the signals that were made.
    number: u64,
    changes: AtomicU64,
    changed: Notify,
}

impl Signal {
    fn fire(&self) {
        self.changes.fetch_add(1, Ordering::SeqCst);
        self.changed.notify_waiters();
    }
}

#[derive(Default)]
pub(super) struct Watchers {
    /// `None` while no task follows the feed.
    signals: Mutex<Option<Signals>>,
    made: AtomicU64,
    changed: Notify,
}

impl Watchers {
    pub(super) fn poke(&self) {
        self.changed.notify_one();
    }

    fn add(&self, signals: &mut Signals, id: Option<&str>) -> Watch {
        let signal = signals.entry(id.map(String::from)).or_insert_with(|| {
            Arc::new(Signal { number: self.made.fetch_add(1, Ordering::Relaxed), ..Signal::default() })
        });
        Watch { signal: signal.clone(), seen: signal.changes.load(Ordering::SeqCst) }
    }

    fn lock(&self) -> MutexGuard<'_, Option<Signals>> {
        self.signals.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tells when a question may have changed. Make it before reading, and no change is missed.
#[derive(Debug)]
pub struct Watch {
    signal: Arc<Signal>,
    seen: u64,
}

impl Watch {
    /// Waits for a change since the last call, an expiry included.
    pub async fn changed(&mut self) {
        loop {
            let fired = self.signal.changed.notified();
            let changes = self.signal.changes.load(Ordering::SeqCst);
            if changes != self.seen {
                self.seen = changes;
                return;
            }
            fired.await;
        }
    }
}

impl Store {
    /// Watches one question, or all of them.
    pub async fn watch(&self, id: Option<&str>) -> Result<Watch, Error> {
        let watchers = &self.0.watchers;
        if let Some(signals) = watchers.lock().as_mut() {
            return Ok(watchers.add(signals, id));
        }
        let seen = self.head().await?.seq;
        let mut signals = watchers.lock();
        let signals = signals.get_or_insert_with(|| {
            tokio::spawn(self.clone().follow(seen));
            Signals::new()
        });
        Ok(watchers.add(signals, id))
    }

    async fn follow(self, seen: i64) {
        // It is open, since `seen` was read from it.
        let Ok(db) = self.db().await else { return };
        tokio::select! {
            biased;
            never = db.engine().listen(&self.0.watchers.changed) => match never {},
            () = self.read_feed(seen) => {}
        }
    }

    /// The changes after `seen`, and how long it is until the next look.
    async fn look(&self, seen: i64) -> Result<(Vec<Change>, Duration), Error> {
        let pause = match self.sweep().await?.map(|next| u64::try_from(next - clock::now())) {
            Some(Ok(millis)) => Duration::from_millis(millis + 1).min(LONGEST_PAUSE),
            Some(Err(_)) => RETRY,
            None => LONGEST_PAUSE,
        };
        Ok((self.changes(seen).await?, pause))
    }

    async fn read_feed(&self, mut seen: i64) {
        let (watchers, mut last_read, mut pause) = (&self.0.watchers, Instant::now(), Duration::ZERO);
        loop {
            let _ = tokio::time::timeout(pause, watchers.changed.notified()).await;
            let looked = self.look(seen).await;
            pause = looked.as_ref().map_or(RETRY, |(_, pause)| *pause);
            let mut guard = watchers.lock();
            let Some(signals) = guard.as_mut() else { return };
            signals.retain(|_, signal| Arc::strong_count(signal) > 1);
            if signals.is_empty() {
                *guard = None;
                return;
            }
            match looked {
                Ok((records, _)) => {
                    last_read = Instant::now();
                    if i64::try_from(records.len()) == Ok(super::audit::PAGE) {
                        watchers.poke();
                    }
                    for record in records {
                        seen = record.seq;
                        for id in [Some(record.question), None] {
                            if let Some(signal) = signals.get(&id) {
                                signal.fire();
                            }
                        }
                    }
                }
                Err(Error::Unavailable(_)) if last_read.elapsed() < OUTAGE => {}
                // Each watcher then reads for itself, and meets the error if it lasts.
                Err(_) => {
                    let mut all: Vec<_> = signals.values().collect();
                    all.sort_by_key(|signal| signal.number);
                    for signal in all {
                        signal.fire();
                    }
                }
            }
        }
    }
}
