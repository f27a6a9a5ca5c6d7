//! The engines, behind one small interface, so that each query is written once.
//!
//! ```text
//! let mut tx = store.begin().await?;
//! query("UPDATE t SET a = $2 WHERE id = $1").bind(id).bind(a).execute(&mut tx).await?;
//! store.commit(tx).await?;
//! let row = query("SELECT a FROM t WHERE id = $1").bind(id).one(store.db().await?).await?;
//! let a: String = row.get("a")?;
//! ```
//!
//! Write the SQL that both engines take: `$1` placeholders, the types `BIGINT`, `BOOLEAN` and `TEXT`,
//! and `CAST(… AS BIGINT)` around `sum` and `avg`. While a [`Tx`] is open, read through it and not
//! through the [`Db`], which may have no other connection. A table whose rows belong to a question
//! declares `REFERENCES questions (id) ON DELETE CASCADE`, so that pruning takes them along.

mod bell;
mod drive;
mod engine;
mod migrations;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
mod query;
#[cfg(feature = "simulation")]
pub(super) mod simulated;
pub(super) mod sqlite;
mod value;
mod writer;

use std::sync::Arc;

pub(super) use self::engine::{Engine, EngineTx};
pub(super) use self::migrations::Dialect;
pub(super) use self::query::{Query, insert_rows, query};
pub(super) use self::value::{Param, Row};
pub(super) use self::writer::Tx;
use self::writer::Writer;
use crate::Error;

/// An open database.
pub(super) struct Db(Arc<Writer>);

/// Where a query runs. `&Db`, `&mut Tx` and `&mut EngineTx` each turn into one.
pub(super) enum On<'a> {
    Db(&'a Db),
    Tx(&'a mut Tx),
    Engine(&'a mut EngineTx),
}

/// What a statement gave.
#[derive(Default)]
struct Output {
    rows: Vec<Row>,
    changed: u64,
}

impl Db {
    pub(super) fn new(engine: Engine) -> Self {
        Self(Writer::new(engine))
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.0.engine
    }

    /// For the few statements that must differ.
    pub(super) fn dialect(&self) -> Dialect {
        self.engine().dialect()
    }

    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        self.0.begin().await
    }

    /// Like [`Db::begin`], for work that can be left to later. `None` while another process keeps the write lock.
    pub(super) async fn begin_unless_locked_out(&self) -> Result<Option<Tx>, Error> {
        tokio::select! {
            biased;
            tx = self.begin() => tx.map(Some),
            () = self.0.locked_out() => Ok(None),
        }
    }

    /// Removes the copies of erased rows, where the engine can.
    pub(super) async fn scrub(&self) -> Result<(), Error> {
        if matches!(self.engine(), Engine::Sqlite(_)) {
            query("PRAGMA wal_checkpoint(TRUNCATE)").execute(self).await?;
        }
        Ok(())
    }
}

impl On<'_> {
    // Boxed, or every call that waits for a person would keep room for the engines' futures.
    async fn run(self, query: Query) -> Result<Output, Error> {
        match self {
            Self::Db(db) => Box::pin(db.0.read(query)).await,
            Self::Tx(tx) => tx.run(query).await,
            Self::Engine(tx) => Box::pin(tx.run(query)).await,
        }
    }
}

impl<'a> From<&'a Db> for On<'a> {
    fn from(db: &'a Db) -> Self {
        Self::Db(db)
    }
}

impl<'a> From<&'a mut Tx> for On<'a> {
    fn from(tx: &'a mut Tx) -> Self {
        Self::Tx(tx)
    }
}

impl<'a> From<&'a mut EngineTx> for On<'a> {
    fn from(tx: &'a mut EngineTx) -> Self {
        Self::Engine(tx)
    }
}
