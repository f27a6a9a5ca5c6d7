//! What one process remembers across its connections. Each entry goes by itself.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Mutex;
use std::time::Duration;

use tokio::time::Instant;

use crate::sync::lock;

/// Values that are forgotten after a time.
#[derive(Debug)]
pub(crate) struct Expiring<K, V>(Mutex<HashMap<K, (V, Instant)>>);

impl<K, V> Default for Expiring<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Expiring<K, V> {
    pub(crate) fn get(&self, key: &K) -> Option<V> {
        let entries = lock(&self.0);
        let (value, until) = entries.get(key)?;
        (*until > Instant::now()).then(|| value.clone())
    }

    /// Returns whether the key had a value.
    pub(crate) fn insert(&self, key: K, value: V, lifetime: Duration) -> bool {
        let now = Instant::now();
        let mut entries = lock(&self.0);
        // Only before the table would grow, so that an insert does not cost as much as all the entries.
        if entries.len() == entries.capacity() {
            entries.retain(|_, (_, until)| *until > now);
            let left = entries.len();
            entries.shrink_to(2 * left);
            entries.reserve(left);
        }
        entries.insert(key, (value, now + lifetime)).is_some_and(|(_, until)| until > now)
    }

    pub(crate) fn remove(&self, key: &K) {
        lock(&self.0).remove(key);
    }
}
