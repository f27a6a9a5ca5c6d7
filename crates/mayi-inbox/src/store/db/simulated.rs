//! SQLite on the caller's own thread, for the gateway's simulator.
//!
//! sqlx runs SQLite on another thread. Under tokio's paused clock, time would jump while that thread works,
//! and no history would replay. Here a step takes as long as its [`Conditions`] say, and fails when they say.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use mayi_core::seal::Keyring;
use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};
use tokio::sync::{Notify, OwnedMutexGuard};

use super::migrations::{self, Dialect};
use super::value::{Cell, Param};
use super::{Output, Query, Row};
use crate::Error;

/// More than the store has statements.
const PREPARED_STATEMENTS: usize = 256;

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
        Link { database: self.clone(), conditions: Arc::default() }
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
        run(&*self.connect().await?, query).map_err(failed)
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
    pub(super) fn run(&self, query: Query) -> Result<Output, Error> {
        self.link.check()?;
        run(&self.connection, query).map_err(failed)
    }

    pub(super) async fn commit(self, announces: bool) -> Result<(), Error> {
        let link = self.link.clone();
        link.travel().await;
        link.check()?;
        self.connection.execute_batch("COMMIT").map_err(failed)?;
        drop(self);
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

fn run(connection: &Connection, query: Query) -> rusqlite::Result<Output> {
    let mut statement = connection.prepare_cached(&query.sql)?;
    for (number, param) in (1..).zip(&query.params) {
        // SQLite takes `$2` for a name, and numbers the names in the order in which they first appear.
        let Some(index) = statement.parameter_index(&format!("${number}"))? else { continue };
        statement.raw_bind_parameter(index, ToSqlOutput::Borrowed(bound(param)))?;
    }
    let is_read_only = statement.readonly();
    let mut rows: Vec<Row> = Vec::new();
    let mut found = statement.raw_query();
    while let Some(row) = found.next()? {
        let columns: Arc<[String]> = match rows.first() {
            Some(first) => first.columns.clone(),
            None => row.as_ref().column_names().map(String::from).collect(),
        };
        let cells = (0..columns.len()).map(|at| row.get_ref(at).map(cell)).collect::<Result<_, _>>()?;
        rows.push(Row { columns, cells });
    }
    Ok(Output { rows, changed: if is_read_only { 0 } else { connection.changes() } })
}

fn bound(param: &Param) -> ValueRef<'_> {
    match param {
        Param::Number(Some(number)) => ValueRef::Integer(*number),
        Param::Flag(Some(flag)) => ValueRef::Integer((*flag).into()),
        Param::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Param::Number(None) | Param::Flag(None) | Param::Text(None) => ValueRef::Null,
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Number(number),
        other => other.as_str().map_or(Cell::Other, |text| Cell::Text(text.into())),
    }
}

fn failed(error: rusqlite::Error) -> Error {
    Error::Database(error.to_string())
}
