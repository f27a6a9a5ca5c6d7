//! Inviting people, listing them, and taking their access away.

use mayi_core::{Outcome, Silence};

use super::person::{Person, check_group};
use super::{accounts, votes};
use crate::store::audit::{Event, Record};
use crate::store::credentials::{self, Credential};
use crate::store::db::{On, query};
use crate::store::{Tx, api_keys, decide, grants};
use crate::{Error, Store};

/// What a revocation has ended.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Revoked {
    pub was_known: bool,
    pub sessions: u64,
    /// By name.
    pub keys: Vec<String>,
    pub grants: u64,
    pub accounts: u64,
    pub open_questions: u64,
    pub unused_yeses: u64,
    pub votes: u64,
}

/// Withdraws the questions that were asked for a person, and voids the unused yeses that they had a part in.
async fn end_questions(tx: &mut Tx, name: &str, ended: &mut Revoked) -> Result<(), Error> {
    let select = query(
        "SELECT id FROM questions WHERE live_until IS NOT NULL AND NOT delivered
           AND (person = $1 OR lower(decided_by) = $1 OR votes <> '[]')",
    );
    for row in select.bind(name).all(&mut *tx).await? {
        let entry = decide::load(&mut *tx, &row.get::<String>("id")?).await?;
        let is_requester = entry.person.as_deref() == Some(name);
        let decider = entry.settlement.as_ref().and_then(|it| it.by.as_ref());
        let has_said_yes =
            entry.has_vote_of(name) || decider.is_some_and(|by| by.name.eq_ignore_ascii_case(name));
        if entry.settlement.is_none() && is_requester {
            decide::settle(tx, &entry, &Outcome::Unanswered(Silence::Withdrawn), None).await?;
            ended.open_questions += 1;
        } else if entry.is_accepted() && (is_requester || has_said_yes) {
            ended.unused_yeses += 1;
        } else {
            continue;
        }
        decide::discard(tx, &entry, "access revoked").await?;
    }
    Ok(())
}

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
        tx.record(Record::of_person(&name, Event::Invited, detail));
        self.commit(tx).await?;
        Ok(code)
    }

    /// The groups of a person's last invitation. A revoked person has none.
    #[doc(hidden)]
    pub async fn invited_groups(&self, name: &str) -> Result<Vec<String>, Error> {
        let select = query("SELECT invited_groups FROM people WHERE name = $1 AND NOT revoked");
        let Some(row) = select.bind(Person::name_from(name)?).optional(self.db().await?).await? else {
            return Ok(Vec::new());
        };
        Ok(serde_json::from_str(&row.get::<String>("invited_groups")?)?)
    }

    /// Ends all that is a person's, and bars them until they are invited again: their sessions, invitations, keys,
    /// grants, accounts at servers, open questions and votes, and any yes of theirs that has not been used.
    /// Returns whether they were known: a stranger is barred all the same.
    pub async fn revoke_person(&self, name: &str) -> Result<bool, Error> {
        Ok(self.revoke_and_count(name).await?.was_known)
    }

    /// Like [`Store::revoke_person`], and says what that has ended.
    #[doc(hidden)]
    pub async fn revoke_and_count(&self, name: &str) -> Result<Revoked, Error> {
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
        let mut ended = Revoked::default();
        credentials::void(&mut tx, Credential::Invitation, &name).await?;
        for kind in [Credential::InvitedSession, Credential::ProviderSession] {
            ended.sessions += credentials::void(&mut tx, kind, &name).await?;
        }
        tx.record(Record::of_person(&name, Event::AccessRevoked, None));
        ended.keys = api_keys::revoke_those_of(&mut tx, &name).await?;
        ended.grants = grants::end_those_of(&mut tx, &name).await?;
        ended.accounts = accounts::remove_those_of(&mut tx, &name).await?;
        end_questions(&mut tx, &name, &mut ended).await?;
        ended.votes = votes::recount(&mut tx, &name).await?;
        self.commit(tx).await?;
        Ok(Revoked { was_known: known || !ended.keys.is_empty(), ..ended })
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
