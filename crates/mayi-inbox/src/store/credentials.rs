//! Sign-in codes and browser sessions. Only digests are kept, so reading the store signs nobody in.

use std::time::{Duration, SystemTime};

use mayi_core::{Digest, random_id};

use super::db::query;
use super::{Store, Tx, clock};
use crate::Error;

#[derive(Clone, Copy)]
pub(crate) enum Credential {
    /// Travels in a URL, and is exchanged once for a session.
    Code,
    /// Lives in a cookie.
    Session,
    /// Is sent to a person, and exchanged once for a session on a team's page.
    Invitation,
    /// Long, since the next one takes another invitation.
    InvitedSession,
    /// Short, since the provider does not say when someone leaves.
    ProviderSession,
}

impl Credential {
    pub(crate) fn lifetime(self) -> Duration {
        match self {
            Self::Code => Duration::from_mins(2),
            Self::Session | Self::Invitation => Duration::from_hours(7 * 24),
            Self::InvitedSession => Duration::from_hours(30 * 24),
            Self::ProviderSession => Duration::from_hours(12),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Code => "code",
            Self::Session => "session",
            Self::Invitation => "invitation",
            Self::InvitedSession => "invited session",
            Self::ProviderSession => "provider session",
        }
    }

    /// Covers the kind, so that one cannot stand in for the other.
    pub(super) fn digest(self, secret: &str) -> String {
        Digest::of(&[self.name(), secret]).to_string()
    }
}

impl Store {
    /// Makes a credential for `person`, and returns its secret.
    pub(crate) async fn issue(&self, kind: Credential, person: &str) -> Result<String, Error> {
        let mut tx = self.begin().await?;
        let secret = issue(&mut tx, kind, person).await?;
        tx.commit().await?;
        Ok(secret)
    }

    /// Uses a code up, and returns whose it was.
    pub(crate) async fn redeem(&self, code: &str) -> Result<Option<String>, Error> {
        let mut tx = self.begin().await?;
        let person = take(&mut tx, Credential::Code, code).await?;
        tx.commit().await?;
        Ok(person)
    }

    /// Whose credential this is, and when it ends.
    pub(crate) async fn holder(
        &self,
        kind: Credential,
        secret: &str,
    ) -> Result<Option<(String, SystemTime)>, Error> {
        let found = query("SELECT person, expires_at FROM credentials WHERE digest = $1 AND expires_at > $2")
            .bind(kind.digest(secret))
            .bind(clock::now())
            .optional(self.db().await?)
            .await?;
        found.map(|row| Ok((row.get("person")?, clock::time(row.get("expires_at")?)))).transpose()
    }
}

pub(super) async fn issue(tx: &mut Tx, kind: Credential, person: &str) -> Result<String, Error> {
    issue_as(tx, kind, person, random_id::<24>()).await
}

/// The same, with a secret that the caller has made.
pub(super) async fn issue_as(
    tx: &mut Tx,
    kind: Credential,
    person: &str,
    secret: String,
) -> Result<String, Error> {
    let now = clock::now();
    query("DELETE FROM credentials WHERE expires_at <= $1").bind(now).execute(&mut *tx).await?;
    query(
        "INSERT INTO credentials (digest, kind, person, issued_at, expires_at) VALUES ($1, $2, $3, $4, $5)",
    )
    .bind(kind.digest(&secret))
    .bind(kind.name())
    .bind(person)
    .bind(now)
    .bind(now + clock::span(kind.lifetime()))
    .execute(tx)
    .await?;
    Ok(secret)
}

/// Removes a credential, and returns whose it was.
pub(super) async fn take(tx: &mut Tx, kind: Credential, secret: &str) -> Result<Option<String>, Error> {
    let delete = query("DELETE FROM credentials WHERE digest = $1 AND expires_at > $2 RETURNING person");
    let row = delete.bind(kind.digest(secret)).bind(clock::now()).optional(tx).await?;
    row.map(|row| row.get("person")).transpose()
}

/// Removes all of a person's credentials of one kind, and counts them.
pub(super) async fn void(tx: &mut Tx, kind: Credential, person: &str) -> Result<u64, Error> {
    let delete = query("DELETE FROM credentials WHERE person = $1 AND kind = $2");
    delete.bind(person).bind(kind.name()).execute(tx).await
}
