//! The engine that several machines share.

mod address;
mod connections;
mod listen;
mod load;
mod statement;

use std::sync::Arc;

use sqlx::Connection as _;
use sqlx::migrate::{MigrateError, Migrator};

pub use self::address::DatabaseUrl;
use self::connections::{Connections, Lease};
pub(in crate::store) use self::load::{load_rows, resume_counters};
use super::migrations::{self, Dialect};
use super::{Output, Query, query};
use crate::Error;

/// Locking the audit's head puts all writers in one order, as `BEGIN IMMEDIATE` does on SQLite. Each
/// later statement must see what the writer before committed, whatever the server's default isolation.
/// A node that freezes loses the lock, and a used approval stays used after a power cut.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '8s';
    SET LOCAL lock_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT 1 FROM audit_head FOR UPDATE";

#[derive(Clone)]
pub(in crate::store) struct Postgres(Arc<Connections>);

pub(in crate::store) struct Tx(Lease);

impl Postgres {
    /// Connects to nothing yet.
    pub(in crate::store) fn new(url: DatabaseUrl) -> Self {
        Self(Arc::new(Connections::new(url)))
    }

    pub(in crate::store) fn url(&self) -> &DatabaseUrl {
        &self.0.url
    }

    /// Makes the tables, or brings them up to date. Nodes that start together take turns.
    pub(in crate::store) async fn migrate(&self) -> Result<(), Error> {
        let encoding = self.run(query("SHOW server_encoding")).await?.rows;
        let encoding: Option<String> = encoding.first().map(|row| row.get("server_encoding")).transpose()?;
        if let Some(other) = encoding.filter(|name| name != "UTF8") {
            return Err(Error::Database(format!("{} has the encoding {other}, and needs UTF8", self.url())));
        }
        let migrator = Migrator::with_migrations(migrations::all(Dialect::Postgres));
        let known = migrator.iter().map(|migration| Some(hex::encode(&migration.checksum)));
        let applied =
            query("SELECT encode(checksum, 'hex') AS checksum FROM _sqlx_migrations ORDER BY version");
        let applied = self.run(applied).await.unwrap_or_default().rows;
        if applied.iter().map(|row| row.get("checksum").ok()).eq(known) {
            return Ok(());
        }
        // On a connection of its own: a migration has no time limit, and a failed one keeps its lock.
        let mut connection = self.0.connect().await?;
        let migrated = migrator.run_direct(None, &mut connection, false).await;
        let _ = connection.close().await;
        migrated.map_err(|error| match error {
            MigrateError::VersionMissing(_) => Error::Newer(self.url().to_string()),
            error => Error::Database(format!("{}: {error}", self.url())),
        })
    }

    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        let mut lease = self.0.lease().await?;
        lease.in_transaction = true;
        lease.script(BEGIN).await?;
        Ok(Tx(lease))
    }

    pub(super) async fn run(&self, query: Query) -> Result<Output, Error> {
        self.0.lease().await?.run(query).await
    }
}

impl Tx {
    pub(super) async fn run(&mut self, query: Query) -> Result<Output, Error> {
        self.0.run(query).await
    }

    pub(super) async fn commit(mut self, announce: bool) -> Result<(), Error> {
        // After a failed statement, a bare COMMIT would roll back and report success.
        self.0.script(if announce { "NOTIFY mayi; COMMIT" } else { "SELECT 1; COMMIT" }).await?;
        self.0.in_transaction = false;
        Ok(())
    }
}
