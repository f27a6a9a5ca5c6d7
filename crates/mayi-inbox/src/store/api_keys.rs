//! The keys that callers bring. Only digests are kept, so reading the store lets nobody call.

use std::time::SystemTime;

use mayi_core::{Digest, random_id};

use super::db::query;
use super::{Store, Tx, clock};
use crate::Error;

/// What is known of a caller's key. It can never decide a question.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApiKey {
    /// Unique among the keys that are not revoked.
    pub name: String,
    /// The person that its caller acts for.
    pub person: Option<String>,
    /// What [`ApiKey::digest_of`] gives for its secret.
    pub digest: String,
    /// When it was made.
    pub created_at: SystemTime,
    /// When it was revoked.
    pub revoked_at: Option<SystemTime>,
}

impl ApiKey {
    /// How every secret begins.
    pub const PREFIX: &str = "mayi_";

    /// A secret is random and long, so a slow hash would add nothing.
    pub fn digest_of(secret: &str) -> String {
        Digest::of(&["api key", secret]).to_string()
    }
}

/// Revokes the keys that act for a person, and returns their names.
pub(super) async fn revoke_those_of(tx: &mut Tx, person: &str) -> Result<Vec<String>, Error> {
    let update = query(
        "UPDATE api_keys SET revoked_at = $1 WHERE lower(person) = $2 AND revoked_at IS NULL RETURNING name",
    );
    update.bind(clock::now()).bind(person).all(tx).await?.iter().map(|row| row.get("name")).collect()
}

impl Store {
    /// Makes a key, and returns its secret. `None` if a key that is not revoked has this name.
    pub async fn create_api_key(&self, name: &str, person: Option<&str>) -> Result<Option<String>, Error> {
        let secret = format!("{}{}", ApiKey::PREFIX, random_id::<32>());
        let mut tx = self.begin().await?;
        let made = query(
            "INSERT INTO api_keys (digest, name, person, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        )
        .bind(ApiKey::digest_of(&secret))
        .bind(name)
        .bind(person)
        .bind(clock::now())
        .execute(&mut tx)
        .await?;
        tx.commit().await?;
        Ok((made == 1).then_some(secret))
    }

    /// Revokes the key with this name, and says whether there was one.
    pub async fn revoke_api_key(&self, name: &str) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        let revoked = query("UPDATE api_keys SET revoked_at = $1 WHERE name = $2 AND revoked_at IS NULL")
            .bind(clock::now())
            .bind(name)
            .execute(&mut tx)
            .await?;
        tx.commit().await?;
        Ok(revoked == 1)
    }

    /// Every key, revoked or not, oldest first.
    pub async fn api_keys(&self) -> Result<Vec<ApiKey>, Error> {
        let sql =
            "SELECT digest, name, person, created_at, revoked_at FROM api_keys ORDER BY created_at, name";
        let rows = query(sql).all(self.db().await?).await?;
        let keys = rows.iter().map(|row| {
            let revoked_at: Option<i64> = row.get("revoked_at")?;
            Ok(ApiKey {
                name: row.get("name")?,
                person: row.get("person")?,
                digest: row.get("digest")?,
                created_at: clock::time(row.get("created_at")?),
                revoked_at: revoked_at.map(clock::time),
            })
        });
        keys.collect()
    }
}
