//! Where a store is, and opening it.

use mayi_core::seal::Keyring;

#[cfg(feature = "postgres")]
use super::db::postgres::Postgres;
use super::db::sqlite::Sqlite;
use super::db::{Db, Engine};
use super::keys::Keys;
use crate::{Error, Home};

#[derive(Clone)]
pub(super) enum Place {
    Memory,
    Folder(Home),
    #[cfg(feature = "postgres")]
    Postgres(Home, Postgres),
    #[cfg(feature = "simulation")]
    Simulated(super::simulation::Link),
}

pub(super) struct Opened {
    pub(super) db: Db,
    pub(super) keys: Keys,
}

impl Place {
    pub(super) fn home(&self) -> Option<&Home> {
        match self {
            Self::Memory => None,
            Self::Folder(home) => Some(home),
            #[cfg(feature = "postgres")]
            Self::Postgres(home, _) => Some(home),
            #[cfg(feature = "simulation")]
            Self::Simulated(_) => None,
        }
    }

    pub(super) async fn open(&self, given: Option<&Keyring>) -> Result<Opened, Error> {
        let (db, keys) = match self {
            Self::Memory => (Db::new(Engine::Sqlite(Sqlite::in_memory()?)), Keys::in_memory(given)),
            Self::Folder(home) => {
                (Db::new(Engine::Sqlite(Sqlite::open(home).await?)), Keys::of_folder(home, given).await?)
            }
            #[cfg(feature = "postgres")]
            Self::Postgres(home, postgres) => {
                postgres.migrate().await?;
                let (db, keys) =
                    (Db::new(Engine::Postgres(postgres.clone())), Keys::of_node(home, given).await?);
                keys.agree_with_other_nodes(&db, postgres.url().to_string()).await?;
                (db, keys)
            }
            #[cfg(feature = "simulation")]
            Self::Simulated(link) => {
                (Db::new(Engine::Simulated(link.clone())), Keys::beside(link.key(), given))
            }
        };
        Ok(Opened { db, keys })
    }
}
