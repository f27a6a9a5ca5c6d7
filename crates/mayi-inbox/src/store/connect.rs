//! Where a store is, and opening it.

use mayi_core::seal::Keyring;

use super::db::Db;
#[cfg(feature = "postgres")]
use super::db::postgres::Postgres;
use super::db::sqlite::Sqlite;
use crate::{Error, Home};

#[derive(Clone)]
pub(super) enum Place {
    Memory,
    Folder(Home),
    #[cfg(feature = "postgres")]
    Postgres(Home, Postgres),
}

pub(super) struct Opened {
    pub(super) db: Db,
    pub(super) key: Keyring,
}

impl Place {
    pub(super) fn home(&self) -> Option<&Home> {
        match self {
            Self::Memory => None,
            Self::Folder(home) => Some(home),
            #[cfg(feature = "postgres")]
            Self::Postgres(home, _) => Some(home),
        }
    }

    pub(super) async fn open(&self) -> Result<Opened, Error> {
        Ok(match self {
            Self::Memory => Opened { db: Db::Sqlite(Sqlite::in_memory().await?), key: Keyring::random() },
            Self::Folder(home) => {
                Opened { db: Db::Sqlite(Sqlite::open(home).await?), key: home.key().await? }
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(home, postgres) => {
                postgres.migrate().await?;
                Opened { db: Db::Postgres(postgres.clone()), key: home.key().await? }
            }
        })
    }
}
