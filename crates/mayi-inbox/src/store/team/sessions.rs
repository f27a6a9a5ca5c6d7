//! Signing in to a team's page, and out.

use std::time::SystemTime;

use mayi_core::{Digest, random_id};

use super::person::{Account, Person};
use super::votes;
use crate::store::audit::{Event, Record};
use crate::store::credentials::{self, Credential};
use crate::store::db::query;
use crate::store::{Tx, clock};
use crate::{Error, Store};

impl Store {
    /// Whom an invitation is for. Looking does not use it up.
    pub(crate) async fn invitee(&self, code: &str) -> Result<Option<String>, Error> {
        Ok(self.holder(Credential::Invitation, code).await?.map(|(name, _)| name))
    }

    /// Uses an invitation up, for a session with this secret. Returns whether it was good.
    pub(crate) async fn accept_invitation(&self, code: &str, secret: &str) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        let Some(name) = credentials::take(&mut tx, Credential::Invitation, code).await? else {
            return Ok(false);
        };
        // Only the provider keeps its groups current, so a session that has them must not outlast its word.
        let select = query("SELECT name FROM people WHERE name = $1 AND provider_groups <> '[]'");
        let kind = match select.bind(&name).optional(&mut tx).await? {
            Some(_) => Credential::ProviderSession,
            None => Credential::InvitedSession,
        };
        self.start_session(tx, (kind, secret.into()), &name, "by invitation").await?;
        Ok(true)
    }

    /// Signs in the owner of an account, and returns a session's secret.
    pub(crate) async fn admit(&self, account: &Account) -> Result<String, Error> {
        let name = Person::name_from(&account.email)?;
        let id = Digest::of(&[&account.issuer, &account.subject]).to_string();
        let mut tx = self.begin().await?;
        let known = query("SELECT * FROM people WHERE name = $1 OR account = $2").bind(&name).bind(&id);
        for row in known.all(&mut tx).await? {
            let (person, bound) = (Person::from_row(&row)?, row.get::<Option<String>>("account")?);
            let fault = if person.revoked {
                "this account's access was revoked"
            } else if person.name != name {
                // Else one person could vote twice by changing their address.
                "this account has signed in under another address"
            } else if bound.is_some_and(|bound| bound != id) {
                "another account has signed in under this address"
            } else {
                continue;
            };
            return Err(Error::People(fault.into()));
        }
        query(
            "INSERT INTO people (name, account, provider_groups) VALUES ($1, $2, $3)
             ON CONFLICT (name) DO UPDATE SET account = $2, provider_groups = $3",
        )
        .bind(&name)
        .bind(&id)
        .bind(serde_json::to_string(&account.groups)?)
        .execute(&mut tx)
        .await?;
        // A month's session must not keep the groups that the provider gives for half a day.
        credentials::void(&mut tx, Credential::InvitedSession, &name).await?;
        self.start_session(
            tx,
            (Credential::ProviderSession, random_id::<24>()),
            &name,
            &format!("through {}", account.issuer),
        )
        .await
    }

    /// Whose session this is, as they are now, and when it ends.
    pub(crate) async fn member(&self, secret: &str) -> Result<Option<(Person, SystemTime)>, Error> {
        let found = query(
            "SELECT people.*, expires_at FROM credentials JOIN people ON name = person
             WHERE digest IN ($1, $2) AND expires_at > $3 AND NOT revoked",
        )
        .bind(Credential::InvitedSession.digest(secret))
        .bind(Credential::ProviderSession.digest(secret))
        .bind(clock::now())
        .optional(self.db().await?)
        .await?;
        found.map(|row| Ok((Person::from_row(&row)?, clock::time(row.get("expires_at")?)))).transpose()
    }

    pub(crate) async fn sign_out(&self, secret: &str) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        for kind in [Credential::InvitedSession, Credential::ProviderSession] {
            if let Some(name) = credentials::take(&mut tx, kind, secret).await? {
                tx.record(Record::of_person(&name, Event::SignedOut, None));
            }
        }
        self.commit(tx).await
    }

    async fn start_session(
        &self,
        mut tx: Tx,
        (kind, secret): (Credential, String),
        name: &str,
        how: &str,
    ) -> Result<String, Error> {
        let seen = query("UPDATE people SET signed_in_at = $2 WHERE name = $1");
        seen.bind(name).bind(clock::now()).execute(&mut tx).await?;
        let secret = credentials::issue_as(&mut tx, kind, name, secret).await?;
        tx.record(Record::of_person(name, Event::SignedIn, Some(how.into())));
        votes::recount(&mut tx, name).await?;
        self.commit(tx).await?;
        Ok(secret)
    }
}
