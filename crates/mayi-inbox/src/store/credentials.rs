//! Sign-in codes and browser sessions. Only digests are kept, so reading the store signs nobody in.

use std::time::{Duration, SystemTime};

use mayi_core::{Digest, random_id};

use super::db::query;
use super::{Store, clock};
use crate::Error;

#[derive(Clone, Copy)]
pub(crate) enum Credential {
    /// Travels in a URL, and is exchanged once for a session.
    Code,
    /// Lives in a cookie.
    Session,
}

impl Credential {
    pub(crate) fn lifetime(self) -> Duration {
        match self {
            Self::Code => Duration::from_mins(2),
            Self::Session => Duration::from_hours(7 * 24),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Session => "session",
        }
    }

    /// Covers the kind, so that one cannot stand in for the other.
    fn digest(self, secret: &str) -> String {
        Digest::of(&[self.name(), secret]).to_string()
    }
}

impl Store {
    /// Makes a credential for `person`, and returns its secret.
    pub(crate) async fn issue(&self, kind: Credential, person: &str) -> Result<String, Error> {
        let (secret, now) = (random_id::<24>(), clock::now());
        let mut tx = self.begin().await?;
        query("DELETE FROM credentials WHERE expires_at <= $1").bind(now).execute(&mut tx).await?;
        query(
            "INSERT INTO credentials (digest, kind, person, issued_at, expires_at) VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(kind.digest(&secret))
        .bind(kind.name())
        .bind(person)
        .bind(now)
        .bind(now + clock::span(kind.lifetime()))
        .execute(&mut tx)
        .await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// Uses a code up, and returns whose it was.
    pub(crate) async fn redeem(&self, code: &str) -> Result<Option<String>, Error> {
        let mut tx = self.begin().await?;
        let person = query("DELETE FROM credentials WHERE digest = $1 AND expires_at > $2 RETURNING person")
            .bind(Credential::Code.digest(code))
            .bind(clock::now())
            .optional(&mut tx)
            .await?;
        tx.commit().await?;
        person.map(|row| row.get("person")).transpose()
    }

    /// Whose session this is, and when it ends.
    pub(crate) async fn session(&self, secret: &str) -> Result<Option<(String, SystemTime)>, Error> {
        let found = query("SELECT person, expires_at FROM credentials WHERE digest = $1 AND expires_at > $2")
            .bind(Credential::Session.digest(secret))
            .bind(clock::now())
            .optional(self.db().await?)
            .await?;
        found.map(|row| Ok((row.get("person")?, clock::time(row.get("expires_at")?)))).transpose()
    }
}
