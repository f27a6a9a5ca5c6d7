//! The record of states that were used. Encryption alone does not stop a replay.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use futures_util::future::BoxFuture;

use crate::lock;

/// Why a [`Ledger`] could not tell. The request then fails, and its handler does not go on.
pub type LedgerError = Box<dyn std::error::Error + Send + Sync>;

/// Makes each `requestState` single-use.
///
/// A state is spent before its handler runs again. So each round runs at most once among all the
/// processes that share the ledger, and a round that is cut off by a crash is lost, not repeated.
/// A ledger that forgets a ticket early lets that one round be replayed until its state expires.
pub trait Ledger: Send + Sync + 'static {
    /// Returns `true` for exactly one caller of each ticket, also when callers race.
    /// The ticket may be forgotten once `expires` has passed.
    fn spend(
        &self,
        ticket: &str,
        expires: SystemTime,
    ) -> impl Future<Output = Result<bool, LedgerError>> + Send;
}

/// The default [`Ledger`]. It covers one process, for as long as that lives. Clones share their record.
///
/// With a random key that is enough, since no other process can open the state. With a shared key, each
/// replica and each restart would take the same state once more.
#[derive(Clone, Debug, Default)]
pub struct MemoryLedger(Arc<Mutex<Spent>>);

#[derive(Debug, Default)]
struct Spent {
    tickets: HashSet<Arc<str>>,
    by_expiry: BTreeSet<(SystemTime, Arc<str>)>,
}

impl Ledger for MemoryLedger {
    async fn spend(&self, ticket: &str, expires: SystemTime) -> Result<bool, LedgerError> {
        let (mut spent, now) = (lock(&self.0), SystemTime::now());
        while spent.by_expiry.first().is_some_and(|(expires, _)| *expires < now) {
            spent.by_expiry.pop_first().map(|(_, ticket)| spent.tickets.remove(&ticket));
        }
        let ticket = Arc::<str>::from(ticket);
        // One that expired just now may have been forgotten above.
        Ok(expires >= now
            && spent.tickets.insert(ticket.clone())
            && spent.by_expiry.insert((expires, ticket)))
    }
}

/// Covers every process that shares the store, across restarts.
#[cfg(feature = "inbox")]
impl Ledger for mayi_inbox::Store {
    async fn spend(&self, ticket: &str, expires: SystemTime) -> Result<bool, LedgerError> {
        Ok(Self::spend(self, ticket, expires).await?)
    }
}

pub(super) trait AnyLedger: Send + Sync {
    fn spend_boxed<'a>(
        &'a self,
        ticket: &'a str,
        expires: SystemTime,
    ) -> BoxFuture<'a, Result<bool, LedgerError>>;
}

impl<L: Ledger> AnyLedger for L {
    fn spend_boxed<'a>(
        &'a self,
        ticket: &'a str,
        expires: SystemTime,
    ) -> BoxFuture<'a, Result<bool, LedgerError>> {
        Box::pin(self.spend(ticket, expires))
    }
}
