//! The result of a review, which its caller may read again and again until it is erased.

use mayi_core::{Outcome, Question};

use super::audit::{Event, Record};
use super::db::query;
use super::decide::load;
use super::{Entry, Store, clock, content};
use crate::Error;

/// How long after its decision the result of a review can be read: seven days.
pub(super) const KEPT_MS: i64 = 7 * 24 * 3_600_000;

impl Store {
    /// A review that `caller` asked for. Any other question is [`Error::Unknown`], whether it exists or not.
    pub async fn review(&self, id: &str, caller: &str) -> Result<Entry, Error> {
        let entry = self.get(id).await?;
        let is_theirs = entry.caller == caller && matches!(entry.question, Question::Review(_));
        if is_theirs { Ok(entry) } else { Err(Error::Unknown(id.into())) }
    }

    /// Fills in [`Entry::sent`], for as long as the answer is kept. It does not count as the agent's reading.
    #[doc(hidden)]
    pub async fn add_answer(&self, entry: &mut Entry) -> Result<(), Error> {
        if matches!(entry.question, Question::Review(_)) && entry.is_accepted() && entry.is_live() {
            entry.sent =
                content::read(self.db().await?, self.key().await?, entry, clock::system_time()).await?;
        }
        Ok(())
    }

    /// The yes or no to a review of `caller`'s, with its content. The first read is audited.
    ///
    /// `None` if nobody has decided, or once seven days have passed since the decision.
    pub async fn read_decision(&self, id: &str, caller: &str) -> Result<Option<Outcome>, Error> {
        self.review(id, caller).await?;
        let mut tx = self.begin().await?;
        let entry = load(&mut tx, id).await?;
        let is_kept = entry.is_live() && !entry.is_due();
        let Some(settlement) = entry.settlement.as_ref().filter(|_| is_kept) else { return Ok(None) };
        let outcome = match &settlement.outcome {
            Outcome::Accepted(_) => {
                let content = content::read(&mut tx, self.key().await?, &entry, clock::system_time()).await?;
                Outcome::Accepted(content.ok_or_else(|| content::unreadable(id))?)
            }
            declined @ Outcome::Declined(_) => declined.clone(),
            _ => return Ok(None),
        };
        if !settlement.delivered {
            query("UPDATE questions SET delivered = $2 WHERE id = $1")
                .bind(id)
                .bind(true)
                .execute(&mut tx)
                .await?;
            tx.record(Record::about(&entry, Event::Delivered));
        }
        self.commit(tx).await?;
        Ok(Some(outcome))
    }
}
