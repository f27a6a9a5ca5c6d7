//! The store. Each change and its audit record share one transaction.

mod audit;
mod clock;
mod connect;
mod content;
#[cfg(test)]
mod content_tests;
mod credentials;
mod decide;
mod entry;
mod questions;
mod spent;
#[cfg(test)]
mod tests;
mod watch;

use std::fmt;
use std::sync::Arc;

use mayi_core::seal::Keyring;
use sqlx::{Sqlite, SqlitePool, Transaction};
use tokio::sync::OnceCell;

pub use self::audit::{Event, Head, Record};
pub(crate) use self::credentials::Credential;
pub use self::decide::{Approved, Collected};
pub use self::entry::{Channel, Decider, Entry, NewQuestion, Settlement};
pub use self::watch::Watch;
use crate::{Error, Home};

type Tx = Transaction<'static, Sqlite>;

/// The questions and their audit trail. Clones are cheap, and any number of processes can share one.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    /// `None` for a store in memory.
    home: Option<Home>,
    opened: OnceCell<Opened>,
    watchers: watch::Watchers,
}

struct Opened {
    pool: SqlitePool,
    key: Keyring,
    /// A database in memory goes with its last connection, and a pool may replace its own.
    _anchor: Option<std::sync::Mutex<sqlx::SqliteConnection>>,
}

impl Store {
    /// The store in `home`. It is opened on first use, and a failure to open is tried again on the next.
    pub fn new(home: Home) -> Self {
        Self::at(Some(home))
    }

    /// A store that touches no file, and goes with its last clone.
    pub fn in_memory() -> Self {
        Self::at(None)
    }

    fn at(home: Option<Home>) -> Self {
        Self(Arc::new(Shared { home, opened: OnceCell::new(), watchers: watch::Watchers::default() }))
    }

    /// The data folder that it is in, unless it is in memory.
    pub fn home(&self) -> Option<&Home> {
        self.0.home.as_ref()
    }

    /// The key that everyone who shares this store has.
    pub async fn key(&self) -> Result<&Keyring, Error> {
        Ok(&self.opened().await?.key)
    }

    async fn opened(&self) -> Result<&Opened, Error> {
        match &self.0.home {
            Some(home) => self.0.opened.get_or_try_init(|| connect::open(home)).await,
            None => self.0.opened.get_or_try_init(connect::in_memory).await,
        }
    }

    async fn pool(&self) -> Result<&SqlitePool, Error> {
        Ok(&self.opened().await?.pool)
    }

    /// Takes the write lock at once, so that what the transaction reads stays true until it commits.
    async fn begin(&self) -> Result<Tx, Error> {
        Ok(self.pool().await?.begin_with("BEGIN IMMEDIATE").await?)
    }

    async fn commit(&self, tx: Tx) -> Result<(), Error> {
        tx.commit().await?;
        self.0.watchers.poke();
        Ok(())
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("home", &self.0.home).finish_non_exhaustive()
    }
}
