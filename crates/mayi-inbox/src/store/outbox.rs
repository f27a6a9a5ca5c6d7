//! Notifications that have yet to be sent. They are queued in the transaction that opens their question.

use std::convert::Infallible;
use std::time::Duration;

use mayi_core::random_id;
use tokio::sync::Notify;

use super::db::{On, query};
use super::decide::load;
use super::{Entry, Store, Tx, clock};
use crate::Error;

/// Someone to tell of a new question.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recipient {
    /// The receiver's name. It is stored as it is.
    pub name: String,
    /// How long after the asking.
    pub delay: Duration,
    /// Whether the receiver may see the arguments.
    pub with_arguments: bool,
    /// Whether its message may have buttons that decide.
    #[doc(hidden)]
    pub may_decide: bool,
}

impl Recipient {
    /// `name`, told at once and without arguments.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), delay: Duration::ZERO, with_arguments: false, may_decide: false }
    }
}

/// The right to send one notification. If it runs out, the notification is offered again.
#[derive(Debug)]
#[non_exhaustive]
pub struct Lease {
    /// Names the notification. It is the same for every attempt.
    pub id: String,
    /// The question's id.
    pub question: String,
    /// Which attempt this is, from 1.
    pub attempt: i64,
    /// As in the [`Recipient`].
    pub with_arguments: bool,
    #[doc(hidden)]
    pub may_decide: bool,
    /// What [`Store::note_sent`] was given.
    #[doc(hidden)]
    pub sent: Option<String>,
    receiver: String,
}

/// What the outbox has for a receiver.
#[derive(Debug)]
#[non_exhaustive]
pub enum Turn {
    /// Send this now.
    Send(Lease),
    /// Nothing is due for this long.
    Wait(Duration),
    /// Nothing waits.
    Idle,
}

impl Store {
    /// Takes the receiver's next notification. No other process gets it for the time of `lease`.
    pub async fn lease_notification(&self, receiver: &str, lease: Duration) -> Result<Turn, Error> {
        // Looking needs no write lock.
        if let Some(turn) = nothing_due(self.db().await?, receiver).await? {
            return Ok(turn);
        }
        let mut tx = self.begin().await?;
        if let Some(turn) = nothing_due(&mut tx, receiver).await? {
            return Ok(turn);
        }
        let take = query(
            "UPDATE outbox SET attempts = attempts + 1, due_at = $2
             WHERE id = (SELECT id FROM outbox WHERE receiver = $1 ORDER BY due_at LIMIT 1) RETURNING *",
        );
        let row = take.bind(receiver).bind(after(lease)).one(&mut tx).await?;
        tx.commit().await?;
        Ok(Turn::Send(Lease {
            id: row.get("id")?,
            question: row.get("question")?,
            attempt: row.get("attempts")?,
            with_arguments: row.get("with_arguments")?,
            may_decide: row.get("may_decide")?,
            sent: row.get("sent")?,
            receiver: receiver.into(),
        }))
    }

    /// Removes a notification that was delivered, or is given up.
    pub async fn finish_notification(&self, lease: &Lease) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        query("DELETE FROM outbox WHERE id = $1").bind(&lease.id).execute(&mut tx).await?;
        tx.commit().await
    }

    /// Notes which messages have gone out, so that no later attempt repeats them.
    #[doc(hidden)]
    pub async fn note_sent(&self, lease: &Lease, sent: &str) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        query("UPDATE outbox SET sent = $2 WHERE id = $1")
            .bind(&lease.id)
            .bind(sent)
            .execute(&mut tx)
            .await?;
        tx.commit().await
    }

    /// Keeps a notification whose messages tell of `seen`. It is offered again when that has changed or lapsed.
    #[doc(hidden)]
    pub async fn keep_notification(&self, lease: &Lease, seen: &Entry) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let now = load(&mut tx, &seen.id).await?;
        let outcome = |entry: &Entry| entry.settlement.as_ref().map(|it| it.outcome.clone());
        let due = now.live_until.filter(|_| outcome(&now) == outcome(seen)).unwrap_or(0);
        let update = query("UPDATE outbox SET due_at = $2, attempts = 0 WHERE id = $1");
        update.bind(&lease.id).bind(due).execute(&mut tx).await?;
        tx.commit().await
    }

    /// Offers a notification again after `wait`, and nothing at all to its receiver during `pause`.
    pub async fn retry_notification(
        &self,
        lease: &Lease,
        wait: Duration,
        pause: Duration,
    ) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        // A lease that ran out must not cut the next holder's short.
        let put_back = query("UPDATE outbox SET due_at = $3 WHERE id = $1 AND attempts = $2");
        put_back.bind(&lease.id).bind(lease.attempt).bind(after(wait)).execute(&mut tx).await?;
        let hold = query(
            "INSERT INTO outbox_pauses (receiver, ends_at) VALUES ($1, $2)
             ON CONFLICT (receiver) DO UPDATE SET ends_at = $2 WHERE outbox_pauses.ends_at < $2",
        );
        hold.bind(&lease.receiver).bind(after(pause)).execute(&mut tx).await?;
        tx.commit().await
    }

    /// Calls `wake` now, and whenever a notification may have been queued. It never polls, so on SQLite it
    /// hears only of this process's questions.
    pub async fn watch_outbox(&self, wake: impl Fn()) -> Infallible {
        let (mut here, elsewhere) = (self.0.queued.subscribe(), Notify::new());
        let waking = async {
            loop {
                wake();
                tokio::select! {
                    _ = here.changed() => {}
                    () = elsewhere.notified() => {}
                }
            }
        };
        #[cfg(feature = "postgres")]
        if let super::Place::Postgres(_, postgres) = &self.0.place {
            return tokio::select! {
                never = waking => never,
                never = postgres.listen(&elsewhere) => never,
            };
        }
        waking.await
    }
}

pub(super) async fn queue(tx: &mut Tx, entry: &Entry, recipients: &[Recipient]) -> Result<(), Error> {
    for recipient in recipients {
        query(
            "INSERT INTO outbox (id, question, receiver, with_arguments, attempts, due_at, may_decide)
             VALUES ($1, $2, $3, $4, 0, $5, $6)",
        )
        .bind(format!("msg_{}", random_id::<16>()))
        .bind(&entry.id)
        .bind(&recipient.name)
        .bind(recipient.with_arguments)
        .bind(clock::millis(entry.asked_at).saturating_add(clock::span(recipient.delay)))
        .bind(recipient.may_decide)
        .execute(&mut *tx)
        .await?;
    }
    Ok(())
}

/// Makes the messages about a question due for an update. One that is being sent has attempts, and is left
/// to [`Store::keep_notification`].
pub(super) async fn wake_sent(tx: &mut Tx, question: &str) -> Result<(), Error> {
    let update =
        query("UPDATE outbox SET due_at = 0 WHERE question = $1 AND sent IS NOT NULL AND attempts = 0");
    update.bind(question).execute(tx).await.map(drop)
}

/// `None` if something is due.
async fn nothing_due(on: impl Into<On<'_>>, receiver: &str) -> Result<Option<Turn>, Error> {
    let select = query(
        "SELECT (SELECT min(due_at) FROM outbox WHERE receiver = $1) AS due_at,
                (SELECT ends_at FROM outbox_pauses WHERE receiver = $1) AS paused_until",
    );
    let row = select.bind(receiver).one(on).await?;
    let Some(due_at) = row.get::<Option<i64>>("due_at")? else { return Ok(Some(Turn::Idle)) };
    let left = due_at.max(row.get::<Option<i64>>("paused_until")?.unwrap_or(0)).saturating_sub(clock::now());
    Ok((left > 0).then(|| Turn::Wait(Duration::from_millis(left.unsigned_abs()))))
}

fn after(time: Duration) -> i64 {
    clock::now().saturating_add(clock::span(time))
}
