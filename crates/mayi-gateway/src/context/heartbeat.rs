//! Renewing a claim in the store for as long as this process holds it.

use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// Paces the renewals: `while heartbeat.beat().await { renew }`.
///
/// It stops only between renewals. A write that was dropped halfway would leave the next one unsure of what
/// it replaces.
pub(crate) struct Heartbeat {
    every: Duration,
    until: CancellationToken,
}

impl Heartbeat {
    pub(crate) fn new(every: Duration, until: CancellationToken) -> Self {
        Self { every, until }
    }

    /// Waits until the next renewal is due. Returns `false` once the claim is no longer wanted.
    pub(crate) async fn beat(&self) -> bool {
        self.until.run_until_cancelled(sleep(self.every)).await.is_some()
    }
}
