use std::time::Duration;

use mayi_core::seal::Keyring;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions as _, SqlSafeStr};

use super::Opened;
use crate::{Error, Home};

const FILE: &str = "inbox.db";

/// In order. A released migration is never edited: its checksum is in every store.
const MIGRATIONS: &[(&str, &str)] = &[("inbox", include_str!("../../migrations/sqlite/0001_inbox.sql"))];

pub(super) async fn open(home: &Home) -> Result<Opened, Error> {
    // SQLite gives neither the switch to WAL nor sqlx's migrations a lock between processes.
    let _alone = home.locked("open.lock").await?;
    let path = home.path().join(FILE);
    // Made here for its permissions, which SQLite copies to its side files. An existing one is not
    // opened: closing it would drop the locks that SQLite holds on it in this process.
    if !path.exists() {
        home.file(FILE)?;
    }
    let failed = |error: &dyn std::error::Error| Error::Database(format!("{}: {error}", path.display()));
    let options = SqliteConnectOptions::new()
        .filename(&path)
        .journal_mode(SqliteJournalMode::Wal)
        // A used approval must stay used after a power cut.
        .synchronous(SqliteSynchronous::Full)
        .pragma("secure_delete", "ON")
        .busy_timeout(Duration::from_secs(10));
    let pool = pool().connect_with(options).await.map_err(|error| failed(&error))?;
    match migrator().run(&pool).await {
        Ok(()) => Ok(Opened { pool, key: home.key().await?, _anchor: None }),
        Err(MigrateError::VersionMissing(_)) => Err(Error::Newer(path)),
        Err(error) => Err(failed(&error)),
    }
}

pub(super) async fn in_memory() -> Result<Opened, Error> {
    // Each parse names a new database, which the connections made from it share.
    let options = "sqlite::memory:".parse::<SqliteConnectOptions>()?.pragma("secure_delete", "ON");
    let anchor = options.connect().await?;
    let pool = pool().connect_with(options).await?;
    migrator().run(&pool).await.map_err(sqlx::Error::from)?;
    Ok(Opened { pool, key: Keyring::random(), _anchor: Some(anchor.into()) })
}

fn pool() -> SqlitePoolOptions {
    SqlitePoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
}

fn migrator() -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(version, (*name).into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    Migrator::with_migrations(migrations.collect())
}
