//! The embedded engine.

use std::sync::Mutex;
use std::time::Duration;

use futures_util::TryStreamExt as _;
use sqlx::sqlite::{
    SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteRow, SqliteSynchronous,
};
use sqlx::{
    AssertSqlSafe, ConnectOptions as _, Either, Executor as _, Row as _, SqliteConnection, SqlitePool,
    TypeInfo as _, ValueRef as _,
};
use tokio::time::timeout;

use super::drive;
use super::migrations::{self, Dialect};
use super::value::{Cell, Param, push_row};
use super::{Output, Query};
use crate::{Error, Home};

pub(in crate::store) const FILE: &str = "inbox.db";
/// How long another process may hold a lock.
const BUSY: Duration = Duration::from_secs(10);

pub(super) type Tx = sqlx::Transaction<'static, sqlx::Sqlite>;

pub(in crate::store) struct Sqlite {
    pool: SqlitePool,
    /// A database in memory goes with its last connection, and a pool may replace its own.
    _anchor: Option<Mutex<SqliteConnection>>,
}

impl Sqlite {
    pub(in crate::store) async fn open(home: &Home) -> Result<Self, Error> {
        // SQLite gives neither the switch to WAL nor sqlx's migrations a lock between processes.
        let path = home.path().join(FILE);
        let refuse = |why| Error::Database(format!("{}: {why}", path.display()));
        let alone = timeout(BUSY, home.locked("open.lock")).await;
        let _alone = alone.map_err(|_| refuse("it is locked by a process that is opening it"))??;
        let is_empty = || path.metadata().is_ok_and(|file| file.len() == 0);
        // The key is made after the tables. SQLite would take this for a new store, and delete its log.
        if is_empty() && home.has_key() {
            return Err(refuse("it has been emptied; restore it, or remove it to start a new store"));
        }
        // Made here for its permissions, which SQLite copies to its side files. An existing one is not
        // opened: closing it would drop the locks that SQLite holds on it in this process.
        if !path.exists() {
            home.file(FILE)?;
        }
        let options = SqliteConnectOptions::new()
            .filename(&path)
            .journal_mode(SqliteJournalMode::Wal)
            // A used approval must stay used after a power cut.
            .synchronous(SqliteSynchronous::Full)
            // On macOS a plain sync stops at the drive's cache.
            .pragma("fullfsync", "ON")
            .busy_timeout(BUSY);
        if let Some(kind) = drive::network_kind(home.path()) {
            let folder = home.path().display();
            tracing::warn!(
                "{folder} is on a network drive ({kind}), where SQLite can be damaged: set MAYI_HOME to a local folder"
            );
        }
        let pool = connect(options, &path.display().to_string()).await;
        // Else a full disk would leave what looks like an emptied store.
        if pool.is_err() && is_empty() {
            let _ = std::fs::remove_file(&path);
        }
        Ok(Self { pool: pool?, _anchor: None })
    }

    pub(in crate::store) async fn in_memory() -> Result<Self, Error> {
        // Each parse names a new database, which the connections made from it share.
        let options: SqliteConnectOptions = "sqlite::memory:".parse()?;
        let anchor = options.connect().await?;
        Ok(Self { pool: connect(options, "memory").await?, _anchor: Some(anchor.into()) })
    }

    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        Ok(self.pool.begin_with("BEGIN IMMEDIATE").await?)
    }

    pub(super) async fn run(&self, query: Query) -> Result<Output, Error> {
        run(&mut *self.pool.acquire().await?, query).await
    }
}

async fn connect(options: SqliteConnectOptions, place: &str) -> Result<SqlitePool, Error> {
    let pool = SqlitePoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
        .connect_with(options.pragma("secure_delete", "ON"))
        .await
        .map_err(|error| Error::Database(format!("{place}: {error}")))?;
    let migrated = migrations::migrator(Dialect::Sqlite).run(&pool).await;
    migrated.map_err(|error| migrations::refusal(place, error))?;
    Ok(pool)
}

pub(super) async fn run(connection: &mut SqliteConnection, query: Query) -> Result<Output, Error> {
    let mut statement = sqlx::query(AssertSqlSafe(query.sql));
    for param in query.params {
        statement = match param {
            Param::Number(number) => statement.bind(number),
            Param::Flag(flag) => statement.bind(flag),
            Param::Text(text) => statement.bind(text),
        };
    }
    let (mut steps, mut output) = (connection.fetch_many(statement), Output::default());
    while let Some(step) = steps.try_next().await? {
        match step {
            Either::Left(done) => output.changed += done.rows_affected(),
            Either::Right(row) => push_row(&mut output.rows, &row, cell),
        }
    }
    Ok(output)
}

fn cell(row: &SqliteRow, at: usize) -> Cell {
    let Ok(value) = row.try_get_raw(at) else { return Cell::Other };
    if value.is_null() {
        return Cell::Null;
    }
    match value.type_info().name() {
        "TEXT" => row.try_get(at).map_or(Cell::Other, Cell::Text),
        _ => row.try_get(at).map_or(Cell::Other, Cell::Number),
    }
}
