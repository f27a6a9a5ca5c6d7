//! Small sealed values that outlive a process and that every node can read.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mayi_core::seal::Keyring;
use mayi_core::{Digest, random_id};

use super::db::{Row, query};
use super::{Store, clock};
use crate::Error;

/// The values of one kind, by key. Each is sealed, and is gone once it expires. Keys are not sealed.
///
/// A write that returns has reached the disk. One that fails may or may not have.
#[derive(Clone, Copy, Debug)]
pub struct Shelf<'a> {
    store: &'a Store,
    kind: &'static str,
}

/// A value on a [`Shelf`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Item {
    /// Its key.
    pub key: String,
    /// What was put there.
    pub value: String,
    /// When it goes.
    pub expires_at: SystemTime,
    version: String,
}

/// What must be there for a write to happen.
enum Expect<'a> {
    Anything,
    Nothing,
    Version(&'a str),
}

impl Store {
    /// The values of one kind, such as `"task"`.
    pub fn shelf(&self, kind: &'static str) -> Shelf<'_> {
        Shelf { store: self, kind }
    }
}

impl Shelf<'_> {
    /// The value under `key`. One that cannot be unsealed is an error, and is never taken as absent.
    pub async fn get(&self, key: &str) -> Result<Option<Item>, Error> {
        let (row, keys) = (self.row(key).await?, self.store.key().await?);
        row.map(|row| self.read(&row, keys)).transpose()
    }

    /// Like [`Shelf::get`], for a value that can be had again if it cannot be unsealed.
    pub(super) async fn get_if_readable(&self, key: &str) -> Result<Option<Item>, Error> {
        let (row, keys) = (self.row(key).await?, self.store.key().await?);
        Ok(row.and_then(|row| self.read(&row, keys).ok()))
    }

    async fn row(&self, key: &str) -> Result<Option<Row>, Error> {
        let select = query("SELECT * FROM shelves WHERE kind = $1 AND digest = $2 AND expires_at > $3");
        let select = select.bind(self.kind).bind(self.binding(key).to_string()).bind(clock::now());
        select.optional(self.store.db().await?).await
    }

    /// All values, in the order of their keys. Those that cannot be unsealed are logged and left out.
    pub async fn list(&self) -> Result<Vec<Item>, Error> {
        let select = query("SELECT * FROM shelves WHERE kind = $1 AND expires_at > $2");
        let rows = select.bind(self.kind).bind(clock::now()).all(self.store.db().await?).await?;
        let keys = self.store.key().await?;
        let read = |row| self.read(row, keys).inspect_err(|error| tracing::warn!("{error}")).ok();
        let mut items: Vec<_> = rows.iter().filter_map(read).collect();
        items.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(items)
    }

    /// Stores a value for `lifetime`, in place of any other.
    pub async fn put(&self, key: &str, value: &str, lifetime: Duration) -> Result<(), Error> {
        self.write(key, value, lifetime, Expect::Anything).await.map(drop)
    }

    /// Stores a value unless the key has one. Of several that race, exactly one gets `Some`.
    pub async fn insert(&self, key: &str, value: &str, lifetime: Duration) -> Result<Option<Item>, Error> {
        self.write(key, value, lifetime, Expect::Nothing).await
    }

    /// Replaces `seen`, unless it was written, was removed or has expired since: that gives `None`.
    pub async fn swap(&self, seen: &Item, value: &str, lifetime: Duration) -> Result<Option<Item>, Error> {
        self.write(&seen.key, value, lifetime, Expect::Version(&seen.version)).await
    }

    /// Removes a value. Of several that race, exactly one gets `true`.
    pub async fn remove(&self, key: &str) -> Result<bool, Error> {
        let mut tx = self.store.begin().await?;
        let delete = query("DELETE FROM shelves WHERE kind = $1 AND digest = $2 AND expires_at > $3");
        let delete = delete.bind(self.kind).bind(self.binding(key).to_string()).bind(clock::now());
        let removed = delete.execute(&mut tx).await? == 1;
        tx.commit().await?;
        Ok(removed)
    }

    async fn write(
        &self,
        key: &str,
        value: &str,
        lifetime: Duration,
        expect: Expect<'_>,
    ) -> Result<Option<Item>, Error> {
        let (keys, binding) = (self.store.key().await?, self.binding(key));
        let mut tx = self.store.begin().await?;
        let now = clock::now();
        query("DELETE FROM shelves WHERE expires_at <= $1").bind(now).execute(&mut tx).await?;
        let select = query("SELECT version FROM shelves WHERE kind = $1 AND digest = $2");
        let found = select.bind(self.kind).bind(binding.to_string()).optional(&mut tx).await?;
        let found: Option<String> = found.map(|row| row.get("version")).transpose()?;
        match expect {
            Expect::Nothing if found.is_some() => return Ok(None),
            Expect::Version(seen) if found.as_deref() != Some(seen) => return Ok(None),
            _ => {}
        }
        let (version, expires) = (random_id::<12>(), now.saturating_add(clock::span(lifetime)));
        let expires_at = clock::time(expires);
        query(
            "INSERT INTO shelves (kind, digest, name, value, version, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (kind, digest) DO UPDATE SET value = $4, version = $5, expires_at = $6",
        )
        .bind(self.kind)
        .bind(binding.to_string())
        .bind(key)
        .bind(keys.seal(value.as_bytes(), &binding, expires_at))
        .bind(&version)
        .bind(expires)
        .execute(&mut tx)
        .await?;
        tx.commit().await?;
        Ok(Some(Item { key: key.into(), value: value.into(), expires_at, version }))
    }

    fn read(&self, row: &Row, keys: &Keyring) -> Result<Item, Error> {
        let key: String = row.get("name")?;
        // The query has judged the expiry, a moment ago.
        let plain = keys.open(&row.get::<String>("value")?, &self.binding(&key), UNIX_EPOCH).ok();
        let value = plain.and_then(|plain| String::from_utf8(plain).ok()).ok_or_else(|| {
            Error::Database(format!("a stored {} cannot be unsealed: it or the key was changed", self.kind))
        })?;
        Ok(Item { key, value, expires_at: clock::time(row.get("expires_at")?), version: row.get("version")? })
    }

    /// A value copied to another key or kind does not open there.
    fn binding(&self, key: &str) -> Digest {
        Digest::of(&["shelf", self.kind, key])
    }
}
