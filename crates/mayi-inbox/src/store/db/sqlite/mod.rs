//! The embedded engine.
//!
//! A transaction's statements work in memory, and run on the caller's thread. Whatever may wait for a lock or
//! the disk runs on another. Reads have connections of their own, so they never wait for a writer.

mod open;
pub(super) mod statement;

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use rusqlite::Connection;
use tokio::sync::{Notify, OwnedMutexGuard, Semaphore};
use tokio::task::spawn_blocking;

pub(in crate::store) use self::open::FILE;
use self::statement::failed;
use super::{Output, Query, bell};
use crate::sync::lock;
use crate::{Error, Home};

pub(in crate::store) struct Sqlite {
    writer: Arc<tokio::sync::Mutex<Connection>>,
    /// `None` in memory, where the one connection does everything.
    file: Option<Arc<File>>,
}

struct File {
    home: Home,
    idle_readers: Mutex<Vec<Connection>>,
    /// One for each of those.
    places: Arc<Semaphore>,
}

pub(in crate::store) struct Tx {
    connection: OwnedMutexGuard<Connection>,
    file: Option<Arc<File>>,
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    spawn_blocking(work).await.map_err(|error| Error::Database(error.to_string()))?
}

impl Sqlite {
    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        let tx = Tx { connection: self.writer.clone().lock_owned().await, file: self.file.clone() };
        blocking(move || tx.connection.execute_batch("BEGIN IMMEDIATE").map_err(failed).map(|()| tx)).await
    }

    pub(super) async fn run(&self, query: Query) -> Result<Output, Error> {
        let Some(file) = self.file.clone() else { return statement::run(&*self.writer.lock().await, &query) };
        let place = file.places.clone().acquire_owned().await;
        blocking(move || {
            let reader = lock(&file.idle_readers).pop();
            let reader = reader.ok_or_else(|| Error::Database("a connection was lost".into()))?;
            let output = statement::run(&reader, &query);
            lock(&file.idle_readers).push(reader);
            drop(place);
            output
        })
        .await
    }

    pub(super) async fn listen(&self, changed: &Notify) -> Infallible {
        match &self.file {
            Some(file) => bell::listen(&file.home, changed).await,
            None => std::future::pending().await,
        }
    }
}

impl Tx {
    pub(super) fn run(&self, query: &Query) -> Result<Output, Error> {
        statement::run(&self.connection, query)
    }

    pub(super) async fn commit(self, announces: bool) -> Result<(), Error> {
        blocking(move || {
            self.connection.execute_batch("COMMIT").map_err(failed)?;
            if let Some(file) = self.file.as_ref().filter(|_| announces) {
                bell::ring(&file.home);
            }
            Ok(())
        })
        .await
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
