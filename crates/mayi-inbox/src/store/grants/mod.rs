//! Grants: leave for some calls of a tool to run without a question. Here they are listed and ended.

mod cover;
pub(super) mod give;

use std::time::{Duration, SystemTime};

use mayi_core::extras::Span;
use serde::{Serialize, Serializer};

use super::audit::{Event, Record};
use super::db::{Row, query};
use super::{Decider, Store, Tx, clock};
use crate::Error;

/// The end of a grant that lasts until it is revoked.
pub(super) const NEVER: i64 = i64::MAX;
const CONNECTION_ENDED: &str = "its connection ended";

/// A grant in force. It serialises as the API and the command line show it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Grant {
    /// The id of the question on whose card it was given.
    pub id: String,
    /// Whose calls it covers.
    pub caller: String,
    /// The host whose call was approved.
    pub host: String,
    /// The server's name.
    pub server: String,
    /// The tool's name.
    pub tool: String,
    /// Which of its calls it covers, in words.
    pub scope: String,
    /// How long it lasts.
    pub span: Span,
    /// Who gave it.
    pub granted_by: String,
    /// When they did.
    #[serde(serialize_with = "rfc3339")]
    pub granted_at: SystemTime,
    /// When it ends, if it lasts for an hour.
    #[serde(serialize_with = "rfc3339_or_null")]
    pub expires_at: Option<SystemTime>,
    /// How many calls it has let through, besides the approved one.
    pub uses: i64,
}

impl Grant {
    /// A connection's grant ends this long after [`Store::renew_grant`] was last called for it.
    pub const LEASE: Duration = Duration::from_secs(15);

    fn from_row(row: &Row) -> Result<Self, Error> {
        let until: i64 = row.get("expires_at")?;
        let span = match row.get::<Option<String>>("connection")? {
            Some(_) => Span::Connection,
            None if until == NEVER => Span::Always,
            None => Span::Hour,
        };
        Ok(Self {
            id: row.get("id")?,
            caller: row.get("caller")?,
            host: row.get("host")?,
            server: row.get("server")?,
            tool: row.get("tool")?,
            scope: row.get("scope")?,
            span,
            granted_by: row.get("granted_by")?,
            granted_at: clock::time(row.get("granted_at")?),
            expires_at: (span == Span::Hour).then(|| clock::time(until)),
            uses: row.get("uses")?,
        })
    }
}

impl Store {
    /// The grants in force, oldest first.
    pub async fn grants(&self) -> Result<Vec<Grant>, Error> {
        let (db, now) = (self.db().await?, clock::now());
        let overdue = query("SELECT id FROM grants WHERE expires_at <= $1 LIMIT 1").bind(now);
        if overdue.optional(db).await?.is_some()
            && let Some(mut tx) = db.begin_unless_locked_out().await?
        {
            end_overdue(&mut tx).await?;
            self.commit(tx).await?;
        }
        let rows = query("SELECT * FROM grants WHERE expires_at > $1 ORDER BY granted_at, id")
            .bind(now)
            .all(db)
            .await?;
        rows.iter().map(Grant::from_row).collect()
    }

    /// Takes a grant back. One that is not in force gives [`Error::NoGrant`].
    pub async fn revoke_grant(&self, id: &str, by: &Decider) -> Result<(), Error> {
        if self.end_grant(id, Some(by), "").await? { Ok(()) } else { Err(Error::NoGrant(id.into())) }
    }

    /// Extends the lease of a connection's grant. Returns whether the grant is still in force.
    pub async fn renew_grant(&self, id: &str) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        let now = clock::now();
        let renew = query(
            "UPDATE grants SET expires_at = $2 WHERE id = $1 AND connection IS NOT NULL AND expires_at > $3",
        );
        let renewed = renew.bind(id).bind(now + clock::span(Grant::LEASE)).bind(now).execute(&mut tx).await?;
        tx.commit().await?;
        Ok(renewed == 1)
    }

    /// Ends a grant whose connection is closing.
    pub async fn release_grant(&self, id: &str) -> Result<(), Error> {
        self.end_grant(id, None, CONNECTION_ENDED).await.map(drop)
    }

    async fn end_grant(&self, id: &str, by: Option<&Decider>, why: &str) -> Result<bool, Error> {
        let mut tx = self.begin().await?;
        end_overdue(&mut tx).await?;
        let row = query("SELECT * FROM grants WHERE id = $1").bind(id).optional(&mut tx).await?;
        let grant = row.as_ref().map(Grant::from_row).transpose()?;
        if let Some(grant) = &grant {
            end(&mut tx, grant, by, why).await?;
        }
        self.commit(tx).await?;
        Ok(grant.is_some())
    }
}

pub(super) async fn end_those_of(tx: &mut Tx, person: &str) -> Result<u64, Error> {
    // One that was given in a host's dialog is in the host's name, and its question in the person's.
    let select = query(
        "SELECT * FROM grants WHERE granted_by = $1 OR (SELECT person FROM questions WHERE questions.id = grants.id) = $1",
    );
    let mut count = 0;
    for row in select.bind(person).all(&mut *tx).await? {
        end(tx, &Grant::from_row(&row)?, None, "its giver's access was revoked").await?;
        count += 1;
    }
    Ok(count)
}

/// Ends the grant that was given on a question's card, if it is still in force.
pub(super) async fn take_back(tx: &mut Tx, question: &str, by: &Decider) -> Result<(), Error> {
    match query("SELECT * FROM grants WHERE id = $1").bind(question).optional(&mut *tx).await? {
        Some(row) => end(tx, &Grant::from_row(&row)?, Some(by), "its yes was taken back").await,
        None => Ok(()),
    }
}

async fn end_overdue(tx: &mut Tx) -> Result<(), Error> {
    for row in query("SELECT * FROM grants WHERE expires_at <= $1").bind(clock::now()).all(&mut *tx).await? {
        let grant = Grant::from_row(&row)?;
        let why = if grant.span == Span::Hour { "its hour is over" } else { CONNECTION_ENDED };
        end(tx, &grant, None, why).await?;
    }
    Ok(())
}

async fn end(tx: &mut Tx, grant: &Grant, by: Option<&Decider>, why: &str) -> Result<(), Error> {
    query("DELETE FROM grants WHERE id = $1").bind(&grant.id).execute(&mut *tx).await?;
    let event = if by.is_some() { Event::GrantRevoked } else { Event::GrantEnded };
    tx.record(record(grant, event, by, why));
    Ok(())
}

fn record(grant: &Grant, event: Event, by: Option<&Decider>, detail: &str) -> Record {
    Record {
        question: grant.id.clone(),
        caller: grant.caller.clone(),
        host: grant.host.clone(),
        server: grant.server.clone(),
        tool: Some(grant.tool.clone()),
        by: by.map(|by| by.name.clone()),
        channel: by.map(|by| by.channel),
        detail: (!detail.is_empty()).then(|| detail.into()),
        ..Record::bare(event, "approval")
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    let time = jiff::Timestamp::try_from(*time).unwrap_or(jiff::Timestamp::MAX);
    serializer.collect_str(&format_args!("{time:.3}"))
}

fn rfc3339_or_null<S: Serializer>(time: &Option<SystemTime>, serializer: S) -> Result<S::Ok, S::Error> {
    match time {
        Some(time) => rfc3339(time, serializer),
        None => serializer.serialize_none(),
    }
}
