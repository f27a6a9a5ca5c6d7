//! Giving a grant. It starts in the transaction that records its yes.

use std::time::Duration;

use mayi_core::extras::{GrantOffer, Rider, Scope, Span};
use mayi_core::{Approval, Content, Outcome, Question};

use super::cover::{covering, held};
use super::{Grant, NEVER, end, record};
use crate::Error;
use crate::store::audit::Event;
use crate::store::db::query;
use crate::store::decide::settle;
use crate::store::rider::amend;
use crate::store::{Approved, Channel, Decider, Entry, Settlement, Store, Tx, clock};

const HOUR: Duration = Duration::from_secs(3_600);

/// Starts a grant on the card of `entry`, and approves the open calls that it covers.
pub(in crate::store) async fn give(
    tx: &mut Tx,
    entry: &Entry,
    (span, scope): (Span, &Scope),
    by: &Decider,
) -> Result<(), Error> {
    let Question::Approval(call) = &entry.question else { return Ok(()) };
    let Some(offer) = &call.extras.grant else { return Ok(()) };
    if let Some(scope) = what_is_new(tx, offer, span, scope).await? {
        insert(tx, (entry, call, offer), span, &scope, by).await?;
    }
    settle_covered(tx, &offer.binding, by).await
}

/// The part of `scope` that no grant holds yet. Those that the new one makes needless are ended, so that
/// to revoke one grant is to stop what it says.
async fn what_is_new(
    tx: &mut Tx,
    offer: &GrantOffer,
    span: Span,
    scope: &Scope,
) -> Result<Option<Scope>, Error> {
    let length = |span: Span| Span::ALL.iter().position(|it| *it == span);
    let mut alike = held(&mut *tx, offer, &offer.connection).await?;
    alike.retain(|it| it.key == scope.key);
    let (lasting, weaker): (Vec<_>, Vec<_>) =
        alike.iter().partition(|it| it.counts_for(offer) && length(it.grant.span) >= length(span));
    let mut new = scope.clone();
    new.parts.retain(|part| !lasting.iter().any(|it| it.parts.contains(part)));
    if new.parts.is_empty() && !lasting.is_empty() {
        return Ok(None);
    }
    for old in weaker.iter().filter(|old| old.parts.iter().all(|part| new.parts.contains(part))) {
        end(tx, &old.grant, None, "a newer grant took its place").await?;
    }
    Ok(Some(new))
}

async fn insert(
    tx: &mut Tx,
    (entry, call, offer): (&Entry, &Approval, &GrantOffer),
    span: Span,
    scope: &Scope,
    by: &Decider,
) -> Result<(), Error> {
    let now = clock::now();
    let (connection, until) = match span {
        Span::Always => (None, NEVER),
        Span::Hour => (None, now + clock::span(HOUR)),
        // Nothing renews its lease until the call comes for its yes.
        _ => (Some(&offer.connection), clock::millis(entry.expires_at).max(now + clock::span(Grant::LEASE))),
    };
    let row = query(
        "INSERT INTO grants (id, binding, definition, connection, caller, host, server, tool, granted_by,
                             granted_at, expires_at, uses, scope_key, scope_parts, scope, in_host, owner)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, 0, $12, $13, $14, $15, $16) RETURNING *",
    )
    .bind(&entry.id)
    .bind(&offer.binding)
    .bind(&offer.definition)
    .bind(connection)
    .bind(&entry.caller)
    .bind(&entry.host)
    .bind(&entry.server)
    .bind(&call.tool)
    .bind(&by.name)
    .bind(now)
    .bind(until)
    .bind(&scope.key)
    .bind(serde_json::to_string(&scope.parts)?)
    .bind(scope.sentence())
    .bind(by.channel == Channel::Host)
    .bind(&offer.owner)
    .one(&mut *tx)
    .await?;
    let grant = Grant::from_row(&row)?;
    tx.record(record(&grant, Event::Granted, Some(by), &format!("{span}: {}", grant.scope)));
    Ok(())
}

async fn settle_covered(tx: &mut Tx, binding: &str, by: &Decider) -> Result<(), Error> {
    // Only their ids, since each may be large.
    let open = query("SELECT id FROM questions WHERE binding = $1 AND status = 'open' ORDER BY seq");
    for row in open.bind(binding).all(&mut *tx).await? {
        let entry = crate::store::decide::load(&mut *tx, &row.get::<String>("id")?).await?;
        let Question::Approval(call) = &entry.question else { continue };
        let Some(offer) = call.extras.grant.as_ref().filter(|_| !entry.is_due()) else { continue };
        let held = held(&mut *tx, offer, &offer.connection).await?;
        if let Some(grant) = covering(&held, offer).last() {
            amend(tx, &entry, |extras| extras.covered_by = Some(grant.id.clone())).await?;
            settle(tx, &entry, &Outcome::Accepted(Content::new()), Some(by)).await?;
        }
    }
    Ok(())
}

impl Store {
    /// The grant that came with an approval, if one did and it is still in force. One for a connection is
    /// bound to `connection` here. That is a random name which only the connection that made the call knows,
    /// so the grant is of no use once that has gone.
    pub async fn start_grant(&self, approved: Approved, connection: &str) -> Result<Option<Grant>, Error> {
        let entry = approved.entry();
        let Entry { question: Question::Approval(call), settlement, .. } = entry else { return Ok(None) };
        let (Some(Rider::Grant(span)), Some(offer), Some(Settlement { by: Some(by), .. })) =
            (&call.extras.rider, &call.extras.grant, settlement)
        else {
            return Ok(None);
        };
        let mut tx = self.begin().await?;
        // A store of format 7 may hold a yes whose grant has not started.
        if let (None, Some(scope)) = (&call.extras.granted_scope, offer.scope(*span, None)) {
            let revoked = query("SELECT name FROM people WHERE name = $1 AND revoked").bind(&by.name);
            if revoked.optional(&mut tx).await?.is_none() {
                insert(&mut tx, (entry, call, offer), *span, scope, by).await?;
            }
        }
        query("UPDATE grants SET connection = $2, expires_at = $3 WHERE id = $1 AND connection IS NOT NULL")
            .bind(&entry.id)
            .bind(connection)
            .bind(clock::now() + clock::span(Grant::LEASE))
            .execute(&mut tx)
            .await?;
        let row = query("SELECT * FROM grants WHERE id = $1").bind(&entry.id).optional(&mut tx).await?;
        self.commit(tx).await?;
        row.as_ref().map(Grant::from_row).transpose()
    }
}
