//! How other processes know that the one which runs a task still lives. All its tasks share one lease.

use std::sync::{Arc, Weak};
use std::time::Duration;

use mayi_core::random_id;
use mayi_inbox::{Error, Store};
use tokio::sync::Mutex;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Heartbeat;

const SHELF: &str = "lease";
const RENEW_EVERY: Duration = Duration::from_secs(1);
const LIFETIME: Duration = Duration::from_secs(6);
/// After an outage of the store every lease has lapsed, and the living need this long to renew theirs.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct Leases(Mutex<Weak<Shared>>);

/// The process's lease. It is renewed until its last holder drops it.
#[derive(Debug)]
struct Shared {
    id: String,
    _renewing: DropGuard,
}

/// One run's hold on its task. It is renewed until it is dropped.
pub(crate) struct Lease {
    /// The process's lease, a dot, and what tells this run from the others.
    pub(crate) name: String,
    _shared: Arc<Shared>,
}

impl Lease {
    fn under(shared: Arc<Shared>) -> Self {
        Self { name: format!("{}.{}", shared.id, random_id::<8>()), _shared: shared }
    }
}

impl Leases {
    pub(crate) async fn take(&self, store: &Store) -> Result<Lease, Error> {
        let mut current = self.0.lock().await;
        if let Some(lease) = current.upgrade() {
            return Ok(Lease::under(lease));
        }
        let id = random_id::<16>();
        store.shelf(SHELF).put(&id, "", LIFETIME).await?;
        let dropped = CancellationToken::new();
        tokio::spawn(renew(store.clone(), id.clone(), Heartbeat::new(RENEW_EVERY, dropped.clone())));
        let lease = Arc::new(Shared { id, _renewing: dropped.drop_guard() });
        *current = Arc::downgrade(&lease);
        Ok(Lease::under(lease))
    }
}

async fn renew(store: Store, id: String, heartbeat: Heartbeat) {
    while heartbeat.beat().await {
        if let Err(error) = store.shelf(SHELF).put(&id, "", LIFETIME).await {
            tracing::debug!("could not renew the lease on running tasks: {error}");
        }
    }
}

pub(crate) async fn has_lapsed(store: &Store, name: &str) -> Result<bool, Error> {
    let lease = name.split_once('.').unwrap_or_default().0;
    if store.shelf(SHELF).get(lease).await?.is_some() {
        return Ok(false);
    }
    sleep(GRACE).await;
    Ok(store.shelf(SHELF).get(lease).await?.is_none())
}
