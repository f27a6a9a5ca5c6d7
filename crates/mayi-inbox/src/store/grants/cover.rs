//! Whether the grants in force cover a call.

use mayi_core::Question;
use mayi_core::extras::{GrantOffer, Scope, Span};

use super::{Grant, end, end_overdue, record};
use crate::Error;
use crate::store::audit::{Event, Record};
use crate::store::db::{On, query};
use crate::store::questions::live;
use crate::store::{NewQuestion, Store, clock};

/// A grant in force, with what it is bound to.
pub(super) struct Held {
    pub(super) grant: Grant,
    pub(super) key: String,
    pub(super) parts: Vec<String>,
    pub(super) definition: String,
    pub(super) in_host: bool,
}

/// The grants with an offer's binding that `connection` may use, oldest first.
pub(super) async fn held(
    on: impl Into<On<'_>>,
    offer: &GrantOffer,
    connection: &str,
) -> Result<Vec<Held>, Error> {
    let select = query(
        "SELECT * FROM grants WHERE binding = $1 AND expires_at > $2 AND (connection IS NULL OR connection = $3)
         ORDER BY granted_at, id",
    );
    let mut held = Vec::new();
    for row in select.bind(&offer.binding).bind(clock::now()).bind(connection).all(on).await? {
        held.push(Held {
            grant: Grant::from_row(&row)?,
            key: row.get("scope_key")?,
            parts: serde_json::from_str(&row.get::<String>("scope_parts")?)?,
            definition: row.get("definition")?,
            in_host: row.get("in_host")?,
        });
    }
    Ok(held)
}

impl Held {
    /// Whether it is of a kind that this call's card would offer.
    pub(super) fn counts_for(&self, offer: &GrantOffer) -> bool {
        self.definition == offer.definition
            && offer.spans.contains(&self.grant.span)
            && !(self.in_host && offer.needs_inbox)
    }
}

/// The grants that together cover the call. Empty if they do not.
pub(super) fn covering<'a>(held: &'a [Held], offer: &GrantOffer) -> Vec<&'a Grant> {
    let within = |scope: &Scope| {
        let alike: Vec<_> = held.iter().filter(|it| it.key == scope.key && it.counts_for(offer)).collect();
        if scope.parts.is_empty() {
            return alike.first().map(|it| vec![&it.grant]);
        }
        let mut used: Vec<&Grant> = Vec::new();
        for part in &scope.parts {
            let grant = &alike.iter().find(|it| it.parts.contains(part))?.grant;
            if used.iter().all(|it| it.id != grant.id) {
                used.push(grant);
            }
        }
        Some(used)
    };
    offer.scopes.iter().find_map(within).unwrap_or_default()
}

fn offer_of(new: &NewQuestion) -> Option<&GrantOffer> {
    match &new.question {
        Question::Approval(call) if new.approvers.is_none() => call.extras.grant.as_ref(),
        _ => None,
    }
}

impl Store {
    /// Whether a grant, of a kind that this call's card would offer, lets it run. The use is audited.
    ///
    /// A call that has a question already is decided by that: a grant does not undo a no.
    pub async fn use_grant(&self, new: &NewQuestion, connection: &str) -> Result<bool, Error> {
        Ok(self.use_which_grant(new, connection).await?.is_some())
    }

    /// Like [`Store::use_grant`], and gives the id of the grant.
    #[doc(hidden)]
    pub async fn use_which_grant(
        &self,
        new: &NewQuestion,
        connection: &str,
    ) -> Result<Option<String>, Error> {
        let Some(offer) = offer_of(new) else { return Ok(None) };
        if held(self.db().await?, offer, connection).await?.is_empty() {
            return Ok(None);
        }
        self.sweep().await?;
        let mut tx = self.begin().await?;
        end_overdue(&mut tx).await?;
        let held = held(&mut tx, offer, connection).await?;
        // A lasting grant waits for a person to accept the new definition.
        for stale in
            held.iter().filter(|it| it.definition != offer.definition && it.grant.span != Span::Always)
        {
            end(&mut tx, &stale.grant, None, "the tool's definition changed").await?;
        }
        let is_asked = live(&mut tx, &new.fingerprint).await?.is_some();
        let used = if is_asked { Vec::new() } else { covering(&held, offer) };
        for grant in &used {
            query("UPDATE grants SET uses = uses + 1 WHERE id = $1").bind(&grant.id).execute(&mut tx).await?;
        }
        if let Some(grant) = used.first() {
            let record = record(grant, Event::GrantUsed, None, &format!("granted by {}", grant.granted_by));
            let record = Record { host: new.host.clone(), ..record.with_arguments(&new.question) };
            tx.record(record);
        }
        self.commit(tx).await?;
        Ok(used.first().map(|grant| grant.id.clone()))
    }

    /// Whether [`Store::use_grant`] would find a grant for this call. It uses none.
    pub async fn has_grant(&self, new: &NewQuestion, connection: &str) -> Result<bool, Error> {
        let Some(offer) = offer_of(new) else { return Ok(false) };
        Ok(!covering(&held(self.db().await?, offer, connection).await?, offer).is_empty())
    }
}
