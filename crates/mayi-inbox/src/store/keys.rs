//! Which keys seal what the store holds.

use std::time::UNIX_EPOCH;

use mayi_core::Digest;
use mayi_core::seal::Keyring;

use super::clock;
use crate::{Error, Home};

pub(super) struct Keys {
    /// The given keys, then the folder's. The first seals.
    pub(super) all: Keyring,
    /// The key that every process on a SQLite store has, whichever others it was given.
    pub(super) common: Option<Keyring>,
}

impl Keys {
    pub(super) fn in_memory(given: Option<&Keyring>) -> Self {
        Self { all: given.cloned().unwrap_or_else(Keyring::random), common: None }
    }

    pub(super) async fn of_folder(home: &Home, given: Option<&Keyring>) -> Result<Self, Error> {
        Ok(Self::beside(home.key().await?, given))
    }

    /// For a store that has a key of its `own`.
    pub(super) fn beside(own: Keyring, given: Option<&Keyring>) -> Self {
        match given {
            Some(given) => Self { all: given.clone().or(own.clone()), common: Some(own) },
            None => Self { all: own, common: None },
        }
    }

    /// A node that was given keys needs no data folder, so none is made for it.
    #[cfg(feature = "postgres")]
    pub(super) async fn of_node(home: &Home, given: Option<&Keyring>) -> Result<Self, Error> {
        if given.is_some() && !home.has_key() {
            return Ok(Self::in_memory(given));
        }
        Ok(Self { common: None, ..Self::of_folder(home, given).await? })
    }

    /// Something that only a holder of the sealing key can open.
    pub(super) fn proof(&self) -> String {
        self.all.seal(b"", &proof_binding(), clock::time(i64::from(u32::MAX)))
    }

    pub(super) fn opens(&self, proof: &str) -> bool {
        self.all.open(proof, &proof_binding(), UNIX_EPOCH).is_ok()
    }

    /// Refuses a node that cannot open what the node before it seals. Leaving its own proof for the
    /// next one lets the key be rotated.
    #[cfg(feature = "postgres")]
    pub(super) async fn agree_with_other_nodes(&self, db: &super::Db, place: String) -> Result<(), Error> {
        use super::db::query;
        let mut tx = db.begin().await?;
        if let Some(row) = query("DELETE FROM key_proof RETURNING proof").optional(&mut tx).await?
            && !self.opens(&row.get::<String>("proof")?)
        {
            return Err(Error::WrongKey(place));
        }
        query("INSERT INTO key_proof (proof) VALUES ($1)").bind(self.proof()).execute(&mut tx).await?;
        tx.commit().await
    }
}

fn proof_binding() -> Digest {
    Digest::of(&["key proof"])
}
