//! Taking turns: a lock for each key, which is there only while somebody holds it or waits for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use mayi_core::Digest;
use tokio::sync::{OwnedMutexGuard, watch};

use crate::sync::lock;

#[derive(Debug, Default)]
pub(crate) struct Turns(Mutex<HashMap<Digest, Weak<Queue>>>);

#[derive(Debug, Default)]
struct Queue {
    lock: Arc<tokio::sync::Mutex<()>>,
    /// How many of those who wait are in a hurry.
    urgent: watch::Sender<usize>,
}

/// It lasts until it is dropped.
pub(crate) struct Turn {
    queue: Arc<Queue>,
    _held: OwnedMutexGuard<()>,
}

/// Counts as urgent in its queue for as long as it lives.
struct Hurry<'a>(&'a Queue);

impl Turns {
    /// Whether somebody has this turn, or waits for it.
    pub(crate) fn is_taken(&self, key: &Digest) -> bool {
        lock(&self.0).get(key).is_some_and(|queue| queue.strong_count() > 0)
    }

    /// Waits behind those who came earlier. They can see whether this one `is_urgent`.
    pub(crate) async fn take(&self, key: Digest, is_urgent: bool) -> Turn {
        let queue = {
            let mut queues = lock(&self.0);
            queues.retain(|_, queue| queue.strong_count() > 0);
            let queue = queues.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            queues.insert(key, Arc::downgrade(&queue));
            queue
        };
        let hurry = is_urgent.then(|| Hurry::new(&queue));
        let held = queue.lock.clone().lock_owned().await;
        drop(hurry);
        Turn { queue, _held: held }
    }
}

impl Turn {
    /// Completes while somebody urgent waits for this turn to end.
    pub(crate) async fn until_wanted(&self) {
        // The sender lives as long as `self`.
        let _ = self.queue.urgent.subscribe().wait_for(|urgent| *urgent > 0).await;
    }
}

impl<'a> Hurry<'a> {
    fn new(queue: &'a Queue) -> Self {
        queue.urgent.send_modify(|urgent| *urgent += 1);
        Self(queue)
    }
}

impl Drop for Hurry<'_> {
    fn drop(&mut self) {
        self.0.urgent.send_modify(|urgent| *urgent -= 1);
    }
}
