//! What each engine can do.

use std::convert::Infallible;

use tokio::sync::Notify;

#[cfg(feature = "postgres")]
use super::postgres;
#[cfg(feature = "simulation")]
use super::simulated;
use super::{Dialect, Output, Query, sqlite};
use crate::Error;

pub(in crate::store) enum Engine {
    Sqlite(sqlite::Sqlite),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Postgres),
    #[cfg(feature = "simulation")]
    Simulated(simulated::Link),
}

/// The engine's own write transaction. Only one runs at a time across all processes. Dropping it rolls it back.
pub(in crate::store) enum EngineTx {
    Sqlite(sqlite::Tx),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Tx),
    #[cfg(feature = "simulation")]
    Simulated(simulated::Tx),
}

impl Engine {
    pub(super) fn dialect(&self) -> Dialect {
        match self {
            Self::Sqlite(_) => Dialect::Sqlite,
            #[cfg(feature = "postgres")]
            Self::Postgres(_) => Dialect::Postgres,
            #[cfg(feature = "simulation")]
            Self::Simulated(_) => Dialect::Sqlite,
        }
    }

    pub(super) async fn begin(&self) -> Result<EngineTx, Error> {
        Ok(match self {
            Self::Sqlite(db) => EngineTx::Sqlite(db.begin().await?),
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => EngineTx::Postgres(db.begin().await?),
            #[cfg(feature = "simulation")]
            Self::Simulated(db) => EngineTx::Simulated(db.begin().await?),
        })
    }

    pub(super) async fn run(&self, query: Query) -> Result<Output, Error> {
        match self {
            Self::Sqlite(db) => db.run(query).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => db.run(query).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(db) => db.run(query).await,
        }
    }

    /// Signals `changed` at each announced commit of any process, and whenever one may have been missed.
    pub(in crate::store) async fn listen(&self, changed: &Notify) -> Infallible {
        match self {
            Self::Sqlite(db) => db.listen(changed).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(db) => db.listen(changed).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(db) => db.listen(changed).await,
        }
    }
}

impl EngineTx {
    pub(super) async fn run(&mut self, query: Query) -> Result<Output, Error> {
        match self {
            Self::Sqlite(tx) => tx.run(&query),
            #[cfg(feature = "postgres")]
            Self::Postgres(tx) => tx.run(query).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(tx) => tx.run(&query),
        }
    }

    pub(super) async fn commit(self, announces: bool) -> Result<(), Error> {
        match self {
            Self::Sqlite(tx) => tx.commit(announces).await,
            #[cfg(feature = "postgres")]
            Self::Postgres(tx) => tx.commit(announces).await,
            #[cfg(feature = "simulation")]
            Self::Simulated(tx) => tx.commit(announces).await,
        }
    }
}
