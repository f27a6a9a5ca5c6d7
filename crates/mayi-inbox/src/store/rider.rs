//! A yes that comes with an edit or a grant.

use mayi_core::extras::{Extras, Rider, Scope, Span, changed};
use mayi_core::json::Exact;
use mayi_core::{Approval, Content, Outcome, Question};

use super::audit::{Event, Record};
use super::db::query;
use super::decide::load;
use super::{Decider, Entry, Store, Tx, grants, listing};
use crate::{Error, check_arguments};

impl Store {
    /// Approves a call with an edit or a grant that its card offers.
    ///
    /// An edit that does not fit gets [`Error::BadEdit`], and the question stays open. One that changes
    /// nothing is a plain approval.
    pub async fn approve_with(&self, id: &str, rider: Rider, by: &Decider) -> Result<(), Error> {
        self.approve_with_scope(id, rider, None, by).await
    }

    /// Like [`Store::approve_with`]. A grant has the scope of this name, or else the usual one.
    #[doc(hidden)]
    pub async fn approve_with_scope(
        &self,
        id: &str,
        rider: Rider,
        scope: Option<&str>,
        by: &Decider,
    ) -> Result<(), Error> {
        let entry = self.get(id).await?;
        if entry.settlement.is_some() {
            return Err(Error::Settled(entry.id));
        }
        let Question::Approval(call) = &entry.question else {
            return Err(Error::Forbidden("only a tool call can be edited or granted"));
        };
        // Outside the write lock: a schema is a server's, and may be slow to check.
        let rider = checked(call, rider, scope)?;
        self.decide_with(id, Outcome::Accepted(Content::new()), rider, by).await
    }

    /// Records that a call did not run after all, though its approval was used.
    pub async fn overrule(&self, id: &str, why: &str) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        amend(&mut tx, &entry, |extras| extras.overruled = Some(why.into())).await?;
        let update = query("UPDATE questions SET delivered = $2 WHERE id = $1");
        update.bind(id).bind(false).execute(&mut tx).await?;
        let record = Record { detail: Some(why.into()), ..Record::about(&entry, Event::NotForwarded) };
        tx.record(record);
        self.commit(tx).await
    }
}

/// A rider that its card offers.
pub(super) struct Checked {
    pub(super) rider: Rider,
    /// Set for a grant.
    scope: Option<Scope>,
}

impl Checked {
    pub(super) fn edit(&self) -> Option<&Exact> {
        if let Rider::Edit(edited) = &self.rider { Some(edited) } else { None }
    }

    pub(super) fn grant(&self) -> Option<(Span, &Scope)> {
        match (&self.rider, &self.scope) {
            (Rider::Grant(span), Some(scope)) => Some((*span, scope)),
            _ => None,
        }
    }
}

fn checked(call: &Approval, rider: Rider, scope: Option<&str>) -> Result<Option<Checked>, Error> {
    match (&rider, &call.extras.edit, &call.extras.grant) {
        (Rider::Grant(span), _, Some(offer)) if offer.spans.contains(span) => match offer.scope(*span, scope)
        {
            Some(scope) => Ok(Some(Checked { rider, scope: Some(scope.clone()) })),
            None => Err(Error::Forbidden("this scope is not offered for this call")),
        },
        (Rider::Edit(edited), _, _) if edited.canonical() == call.arguments.canonical() => Ok(None),
        (Rider::Edit(edited), Some(offer), _) => {
            let mut faults = check_arguments(&offer.schema, edited).err().unwrap_or_default();
            let fixed = changed(&call.arguments, edited).into_iter().filter(|it| !offer.names.contains(it));
            faults.extend(fixed.map(|name| (name, "this argument may not be edited".into())));
            if faults.is_empty() {
                Ok(Some(Checked { rider, scope: None }))
            } else {
                Err(Error::BadEdit(faults))
            }
        }
        (Rider::Edit(_), None, _) => Err(Error::Forbidden("this call may not be edited")),
        _ => Err(Error::Forbidden("this grant is not offered for this call")),
    }
}

/// Keeps a checked rider with its question, for whoever collects the approval.
pub(super) async fn attach(tx: &mut Tx, entry: &Entry, checked: &Checked, by: &Decider) -> Result<(), Error> {
    if let (Rider::Edit(edited), Question::Approval(call)) = (&checked.rider, &entry.question) {
        let record = Record {
            by: Some(by.name.clone()),
            channel: Some(by.channel),
            detail: Some(format!("changed {}", changed(&call.arguments, edited).join(", "))),
            arguments: Some(edited.masked()),
            ..Record::about(entry, Event::Edited)
        };
        tx.record(record);
    }
    amend(tx, entry, |extras| {
        extras.rider = Some(checked.rider.clone());
        extras.granted_scope = checked.scope.as_ref().map(Scope::sentence);
    })
    .await
}

pub(super) async fn detach(tx: &mut Tx, entry: &Entry, by: &Decider) -> Result<(), Error> {
    grants::take_back(tx, &entry.id, by).await?;
    amend(tx, entry, |extras| (extras.rider, extras.granted_scope, extras.covered_by) = (None, None, None))
        .await
}

pub(super) async fn amend(tx: &mut Tx, entry: &Entry, change: impl FnOnce(&mut Extras)) -> Result<(), Error> {
    let mut question = entry.question.clone();
    if let Question::Approval(call) = &mut question {
        change(&mut call.extras);
    }
    let (whole, abridged) = listing::stored(&question)?;
    let update = query("UPDATE questions SET question = $2, abridged = $3 WHERE id = $1");
    update.bind(&entry.id).bind(whole).bind(abridged).execute(tx).await.map(drop)
}
