//! Retention: removing what is old, so that the rest of the audit still verifies.

use std::collections::HashSet;
use std::time::Duration;

use super::db::query;
use super::verify::{pruning_note, read_start};
use super::{Decider, Head, Record, Store, clock, grants};
use crate::Error;

/// Rows to a transaction, so that no call waits long for the write lock.
const BATCH: i64 = 1_000;

/// What [`Store::prune`] removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pruned {
    /// How many questions.
    pub questions: u64,
    /// How many audit records.
    pub records: u64,
}

impl Store {
    /// Removes the questions that ended, and the audit records made, more than `age` ago.
    ///
    /// The audit is cut before the first record of a question that is live or has a short grant. One that does not
    /// verify is left whole, as evidence. A pruning that is interrupted is finished by the next.
    pub async fn prune(&self, age: Duration, by: &Decider) -> Result<Pruned, Error> {
        self.sweep().await?;
        let cutoff = clock::now().saturating_sub(clock::span(age));
        self.verify_audit().await?;
        self.start_audit_after(&self.last_old_record(cutoff).await?, by).await?;
        let records =
            "DELETE FROM audit WHERE seq IN (SELECT seq FROM audit WHERE seq <= $1 ORDER BY seq LIMIT $2)";
        let questions = "DELETE FROM questions WHERE seq IN
            (SELECT seq FROM questions WHERE live_until IS NULL AND decided_at <= $1
                AND id NOT IN (SELECT id FROM grants) ORDER BY seq LIMIT $2)";
        let pruned = Pruned {
            records: self.delete_all(records, self.audit_start().await?.seq).await?,
            questions: self.delete_all(questions, cutoff).await?,
        };
        let calls =
            "DELETE FROM calls WHERE seq IN (SELECT seq FROM calls WHERE at <= $1 ORDER BY at LIMIT $2)";
        self.delete_all(calls, cutoff).await?;
        self.db().await?.scrub().await?;
        Ok(pruned)
    }

    async fn last_old_record(&self, cutoff: i64) -> Result<Head, Error> {
        // A lasting grant would keep the whole audit for ever. Its question stays, and shows who gave it.
        let live = query(
            "SELECT id FROM questions WHERE live_until IS NOT NULL UNION SELECT id FROM grants WHERE expires_at < $1",
        );
        let live = live.bind(grants::NEVER).all(self.db().await?).await?;
        let live: HashSet<String> = live.iter().map(|row| row.get("id")).collect::<Result<_, _>>()?;
        let mut last = self.audit_start().await?;
        loop {
            let rows = self.audit_rows(last.seq).await?;
            if rows.is_empty() {
                return Ok(last);
            }
            for (seq, record, hash) in rows {
                let record: Record = serde_json::from_str(&record)?;
                let is_old =
                    record.at.parse::<jiff::Timestamp>().is_ok_and(|at| at.as_millisecond() <= cutoff);
                if !is_old || live.contains(&record.question) {
                    return Ok(last);
                }
                last = Head { seq, hash };
            }
        }
    }

    async fn start_audit_after(&self, last: &Head, by: &Decider) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        if last.seq <= read_start(&mut tx).await?.seq {
            return Ok(());
        }
        let update = query("UPDATE audit_head SET pruned_seq = $1, pruned_hash = $2");
        update.bind(last.seq).bind(&last.hash).execute(&mut tx).await?;
        tx.record(Record::of_pruning(by, pruning_note(last)));
        self.commit(tx).await
    }

    async fn delete_all(&self, sql: &'static str, bound: i64) -> Result<u64, Error> {
        let mut total = 0;
        loop {
            let started = tokio::time::Instant::now();
            let mut tx = self.begin().await?;
            let deleted = query(sql).bind(bound).bind(BATCH).execute(&mut tx).await?;
            tx.commit().await?;
            if deleted == 0 {
                return Ok(total);
            }
            total += deleted;
            // SQLite's lock has no queue, so other writers need a gap.
            tokio::time::sleep(started.elapsed()).await;
        }
    }
}
