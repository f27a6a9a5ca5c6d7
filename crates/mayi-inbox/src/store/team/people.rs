//! Inviting people, listing them, and taking their access away.

use super::person::{Person, check_group};
use super::votes;
use crate::store::audit::{self, Event, Record};
use crate::store::credentials::{self, Credential};
use crate::store::db::{On, query};
use crate::store::grants;
use crate::{Error, Store};

impl Store {
    /// Adds a person or restores a revoked one, in exactly these groups besides the provider's.
    ///
    /// Returns a code that signs its holder in once, within a week. Their earlier codes are void.
    pub async fn invite(&self, name: &str, groups: &[String]) -> Result<String, Error> {
        let name = Person::name_from(name)?;
        groups.iter().try_for_each(|group| check_group(group))?;
        let mut tx = self.begin().await?;
        query(
            "INSERT INTO people (name, invited_groups) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET invited_groups = $2, revoked = FALSE, account = NULL",
        )
        .bind(&name)
        .bind(serde_json::to_string(groups)?)
        .execute(&mut tx)
        .await?;
        credentials::void(&mut tx, Credential::Invitation, &name).await?;
        let code = credentials::issue(&mut tx, Credential::Invitation, &name).await?;
        votes::recount(&mut tx, &name).await?;
        let detail = (!groups.is_empty()).then(|| format!("groups: {}", groups.join(", ")));
        audit::append(&mut tx, Record::of_person(&name, Event::Invited, detail)).await?;
        self.commit(tx).await?;
        Ok(code)
    }

    /// Ends a person's sessions, invitations, grants and votes on open questions, and bars them until they are
    /// invited again. Returns whether they were known: a stranger is barred all the same.
    pub async fn revoke_person(&self, name: &str) -> Result<bool, Error> {
        let name = Person::name_from(name)?;
        let mut tx = self.begin().await?;
        let known = find(&mut tx, &name).await?.is_some();
        query(
            "INSERT INTO people (name, revoked) VALUES ($1, TRUE)
             ON CONFLICT (name) DO UPDATE SET revoked = TRUE, provider_groups = '[]'",
        )
        .bind(&name)
        .execute(&mut tx)
        .await?;
        for kind in [Credential::Invitation, Credential::InvitedSession, Credential::ProviderSession] {
            credentials::void(&mut tx, kind, &name).await?;
        }
        audit::append(&mut tx, Record::of_person(&name, Event::AccessRevoked, None)).await?;
        grants::end_those_of(&mut tx, &name).await?;
        votes::recount(&mut tx, &name).await?;
        self.commit(tx).await?;
        Ok(known)
    }

    /// Everyone, by name.
    pub async fn people(&self) -> Result<Vec<Person>, Error> {
        let rows = query("SELECT * FROM people").all(self.db().await?).await?;
        let mut people = rows.iter().map(Person::from_row).collect::<Result<Vec<_>, _>>()?;
        people.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(people)
    }

    /// One person, if they are known.
    pub async fn person(&self, name: &str) -> Result<Option<Person>, Error> {
        find(self.db().await?, &name.to_ascii_lowercase()).await
    }
}

pub(super) async fn find(on: impl Into<On<'_>>, name: &str) -> Result<Option<Person>, Error> {
    let row = query("SELECT * FROM people WHERE name = $1").bind(name).optional(on).await?;
    row.as_ref().map(Person::from_row).transpose()
}
