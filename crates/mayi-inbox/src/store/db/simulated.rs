//! SQLite on the caller's own thread, for the gateway's simulator.
//!
//! The real engine waits for the disk on other threads, so no history would replay. Here a step takes as long as its [`Conditions`] say, and fails when they say.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mayi_core::seal::Keyring;
use rusqlite::Connection;
use tokio::sync::{Notify, OwnedMutexGuard};

use super::migrations::{self, Dialect};
use super::sqlite::statement::{PREPARED_STATEMENTS, failed, run};
use super::{Output, Query};
use crate::Error;

/// A database in memory, which any number of simulated processes share.
#[derive(Clone)]
pub struct Database {
    connection: Arc<tokio::sync::Mutex<Connection>>,
    key: Keyring,
    commits: Arc<Notify>,
}

/// One process's way to a [`Database`].
#[derive(Clone)]
pub struct Link {
    database: Database,
    conditions: Arc<Mutex<Conditions>>,
    usage: Arc<Mutex<Usage>>,
}

/// The work that a [`Link`] has done.
#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// How many were run.
    pub statements: usize,
    /// How many they returned.
    pub rows: usize,
    /// The size of those rows.
    pub bytes: usize,
    /// The most bytes that one statement returned.
    pub largest_result: usize,
    /// How many transactions were committed.
    pub commits: usize,
}

/// How a [`Link`] behaves.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// How long a query, a commit and the reply to a commit each take.
    pub latency: Duration,
    /// Every step fails, and changes nothing.
    pub is_away: bool,
    /// A commit is made, and reported as failed.
    pub loses_commit_replies: bool,
}

pub(in crate::store) struct Tx {
    link: Link,
    connection: OwnedMutexGuard<Connection>,
}

impl Database {
    /// An empty one, with today's schema.
    pub fn new() -> Result<Self, Error> {
        let connection = Connection::open_in_memory().map_err(failed)?;
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        connection.execute_batch("PRAGMA foreign_keys = ON").map_err(failed)?;
        for script in migrations::scripts(Dialect::Sqlite) {
            connection.execute_batch(script).map_err(failed)?;
        }
        Ok(Self { connection: Arc::new(connection.into()), key: Keyring::random(), commits: Arc::default() })
    }

    /// A new link, on which every step works at once.
    pub fn link(&self) -> Link {
        Link { database: self.clone(), conditions: Arc::default(), usage: Arc::default() }
    }
}

impl Link {
    /// Changes how it behaves from now on.
    pub fn change(&self, change: impl FnOnce(&mut Conditions)) {
        change(&mut self.conditions.lock().unwrap_or_else(PoisonError::into_inner));
    }

    pub(in crate::store) fn key(&self) -> Keyring {
        self.database.key.clone()
    }

    /// Signals `changed` at each announced commit of any process.
    pub(in crate::store) async fn listen(&self, changed: &Notify) -> std::convert::Infallible {
        loop {
            let next_commit = self.database.commits.notified();
            changed.notify_one();
            next_commit.await;
        }
    }

    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        let tx = Tx { link: self.clone(), connection: self.connect().await? };
        tx.connection.execute_batch("BEGIN").map_err(failed)?;
        Ok(tx)
    }

    pub(super) async fn run(&self, query: Query) -> Result<Output, Error> {
        let connection = self.connect().await?;
        self.run_on(&connection, &query)
    }

    fn run_on(&self, connection: &Connection, query: &Query) -> Result<Output, Error> {
        let output = run(connection, query)?;
        let bytes = output.rows.iter().map(|row| row.bytes()).sum::<usize>();
        let mut usage = self.usage.lock().unwrap_or_else(PoisonError::into_inner);
        (usage.statements, usage.rows, usage.bytes) =
            (usage.statements + 1, usage.rows + output.rows.len(), usage.bytes + bytes);
        usage.largest_result = usage.largest_result.max(bytes);
        Ok(output)
    }

    /// What has gone over it since the last call of this.
    pub fn take_usage(&self) -> Usage {
        std::mem::take(&mut self.usage.lock().unwrap_or_else(PoisonError::into_inner))
    }

    async fn connect(&self) -> Result<OwnedMutexGuard<Connection>, Error> {
        self.travel().await;
        let connection = self.database.connection.clone().lock_owned().await;
        self.check()?;
        Ok(connection)
    }

    fn conditions(&self) -> Conditions {
        *self.conditions.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Always lets other tasks run, as a real engine does.
    async fn travel(&self) {
        match self.conditions().latency {
            Duration::ZERO => tokio::task::yield_now().await,
            latency => tokio::time::sleep(latency).await,
        }
    }

    fn check(&self) -> Result<(), Error> {
        if self.conditions().is_away { Err(Error::Unavailable("it is away".into())) } else { Ok(()) }
    }
}

impl Tx {
    pub(super) fn run(&self, query: &Query) -> Result<Output, Error> {
        self.link.check()?;
        self.link.run_on(&self.connection, query)
    }

    pub(super) async fn commit(self, announces: bool) -> Result<(), Error> {
        let link = self.link.clone();
        link.travel().await;
        link.check()?;
        self.connection.execute_batch("COMMIT").map_err(failed)?;
        drop(self);
        link.usage.lock().unwrap_or_else(PoisonError::into_inner).commits += 1;
        if announces {
            link.database.commits.notify_waiters();
        }
        link.travel().await;
        if link.conditions().loses_commit_replies {
            return Err(Error::Unavailable("the reply to a commit was lost".into()));
        }
        link.check()
    }
}

impl Drop for Tx {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            // A failure here shows at the next `BEGIN`.
            let _ = self.connection.execute_batch("ROLLBACK");
        }
    }
}
