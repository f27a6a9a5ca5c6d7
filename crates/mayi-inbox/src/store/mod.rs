//! The store. Each change and its audit record share one transaction.

mod activity;
mod api_keys;
mod audit;
mod backup;
mod budgets;
mod buttons;
mod chain;
mod clock;
mod connect;
mod content;
#[cfg(test)]
mod content_tests;
mod credentials;
mod db;
mod decide;
mod definitions;
mod entry;
#[cfg(test)]
mod grant_tests;
mod grants;
mod history;
mod keys;
mod listing;
mod outbox;
#[cfg(test)]
mod outbox_tests;
mod prune;
mod questions;
mod review;
#[cfg(test)]
mod review_tests;
mod rider;
mod shelf;
#[cfg(test)]
mod shelf_tests;
#[cfg(feature = "simulation")]
pub mod simulation;
mod spent;
mod status;
mod team;
#[cfg(test)]
mod test_site;
#[cfg(test)]
mod tests;
#[cfg(feature = "postgres")]
mod transfer;
#[cfg(test)]
mod upkeep_tests;
mod verify;
mod vetting;
mod waiting;
mod watch;
#[cfg(test)]
mod writer_tests;

use std::fmt;
use std::sync::Arc;

use mayi_core::seal::Keyring;
use tokio::sync::OnceCell;

pub(crate) use self::activity::{Activity, CallPath, CallRow};
pub use self::activity::{Cause, EndedCall};
pub use self::api_keys::ApiKey;
pub use self::audit::{Event, Head, Record};
pub use self::budgets::Spending;
use self::connect::{Opened, Place};
pub(crate) use self::credentials::Credential;
#[cfg(feature = "postgres")]
pub use self::db::postgres::DatabaseUrl;
use self::db::{Db, Tx};
pub use self::decide::{Approved, Collected};
pub use self::definitions::{Definition, Lister};
pub use self::entry::{Channel, Decider, Entry, NewQuestion, Settlement};
pub use self::grants::Grant;
pub(crate) use self::history::{Filter, Summary, what_matches};
pub(crate) use self::listing::Length;
pub use self::outbox::{Lease, Recipient, Turn};
pub use self::prune::Pruned;
pub use self::shelf::{Item, Shelf};
pub use self::status::{State, Status};
pub(crate) use self::team::Reader;
pub use self::team::{Account, Approvers, Credentials, Person, Revoked, Vote};
pub use self::vetting::{Objection, Vetter};
pub(crate) use self::waiting::{Brief, Pulse};
pub use self::watch::Watch;
use crate::{Error, Home};

/// The questions and their audit trail. Clones are cheap, and any number of processes can share one.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    place: Place,
    given_keys: Option<Keyring>,
    opened: OnceCell<Opened>,
    watchers: watch::Watchers,
    waiting: waiting::Waiting,
    announcements: crate::page::Announcements,
    vetter: std::sync::RwLock<Option<Vetter>>,
    /// Fires when this process has asked a question that somebody is to be told of.
    queued: tokio::sync::watch::Sender<()>,
}

impl Store {
    /// The store in `home`. It is opened on first use, and a failure to open is tried again on the next.
    pub fn new(home: Home) -> Self {
        Self::at(Place::Folder(home), None)
    }

    /// A store that touches no file, and goes with its last clone.
    pub fn in_memory() -> Self {
        Self::at(Place::Memory, None)
    }

    /// The store in a PostgreSQL database, opened on first use. `home` is this machine's data folder.
    #[cfg(feature = "postgres")]
    pub fn postgres(home: Home, url: DatabaseUrl) -> Self {
        Self::at(Place::Postgres(home, db::postgres::Postgres::new(url)), None)
    }

    /// Seals with `keys`, and not with the data folder's key, which still opens what it sealed.
    ///
    /// It gives a new handle, so call it before the store is used.
    #[must_use]
    pub fn with_keys(self, keys: Keyring) -> Self {
        Self::at(self.0.place.clone(), Some(keys))
    }

    fn at(place: Place, given_keys: Option<Keyring>) -> Self {
        Self(Arc::new(Shared {
            place,
            given_keys,
            opened: OnceCell::new(),
            watchers: watch::Watchers::default(),
            waiting: waiting::Waiting::default(),
            announcements: crate::page::Announcements::default(),
            vetter: std::sync::RwLock::default(),
            queued: tokio::sync::watch::Sender::new(()),
        }))
    }

    /// Its data folder, unless it is in memory.
    pub fn home(&self) -> Option<&Home> {
        self.0.place.home()
    }

    /// Whether other machines may share it.
    pub fn is_networked(&self) -> bool {
        match self.0.place {
            Place::Memory | Place::Folder(_) => false,
            #[cfg(feature = "postgres")]
            Place::Postgres(..) => true,
            #[cfg(feature = "simulation")]
            Place::Simulated(_) => false,
        }
    }

    /// The keys that it seals and opens with.
    pub async fn key(&self) -> Result<&Keyring, Error> {
        Ok(&self.opened().await?.keys.all)
    }

    /// Checks that the store opens and can be read, with one small query.
    pub async fn ping(&self) -> Result<(), Error> {
        self.head().await.map(drop)
    }

    pub(crate) fn announcements(&self) -> &crate::page::Announcements {
        &self.0.announcements
    }

    async fn opened(&self) -> Result<&Opened, Error> {
        self.0.opened.get_or_try_init(|| Box::pin(self.0.place.open(self.0.given_keys.as_ref()))).await
    }

    async fn db(&self) -> Result<&Db, Error> {
        Ok(&self.opened().await?.db)
    }

    /// Takes the write lock at once, so that what the transaction reads stays true until it commits.
    async fn begin(&self) -> Result<Tx, Error> {
        self.db().await?.begin().await
    }

    /// Commits a change that wrote to the audit, and wakes whoever watches, in any process.
    async fn commit(&self, tx: Tx) -> Result<(), Error> {
        tx.commit_and_announce().await?;
        self.0.watchers.poke();
        Ok(())
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("home", &self.home()).finish_non_exhaustive()
    }
}
