//! A question's life after it is asked: it is settled once, and its outcome is collected once.

use mayi_core::json::Exact;
use mayi_core::{Digest, Outcome, Question, Silence};

use super::audit::{Event, Record};
use super::db::{On, query};
use super::history::terms;
use super::rider::{self, Checked};
use super::team::votes;
use super::{Channel, Decider, Entry, Store, Tx, activity, clock, content, grants, listing, outbox, review};
use crate::Error;

/// A late yes waits for its call as long again as its question was open, within these bounds.
const LATE_YES_MS: (i64, i64) = (1_000, 600_000);
/// The least time for which any other outcome waits for the identical call.
const NOTICE_MS: i64 = 60_000;

/// Proof that a person approved a call and that the approval is now used. Only the store makes one.
#[derive(Debug)]
pub struct Approved(Digest, Box<Entry>);

impl Approved {
    /// Whether this is the call that was approved.
    pub fn covers(&self, fingerprint: &Digest) -> bool {
        self.0 == *fingerprint
    }

    /// The arguments that a person put in place of the call's own. The approval is for these alone.
    pub fn edited(&self) -> Option<&Exact> {
        if let Question::Approval(call) = &self.1.question { call.extras.edited() } else { None }
    }

    /// The question as it was when its approval was collected.
    pub fn entry(&self) -> &Entry {
        &self.1
    }
}

/// An outcome, taken out of the store by the one asker that gets it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Collected {
    /// The outcome, with the content of an accepted form.
    pub outcome: Outcome,
    /// For an approval that was accepted, the proof.
    pub approved: Option<Approved>,
}

impl Store {
    /// Records a person's decision. The first one wins; later ones get [`Error::Settled`].
    /// The one exception is a no, which replaces a yes that has not been collected: nothing has run yet.
    ///
    /// Where several people must approve, a yes before the last is counted and the question stays open.
    /// An answer that does not fit its form gets [`Error::Invalid`], and the question stays open.
    pub async fn decide(&self, id: &str, outcome: Outcome, by: &Decider) -> Result<(), Error> {
        self.decide_with(id, outcome, None, by).await
    }

    pub(super) async fn decide_with(
        &self,
        id: &str,
        outcome: Outcome,
        rider: Option<Checked>,
        by: &Decider,
    ) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        votes::authorize(&mut tx, &entry, by).await?;
        let takes_back =
            entry.has_unused_yes() && matches!(outcome, Outcome::Declined(_) | Outcome::Cancelled);
        if (entry.settlement.is_some() && !takes_back) || entry.is_due() {
            return Err(Error::Settled(entry.id));
        }
        if entry.host_only && by.channel != Channel::Host {
            return Err(Error::Forbidden("this question can only be answered in the host's dialog"));
        }
        if by.channel == Channel::Script && !entry.allow_scripts {
            return Err(Error::Forbidden(
                "this question needs a person: decide it at a terminal or in the browser",
            ));
        }
        let outcome = content::checked(&entry.question, outcome)?;
        if matches!(outcome, Outcome::Accepted(_)) {
            self.vet(&entry, rider.as_ref().and_then(Checked::edit), by)?;
        }
        if let Some(checked) = &rider {
            votes::check_rider(&entry, &checked.rider)?;
            rider::attach(&mut tx, &entry, checked, by).await?;
        }
        if matches!(outcome, Outcome::Accepted(_)) && !votes::cast(&mut tx, &entry, by).await? {
            return self.commit(tx).await;
        }
        if takes_back {
            // An answer, an edit or a grant that came with the yes goes with it.
            query("UPDATE questions SET content = NULL WHERE id = $1").bind(id).execute(&mut tx).await?;
            rider::detach(&mut tx, &entry, by).await?;
        }
        settle(&mut tx, &entry, &outcome, Some(by)).await?;
        if let (Some(_), Outcome::Accepted(answer)) = (entry.question.form(), &outcome) {
            content::keep(&mut tx, &self.opened().await?.keys, &entry, answer).await?;
        }
        if let Some(grant) = rider.as_ref().and_then(Checked::grant) {
            grants::give::give(&mut tx, &entry, grant, by).await?;
        }
        self.commit(tx).await
    }

    /// Ends an open question as unanswered. A decision that came first stands.
    pub async fn give_up(&self, id: &str, why: Silence) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        if entry.settlement.is_none() {
            settle(&mut tx, &entry, &Outcome::Unanswered(why), None).await?;
        }
        self.commit(tx).await
    }

    /// Takes a question back. An outcome that was not yet collected is void, so a late yes runs nothing.
    pub async fn withdraw(&self, id: &str) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        if entry.settlement.is_none() {
            settle(&mut tx, &entry, &Outcome::Unanswered(Silence::Withdrawn), None).await?;
        }
        if entry.is_live() {
            discard(&mut tx, &entry, "withdrawn").await?;
        }
        self.commit_erasing(tx, content::holds_secret(&entry)).await
    }

    /// Takes the outcome of a settled question that has this fingerprint. Only one caller ever gets it.
    ///
    /// An approval is used up here, before its call is forwarded. A crash in between loses the
    /// approval; it cannot run the call twice.
    pub async fn collect(&self, id: &str, fingerprint: &Digest) -> Result<Option<Collected>, Error> {
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        let now = clock::system_time();
        let waiting = entry.is_live() && !entry.is_due() && entry.fingerprint == fingerprint.to_string();
        let Some(settlement) = entry.settlement.as_ref().filter(|_| waiting) else { return Ok(None) };
        let mut outcome = settlement.outcome.clone();
        if let (Some(_), Outcome::Accepted(answer)) = (entry.question.form(), &mut outcome) {
            let Some(stored) = content::read(&mut tx, self.key().await?, &entry, now).await? else {
                // Dropped, so that the next call asks again and does not fail in the same way.
                discard(&mut tx, &entry, "unreadable").await?;
                self.commit_erasing(tx, content::holds_secret(&entry)).await?;
                return Err(content::unreadable(id));
            };
            *answer = stored;
        }
        let is_approval = matches!(entry.question, Question::Approval(_));
        if entry.is_accepted() {
            let event = if is_approval { Event::Forwarded } else { Event::Delivered };
            tx.record(Record::about(&entry, event));
        }
        close(&mut tx, &entry, true).await?;
        self.commit_erasing(tx, content::holds_secret(&entry)).await?;
        let approved = (is_approval && entry.is_accepted()).then(|| Approved(*fingerprint, entry.into()));
        Ok(Some(Collected { outcome, approved }))
    }
}

pub(super) async fn load(on: impl Into<On<'_>>, id: &str) -> Result<Entry, Error> {
    let row = query("SELECT * FROM questions WHERE id = $1").bind(id).optional(on).await?;
    Entry::from_row(&row.ok_or_else(|| Error::Unknown(id.into()))?)
}

/// Expires an overdue question, or drops an outcome that nobody came for.
pub(super) async fn lapse(tx: &mut Tx, entry: &Entry) -> Result<(), Error> {
    if entry.settlement.is_some() {
        return discard(tx, entry, "expired").await;
    }
    let why = if entry.host_only { Silence::Timeout } else { Silence::Expired };
    settle(tx, entry, &Outcome::Unanswered(why), None).await
}

pub(super) async fn settle(
    tx: &mut Tx,
    entry: &Entry,
    outcome: &Outcome,
    by: Option<&Decider>,
) -> Result<(), Error> {
    let is_approval = matches!(entry.question, Question::Approval(_));
    let (status, event, detail) = match outcome {
        Outcome::Accepted(_) if is_approval => ("accepted", Event::Approved, None),
        Outcome::Accepted(answer) => {
            ("accepted", Event::Answered, content::plain_answer(&entry.question, answer))
        }
        Outcome::Declined(reason) => {
            let reason = reason.as_deref().map(str::trim).filter(|reason| !reason.is_empty());
            ("declined", Event::Declined, reason.map(String::from))
        }
        Outcome::Cancelled => ("cancelled", Event::Cancelled, None),
        Outcome::Unanswered(why) => {
            ("unanswered", Event::Unanswered, serde_json::to_value(why)?.as_str().map(String::from))
        }
        _ => return Err(Error::Forbidden("the store cannot record this outcome")),
    };
    let (asked, expires) = (clock::millis(entry.asked_at), clock::millis(entry.expires_at));
    let at = clock::millis(clock::system_time().min(entry.expires_at));
    let live_until = match outcome {
        Outcome::Accepted(_) | Outcome::Declined(_) if matches!(entry.question, Question::Review(_)) => {
            at.saturating_add(review::KEPT_MS)
        }
        Outcome::Accepted(_) => expires.max(at + (expires - asked).clamp(LATE_YES_MS.0, LATE_YES_MS.1)),
        _ => at.saturating_add((expires - asked).max(NOTICE_MS)),
    };
    let settled = query(
        "UPDATE questions SET status = $2, detail = $3, decided_by = $4, channel = $5, decided_at = $6,
                              live_until = $7 WHERE id = $1 RETURNING *",
    )
    .bind(&entry.id)
    .bind(status)
    .bind(detail.as_ref())
    .bind(by.map(|by| &by.name))
    .bind(by.map(|by| by.channel.to_string()))
    .bind(at)
    .bind(live_until)
    .one(&mut *tx)
    .await?;
    terms::index(tx, &settled).await?;
    outbox::wake_sent(tx, &entry.id).await?;
    let record = Record {
        by: by.map(|by| by.name.clone()),
        channel: by.map(|by| by.channel),
        took_ms: Some(at - asked),
        detail,
        ..Record::about(entry, event)
    };
    match &entry.question {
        Question::Approval(call) if event != Event::Approved => {
            activity::append_stopped(tx, record, &call.arguments)
        }
        _ => tx.record(record),
    }
    Ok(())
}

pub(super) async fn discard(tx: &mut Tx, entry: &Entry, why: &str) -> Result<(), Error> {
    // Only a review stays live once it is delivered.
    let delivered = entry.settlement.as_ref().is_some_and(|settlement| settlement.delivered);
    if entry.is_accepted() && !delivered {
        tx.record(Record { detail: Some(why.into()), ..Record::about(entry, Event::NotForwarded) });
    }
    close(tx, entry, delivered).await
}

/// Frees the fingerprint, and erases the secrets that only a live question needs.
async fn close(tx: &mut Tx, entry: &Entry, delivered: bool) -> Result<(), Error> {
    let (whole, abridged) = listing::stored(&entry.question.masked())?;
    query(
        "UPDATE questions SET live_until = NULL, content = NULL, delivered = $2, question = $3, abridged = $4
         WHERE id = $1",
    )
    .bind(&entry.id)
    .bind(delivered)
    .bind(whole)
    .bind(abridged)
    .execute(&mut *tx)
    .await?;
    Ok(())
}
