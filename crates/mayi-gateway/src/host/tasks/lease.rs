//! How other processes know that the one which runs a task still lives. All its tasks share one lease.

use std::sync::{Arc, Weak};
use std::time::Duration;

use mayi_core::random_id;
use mayi_inbox::{Error, Store};
use tokio::sync::Mutex;
use tokio::time::sleep;

const SHELF: &str = "lease";
const RENEW_EVERY: Duration = Duration::from_secs(1);
const LIFETIME: Duration = Duration::from_secs(6);
/// After an outage of the store every lease has lapsed, and the living need this long to renew theirs.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct Leases(Mutex<Weak<String>>);

/// One run's hold on its task. It is renewed until it is dropped.
pub(super) struct Lease {
    /// The process's lease, a dot, and what tells this run from the others.
    pub(super) name: String,
    _shared: Arc<String>,
}

impl Lease {
    fn under(shared: Arc<String>) -> Self {
        Self { name: format!("{shared}.{}", random_id::<8>()), _shared: shared }
    }
}

impl Leases {
    pub(super) async fn take(&self, store: &Store) -> Result<Lease, Error> {
        let mut current = self.0.lock().await;
        if let Some(lease) = current.upgrade() {
            return Ok(Lease::under(lease));
        }
        let lease = Arc::new(random_id::<16>());
        store.shelf(SHELF).put(&lease, "", LIFETIME).await?;
        *current = Arc::downgrade(&lease);
        tokio::spawn(renew(store.clone(), current.clone()));
        Ok(Lease::under(lease))
    }
}

async fn renew(store: Store, lease: Weak<String>) {
    loop {
        sleep(RENEW_EVERY).await;
        let Some(id) = lease.upgrade().map(|lease| lease.to_string()) else { return };
        if let Err(error) = store.shelf(SHELF).put(&id, "", LIFETIME).await {
            tracing::debug!("could not renew the lease on running tasks: {error}");
        }
    }
}

pub(super) async fn has_lapsed(store: &Store, name: &str) -> Result<bool, Error> {
    let lease = name.split_once('.').unwrap_or_default().0;
    if store.shelf(SHELF).get(lease).await?.is_some() {
        return Ok(false);
    }
    sleep(GRACE).await;
    Ok(store.shelf(SHELF).get(lease).await?.is_none())
}
