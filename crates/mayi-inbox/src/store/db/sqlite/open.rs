//! Opening a SQLite database, and bringing its tables up to date.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::super::drive;
use super::super::migrations::{self, Dialect};
use super::statement::{PREPARED_STATEMENTS, failed};
use super::{File, Sqlite, blocking};
use crate::{Error, Home};

pub(in crate::store) const FILE: &str = "inbox.db";
/// How long another process may hold a lock.
const BUSY: Duration = Duration::from_secs(10);
const READERS: usize = 3;

/// A used approval must stay used after a power cut, and on macOS a plain sync stops at the drive's cache.
const SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON";
/// As sqlx makes it on PostgreSQL.
const APPLIED: &str = "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
    version BIGINT PRIMARY KEY, description TEXT NOT NULL, installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL, checksum BLOB NOT NULL, execution_time BIGINT NOT NULL)";

impl Sqlite {
    pub(in crate::store) async fn open(home: &Home) -> Result<Self, Error> {
        // SQLite gives the switch to WAL no lock between processes.
        let path = home.path().join(FILE);
        let refuse = |why| Error::Database(format!("{}: {why}", path.display()));
        let alone = timeout(BUSY, home.locked("open.lock")).await;
        let alone = alone.map_err(|_| refuse("it is locked by a process that is opening it"))??;
        // The key is made after the tables. SQLite would take this for a new store, and delete its log.
        if is_empty(&path) && home.has_key() {
            return Err(refuse("it has been emptied; restore it, or remove it to start a new store"));
        }
        // Made here for its permissions, which SQLite copies to its side files. An existing one is not
        // opened: closing it would drop the locks that SQLite holds on it in this process.
        if !path.exists() {
            home.file(FILE)?;
        }
        if let Some(kind) = drive::network_kind(home.path()) {
            let folder = home.path().display();
            tracing::warn!(
                "{folder} is on a network drive ({kind}), where SQLite can be damaged: set MAYI_HOME to a local folder"
            );
        }
        let home = home.clone();
        blocking(move || {
            let opened = Self::connect_all(home, &path);
            // Else a full disk would leave what looks like an emptied store.
            if opened.is_err() && is_empty(&path) {
                let _ = std::fs::remove_file(&path);
            }
            drop(alone);
            opened
        })
        .await
    }

    fn connect_all(home: Home, path: &Path) -> Result<Self, Error> {
        let place = path.display().to_string();
        // A relative path that starts with `file:` would be read as a URI.
        let path = std::path::absolute(path).map_err(Error::at(path))?;
        let connect = || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = Connection::open_with_flags(&path, flags).and_then(prepared);
            connection.map_err(|error| Error::Database(format!("{place}: {error}")))
        };
        let writer = connect()?;
        migrate(&writer, &place)?;
        let idle_readers = Mutex::new((0..READERS).map(|_| connect()).collect::<Result<_, _>>()?);
        let file = File { home, idle_readers, places: Arc::new(Semaphore::new(READERS)) };
        Ok(Self { writer: Arc::new(writer.into()), file: Some(file.into()) })
    }

    pub(in crate::store) fn in_memory() -> Result<Self, Error> {
        let connection = Connection::open_in_memory().and_then(prepared).map_err(failed)?;
        migrate(&connection, "memory")?;
        Ok(Self { writer: Arc::new(connection.into()), file: None })
    }
}

fn is_empty(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() == 0)
}

fn prepared(mut connection: Connection) -> rusqlite::Result<Connection> {
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    connection.busy_handler(Some(wait_for_lock))?;
    connection.execute_batch(SETTINGS)?;
    Ok(connection)
}

/// SQLite's own pauses soon grow to 100 ms, in which a busy process takes the lock again and again.
fn wait_for_lock(tries: i32) -> bool {
    const QUICK_TRIES: i32 = 500;
    const PAUSE: Duration = Duration::from_millis(5);
    std::thread::sleep(if tries < QUICK_TRIES { PAUSE / 25 } else { PAUSE });
    PAUSE * tries.saturating_sub(QUICK_TRIES).max(0).unsigned_abs() < BUSY
}

/// It writes nothing to a store that is up to date, or that a later version has written.
fn migrate(connection: &Connection, place: &str) -> Result<(), Error> {
    let failed = |error| Error::Database(format!("{place}: {error}"));
    let read_applied = || {
        connection.execute_batch(APPLIED)?;
        let mut select = connection.prepare("SELECT checksum FROM _sqlx_migrations ORDER BY version")?;
        select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<Vec<u8>>>>()
    };
    let (applied, known) = (read_applied().map_err(failed)?, migrations::all(Dialect::Sqlite));
    if applied.len() > known.len() {
        return Err(Error::Newer(place.into()));
    }
    if let Some((changed, _)) = known.iter().zip(&applied).find(|(it, checksum)| *it.checksum != ***checksum)
    {
        return Err(Error::Database(format!(
            "{place}: its migration {} is not this mayi's",
            changed.description
        )));
    }
    let apply = || {
        connection.execute_batch("BEGIN IMMEDIATE")?;
        for migration in &known[applied.len()..] {
            connection.execute_batch(migration.sql.as_str())?;
            connection.execute(
                "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 VALUES (?1, ?2, TRUE, ?3, 0)",
                (migration.version, &migration.description, &*migration.checksum),
            )?;
        }
        connection.execute_batch("COMMIT")
    };
    if applied.len() < known.len() { apply().map_err(failed) } else { Ok(()) }
}
