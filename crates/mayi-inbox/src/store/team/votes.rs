//! Who may decide, checked inside the deciding transaction, and the count of approvals.

use std::time::SystemTime;

use mayi_core::Question;
use mayi_core::extras::Rider;
use serde::{Deserialize, Serialize};

use super::{Reader, people};
use crate::store::audit::{Event, Record};
use crate::store::db::query;
use crate::store::{Tx, clock, decide};
use crate::{Approvers, Channel, Decider, Entry, Error, NewQuestion};

/// One approver's yes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vote {
    by: String,
    at: i64,
}

impl Vote {
    /// Whose it is.
    pub fn by(&self) -> &str {
        &self.by
    }

    /// When it was given.
    pub fn at(&self) -> SystemTime {
        clock::time(self.at)
    }
}

/// Refuses a question that could not be decided as its rule demands.
pub(in crate::store) fn check_new(new: &NewQuestion) -> Result<(), Error> {
    let Some(approvers) = &new.approvers else { return Ok(()) };
    let has_fields = new.question.form().is_some_and(|form| !form.fields().is_empty());
    Err(Error::Forbidden(if !matches!(new.question, Question::Approval(_) | Question::Review(_)) {
        "a form or a link goes only to the person behind the call"
    } else if has_fields && approvers.required() > 1 {
        "several approvers must all agree to the same thing, so their question can have no fields"
    } else if new.host_only {
        "a question for named approvers cannot go to the host's dialog"
    } else if approvers.excludes_requester() && new.person.is_none() {
        "the requester may not approve this call, and it is not known who that is"
    } else {
        return Ok(());
    }))
}

/// A team server hears of a revocation within a second, and in that second its person's agent may call.
pub(in crate::store) async fn check_requester(tx: &mut Tx, person: Option<&str>) -> Result<(), Error> {
    match person {
        Some(name) if people::find(tx, name).await?.is_some_and(|it| it.revoked) => {
            Err(Error::Forbidden("the access of the person behind this call was revoked"))
        }
        _ => Ok(()),
    }
}

/// Every way of deciding passes here first.
pub(in crate::store) async fn authorize(tx: &mut Tx, entry: &Entry, by: &Decider) -> Result<(), Error> {
    if by.is_signed_in {
        // The same error as for a wrong id, so that it tells nothing.
        return if may_act(tx, &by.name, entry).await? {
            Ok(())
        } else {
            Err(Error::Unknown(entry.id.clone()))
        };
    }
    if entry.approvers.is_some() {
        return Err(Error::Forbidden(
            "only its approvers can decide this question, signed in to the team's page",
        ));
    }
    // The host's dialog is in front of the person behind the call.
    if by.channel != Channel::Host && !Reader::Local.may_act_on(entry) {
        return Err(Error::Forbidden("only the person behind the call can decide this question"));
    }
    Ok(())
}

/// A grant would skip the approvers next time, and an edit would change what others have voted for.
pub(in crate::store) fn check_rider(entry: &Entry, rider: &Rider) -> Result<(), Error> {
    match (&entry.approvers, rider) {
        (None, _) => Ok(()),
        (Some(approvers), Rider::Edit(_)) if approvers.required() == 1 => Ok(()),
        _ => Err(Error::Forbidden("this call's approvers can only approve it as it is, and once")),
    }
}

/// Counts a yes, and returns whether it was the last one needed.
pub(in crate::store) async fn cast(tx: &mut Tx, entry: &Entry, by: &Decider) -> Result<bool, Error> {
    let Some(required) = entry.approvers.as_ref().map(Approvers::required) else { return Ok(true) };
    if entry.has_vote_of(&by.name) {
        return Err(Error::Forbidden("you have approved this already, and it waits for someone else"));
    }
    let vote = Vote { by: by.name.clone(), at: clock::now() };
    let votes: Vec<_> = entry.votes.iter().chain([&vote]).collect();
    save(tx, entry, &votes).await?;
    let record = Record {
        by: Some(by.name.clone()),
        channel: Some(by.channel),
        took_ms: Some(vote.at - clock::millis(entry.asked_at)),
        detail: Some(format!("{} of {required}", votes.len())),
        ..Record::about(entry, Event::Voted)
    };
    tx.record(record);
    Ok(votes.len() >= required)
}

/// After any change to a person: drops their votes on the open questions that are no longer theirs, and
/// counts those. A yes that rests on such a vote is void if it has not been used.
pub(super) async fn recount(tx: &mut Tx, name: &str) -> Result<u64, Error> {
    let mut dropped = 0;
    let select =
        query("SELECT id FROM questions WHERE live_until IS NOT NULL AND NOT delivered AND votes <> '[]'");
    for row in select.all(&mut *tx).await? {
        let entry = decide::load(&mut *tx, &row.get::<String>("id")?).await?;
        if !entry.has_vote_of(name) || may_act(tx, name, &entry).await? {
            continue;
        }
        if entry.is_accepted() {
            decide::discard(tx, &entry, "an approver has left its group").await?;
        } else if entry.settlement.is_none() {
            save(tx, &entry, &entry.votes.iter().filter(|vote| vote.by != name).collect::<Vec<_>>()).await?;
            let record = Record { by: Some(name.into()), ..Record::about(&entry, Event::VoteDropped) };
            tx.record(record);
            dropped += 1;
        }
    }
    Ok(dropped)
}

async fn may_act(tx: &mut Tx, name: &str, entry: &Entry) -> Result<bool, Error> {
    Ok(people::find(tx, name).await?.is_some_and(|person| Reader::Person(person).may_act_on(entry)))
}

async fn save(tx: &mut Tx, entry: &Entry, votes: &[&Vote]) -> Result<(), Error> {
    let update = query("UPDATE questions SET votes = $2 WHERE id = $1");
    update.bind(&entry.id).bind(serde_json::to_string(votes)?).execute(tx).await.map(drop)
}

impl Entry {
    pub(crate) fn has_vote_of(&self, name: &str) -> bool {
        self.votes.iter().any(|vote| vote.by == name)
    }
}
