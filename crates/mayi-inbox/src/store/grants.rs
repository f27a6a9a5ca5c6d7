//! Grants: leave for a tool to run without a question, for one connection or for an hour.

use std::time::{Duration, SystemTime};

use mayi_core::Question;
use mayi_core::extras::{Rider, Span};
use serde::{Serialize, Serializer};

use super::audit::{self, Event, Record};
use super::db::{Row, query};
use super::questions::live;
use super::{Approved, Decider, Entry, NewQuestion, Settlement, Store, Tx, clock};
use crate::Error;

const HOUR: Duration = Duration::from_secs(3_600);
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
    /// How long it lasts.
    pub span: Span,
    /// Who gave it.
    pub granted_by: String,
    /// When they did.
    #[serde(serialize_with = "rfc3339")]
    pub granted_at: SystemTime,
    /// When it ends, unless that is with its connection.
    #[serde(serialize_with = "rfc3339_or_null")]
    pub expires_at: Option<SystemTime>,
    /// How many calls it has let through, besides the approved one.
    pub uses: i64,
}

impl Grant {
    /// A connection's grant ends this long after [`Store::renew_grant`] was last called for it.
    pub const LEASE: Duration = Duration::from_secs(15);

    fn from_row(row: &Row) -> Result<Self, Error> {
        let by_the_hour = row.get::<Option<String>>("connection")?.is_none();
        Ok(Self {
            id: row.get("id")?,
            caller: row.get("caller")?,
            host: row.get("host")?,
            server: row.get("server")?,
            tool: row.get("tool")?,
            span: if by_the_hour { Span::Hour } else { Span::Connection },
            granted_by: row.get("granted_by")?,
            granted_at: clock::time(row.get("granted_at")?),
            expires_at: by_the_hour.then_some(clock::time(row.get("expires_at")?)),
            uses: row.get("uses")?,
        })
    }
}

impl Store {
    /// Starts the grant that came with an approval, if one did. `connection` is a random name that only
    /// the connection which made the call knows, so the grant is of no use once that has gone.
    pub async fn start_grant(&self, approved: Approved, connection: &str) -> Result<Option<Grant>, Error> {
        let entry = approved.entry();
        let Entry { question: Question::Approval(call), settlement, .. } = entry else { return Ok(None) };
        let (Some(Rider::Grant(span)), Some(offer), Some(Settlement { by: Some(by), at, .. })) =
            (&call.extras.rider, &call.extras.grant, settlement)
        else {
            return Ok(None);
        };
        let (connection, until) = match span {
            Span::Hour => (None, *at + HOUR),
            _ => (Some(connection.to_owned()), clock::system_time() + Grant::LEASE),
        };
        let mut tx = self.begin().await?;
        let revoked = query("SELECT name FROM people WHERE name = $1 AND revoked").bind(&by.name);
        if revoked.optional(&mut tx).await?.is_some() {
            return Ok(None);
        }
        let row = query(
            "INSERT INTO grants (id, binding, definition, connection, caller, host, server, tool, granted_by,
                                 granted_at, expires_at, uses)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0) RETURNING *",
        )
        .bind(&entry.id)
        .bind(&offer.binding)
        .bind(&offer.definition)
        .bind(connection.as_ref())
        .bind(&entry.caller)
        .bind(&entry.host)
        .bind(&entry.server)
        .bind(&call.tool)
        .bind(&by.name)
        .bind(clock::millis(*at))
        .bind(clock::millis(until))
        .one(&mut tx)
        .await?;
        let grant = Grant::from_row(&row)?;
        audit::append(&mut tx, record(&grant, Event::Granted, Some(by), &span.to_string())).await?;
        self.commit(tx).await?;
        Ok(Some(grant))
    }

    /// Whether a grant, of a kind that this call's card would offer, lets it run. The use is audited.
    ///
    /// A call that has a question already is decided by that: a grant does not undo a no.
    pub async fn use_grant(&self, new: &NewQuestion, connection: &str) -> Result<bool, Error> {
        let Question::Approval(call) = &new.question else { return Ok(false) };
        let (Some(offer), None) = (&call.extras.grant, &new.approvers) else { return Ok(false) };
        let bound =
            || query("SELECT * FROM grants WHERE binding = $1 ORDER BY granted_at").bind(&offer.binding);
        if bound().all(self.db().await?).await?.is_empty() {
            return Ok(false);
        }
        self.sweep().await?;
        let mut tx = self.begin().await?;
        end_overdue(&mut tx).await?;
        let mut found = None;
        for row in bound().all(&mut tx).await? {
            let grant = Grant::from_row(&row)?;
            let is_ours = row.get::<Option<String>>("connection")?.is_none_or(|it| it == connection);
            if is_ours && row.get::<String>("definition")? != offer.definition {
                end(&mut tx, &grant, None, "the tool's definition changed").await?;
            } else if is_ours && offer.spans.contains(&grant.span) {
                found.get_or_insert(grant);
            }
        }
        let is_asked = live(&mut tx, &new.fingerprint).await?.is_some();
        let found = found.filter(|_| !is_asked);
        if let Some(grant) = &found {
            query("UPDATE grants SET uses = uses + 1 WHERE id = $1").bind(&grant.id).execute(&mut tx).await?;
            let used = record(grant, Event::GrantUsed, None, &format!("granted by {}", grant.granted_by));
            let used = Record { host: new.host.clone(), ..used.with_arguments(&new.question) };
            audit::append(&mut tx, used).await?;
        }
        self.commit(tx).await?;
        Ok(found.is_some())
    }

    /// Whether [`Store::use_grant`] would find a grant for this call. It uses none.
    pub async fn has_grant(&self, new: &NewQuestion, connection: &str) -> Result<bool, Error> {
        let Question::Approval(call) = &new.question else { return Ok(false) };
        let (Some(offer), None) = (&call.extras.grant, &new.approvers) else { return Ok(false) };
        let select = query(
            "SELECT * FROM grants WHERE binding = $1 AND definition = $2 AND expires_at > $3
                                    AND (connection IS NULL OR connection = $4)",
        );
        let select = select.bind(&offer.binding).bind(&offer.definition).bind(clock::now()).bind(connection);
        for row in select.all(self.db().await?).await? {
            if offer.spans.contains(&Grant::from_row(&row)?.span) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The grants in force, oldest first.
    pub async fn grants(&self) -> Result<Vec<Grant>, Error> {
        let mut tx = self.begin().await?;
        end_overdue(&mut tx).await?;
        let rows = query("SELECT * FROM grants ORDER BY granted_at, id").all(&mut tx).await?;
        self.commit(tx).await?;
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

pub(super) async fn end_those_of(tx: &mut Tx, person: &str) -> Result<(), Error> {
    for row in query("SELECT * FROM grants WHERE granted_by = $1").bind(person).all(&mut *tx).await? {
        end(tx, &Grant::from_row(&row)?, None, "its giver's access was revoked").await?;
    }
    Ok(())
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
    audit::append(tx, record(grant, event, by, why)).await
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
