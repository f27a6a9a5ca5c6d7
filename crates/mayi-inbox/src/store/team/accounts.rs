//! Each person's own credentials for the servers that take them. They are sealed, and bound to that person and
//! that server.

use std::time::Duration;

use mayi_core::random_id;
use serde::{Deserialize, Serialize};

use crate::store::Tx;
use crate::store::db::query;
use crate::{Error, Store};

const SHELF: &str = "account";
const FOR_GOOD: Duration = Duration::from_hours(100 * 365 * 24);

/// Not `Debug`, so that they cannot reach a log.
#[derive(Serialize, Deserialize)]
#[doc(hidden)]
pub struct Credentials {
    /// New each time that the person connects, and the same across refreshes.
    pub id: String,
    /// Stands for the address or the program that they were given for.
    pub destination: String,
    pub secret: String,
}

/// A person's name has no space.
fn key(person: &str, server: &str) -> String {
    format!("{person} {server}")
}

impl Store {
    /// Those that a key which is gone has sealed count as none, so that the person is asked again.
    #[doc(hidden)]
    pub async fn credentials(&self, person: &str, server: &str) -> Result<Option<Credentials>, Error> {
        let item = self.shelf(SHELF).get_if_readable(&key(person, server)).await?;
        Ok(item.and_then(|item| serde_json::from_str(&item.value).ok()))
    }

    pub(crate) async fn connect(
        &self,
        person: &str,
        server: &str,
        destination: &str,
        secret: &str,
    ) -> Result<(), Error> {
        let credentials =
            Credentials { id: random_id::<16>(), destination: destination.into(), secret: secret.into() };
        self.shelf(SHELF).put(&key(person, server), &serde_json::to_string(&credentials)?, FOR_GOOD).await?;
        // A revocation may have come while they were signing in.
        if self.person(person).await?.is_some_and(|it| it.revoked) {
            self.disconnect(person, server).await?;
        }
        Ok(())
    }

    /// Stores refreshed credentials, unless they have been removed or replaced meanwhile.
    #[doc(hidden)]
    pub async fn renew_credentials(
        &self,
        person: &str,
        server: &str,
        fresh: Credentials,
    ) -> Result<(), Error> {
        let shelf = self.shelf(SHELF);
        let Some(item) = shelf.get(&key(person, server)).await? else { return Ok(()) };
        if serde_json::from_str::<Credentials>(&item.value).is_ok_and(|old| old.id == fresh.id) {
            shelf.swap(&item, &serde_json::to_string(&fresh)?, FOR_GOOD).await?;
        }
        Ok(())
    }

    #[doc(hidden)]
    pub async fn disconnect(&self, person: &str, server: &str) -> Result<(), Error> {
        self.shelf(SHELF).remove(&key(person, server)).await.map(drop)
    }
}

pub(super) async fn remove_those_of(tx: &mut Tx, person: &str) -> Result<u64, Error> {
    let delete = query("DELETE FROM shelves WHERE kind = $1 AND substr(name, 1, length($2)) = $2");
    delete.bind(SHELF).bind(key(person, "")).execute(tx).await
}
