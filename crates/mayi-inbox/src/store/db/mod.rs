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

mod drive;
mod migrations;
#[cfg(feature = "postgres")]
pub(super) mod postgres;
mod query;
#[cfg(feature = "simulation")]
pub(super) mod simulated;
pub(super) mod sqlite;
mod value;

pub(super) use self::migrations::Dialect;
use self::query::Query;
pub(super) use self::query::query;
pub(super) use self::value::Row;
use crate::Error;

/// An open database.
pub(super) enum Db {
    Sqlite(sqlite::Sqlite),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Postgres),
    #[cfg(feature = "simulation")]
    Simulated(simulated::Link),
}

/// A write transaction. Only one runs at a time across all processes. Dropping it rolls it back.
pub(super) enum Tx {
    Sqlite(sqlite::Tx),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Tx),
    #[cfg(feature = "simulation")]
    Simulated(simulated::Tx),
}

/// Where a query runs. Both `&Db` and `&mut Tx` turn into one.
pub(super) enum On<'a> {
    Db(&'a Db),
    Tx(&'a mut Tx),
}

/// What a statement gave.
#[derive(Default)]
struct Output {
    rows: Vec<Row>,
    changed: u64,
}

// The engines' futures are boxed here, or every call that waits for a person would keep room for them.
impl Db {
    /// For the few statements that must differ.
    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Dialect::Postgres,
            #[cfg(feature = "simulation")]
            Self::Simulated(_) => Dialect::Sqlite,
        }
    }

    pub(super) async fn begin(&self) -> Result<Tx, Error> {
        Ok(match self {
            Self::Sqlite(db) => Tx::Sqlite(Box::pin(db.begin()).await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => Tx::Postgres(Box::pin(db.begin()).await?),
            #[cfg(feature = "simulation")]
            Self::Simulated(db) => Tx::Simulated(Box::pin(db.begin()).await?),
        })
    }

    /// Removes the copies of erased rows, where the engine can.
    pub(super) async fn scrub(&self) -> Result<(), Error> {
        match self {
            Self::Sqlite(_) => query("PRAGMA wal_checkpoint(TRUNCATE)").execute(self).await.map(drop),
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Ok(()),
            #[cfg(feature = "simulation")]
            Self::Simulated(_) => Ok(()),
        }
    }
}

impl Tx {
    /// Commits a change that nobody waits for. `Store::commit` also wakes the watchers.
    pub(super) async fn commit(self) -> Result<(), Error> {
        match self {
            Self::Sqlite(tx) => Ok(Box::pin(tx.commit()).await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(tx) => Box::pin(tx.commit(false)).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(tx) => Box::pin(tx.commit(false)).await,
        }
    }

    /// Commits, and tells the other processes if the engine can.
    pub(super) async fn commit_and_announce(self) -> Result<(), Error> {
        match self {
            Self::Sqlite(tx) => Ok(Box::pin(tx.commit()).await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(tx) => Box::pin(tx.commit(true)).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(tx) => Box::pin(tx.commit(true)).await,
        }
    }
}

impl On<'_> {
    async fn run(self, query: Query) -> Result<Output, Error> {
        match self {
            Self::Db(Db::Sqlite(db)) => Box::pin(db.run(query)).await,
            Self::Tx(Tx::Sqlite(tx)) => Box::pin(sqlite::run(tx, query)).await,
            #[cfg(feature = "postgres")]
            Self::Db(Db::Postgres(db)) => Box::pin(db.run(query)).await,
            #[cfg(feature = "postgres")]
            Self::Tx(Tx::Postgres(tx)) => Box::pin(tx.run(query)).await,
            #[cfg(feature = "simulation")]
            Self::Db(Db::Simulated(db)) => Box::pin(db.run(query)).await,
            #[cfg(feature = "simulation")]
            Self::Tx(Tx::Simulated(tx)) => tx.run(query),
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
