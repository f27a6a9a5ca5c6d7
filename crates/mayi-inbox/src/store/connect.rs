use std::time::Duration;

use sqlx::SqlSafeStr;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};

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
    let pool = SqlitePoolOptions::new()
        .max_connections(1)
        .idle_timeout(None)
        .max_lifetime(None)
        .test_before_acquire(false)
        .connect_with(options)
        .await
        .map_err(|error| failed(&error))?;
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        Migration::new(version, (*name).into(), MigrationType::Simple, sql.into_sql_str(), false)
    });
    match Migrator::with_migrations(migrations.collect()).run(&pool).await {
        Ok(()) => Ok(Opened { pool, key: home.key().await? }),
        Err(MigrateError::VersionMissing(_)) => Err(Error::Newer(path)),
        Err(error) => Err(failed(&error)),
    }
}
