//! Waking those who wait, whichever process made the change.
//!
//! Every change writes an audit record, so the audit's tail is the change feed. One task follows it,
//! and only while somebody watches.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};

use super::Store;
use crate::Error;

const POLL: Duration = Duration::from_millis(100);
/// Where commits are announced, a poll only finds expiries and what a lost connection missed.
#[cfg(feature = "postgres")]
const FALLBACK_POLL: Duration = Duration::from_secs(1);
/// How long those who wait are left undisturbed by a database that is away, as for a restart.
const OUTAGE: Duration = Duration::from_secs(30);

/// By question id; `None` for those who watch them all.
type Senders = HashMap<Option<String>, watch::Sender<()>>;

#[derive(Default)]
pub(super) struct Watchers {
    /// `None` while no task follows the feed.
    senders: Mutex<Option<Senders>>,
    changed: Notify,
}

impl Watchers {
    pub(super) fn poke(&self) {
        self.changed.notify_one();
    }

    fn lock(&self) -> MutexGuard<'_, Option<Senders>> {
        self.senders.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tells when a question may have changed. Make it before reading, and no change is missed.
#[derive(Debug)]
pub struct Watch(watch::Receiver<()>);

impl Watch {
    /// Waits for a change since the last call, an expiry included.
    pub async fn changed(&mut self) {
        // The sender is dropped only after its last receiver.
        let _ = self.0.changed().await;
    }
}

impl Store {
    /// Watches one question, or all of them.
    pub async fn watch(&self, id: Option<&str>) -> Result<Watch, Error> {
        let seen = self.head().await?.seq;
        let mut senders = self.0.watchers.lock();
        let senders = senders.get_or_insert_with(|| {
            tokio::spawn(self.clone().follow(seen));
            Senders::new()
        });
        Ok(Watch(senders.entry(id.map(String::from)).or_insert_with(|| watch::Sender::new(())).subscribe()))
    }

    async fn follow(self, seen: i64) {
        #[cfg(feature = "postgres")]
        if let super::Place::Postgres(_, postgres) = &self.0.place {
            return tokio::select! {
                () = self.read_feed(seen, FALLBACK_POLL) => {}
                never = postgres.listen(&self.0.watchers.changed) => match never {},
            };
        }
        self.read_feed(seen, POLL).await;
    }

    async fn read_feed(&self, mut seen: i64, poll: Duration) {
        let (watchers, mut last_read) = (&self.0.watchers, Instant::now());
        loop {
            let _ = tokio::time::timeout(poll, watchers.changed.notified()).await;
            let records = self.audit(seen).await;
            let mut guard = watchers.lock();
            let Some(senders) = guard.as_mut() else { return };
            senders.retain(|_, sender| !sender.is_closed());
            if senders.is_empty() {
                *guard = None;
                return;
            }
            let wake = |sender: &watch::Sender<()>| sender.send_replace(());
            match records {
                Ok(records) => {
                    last_read = Instant::now();
                    if i64::try_from(records.len()) == Ok(super::audit::PAGE) {
                        watchers.poke();
                    }
                    for record in records {
                        seen = record.seq;
                        [Some(record.question), None].iter().filter_map(|id| senders.get(id)).for_each(wake);
                    }
                }
                Err(Error::Unavailable(_)) if last_read.elapsed() < OUTAGE => {}
                // Each watcher then reads for itself, and meets the error if it lasts.
                Err(_) => senders.values().for_each(wake),
            }
        }
    }
}
