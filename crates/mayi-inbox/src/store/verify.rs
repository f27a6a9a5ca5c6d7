//! Checking the audit's chain.

use super::chain::link;
use super::db::{On, query};
use super::{Event, Head, Record, Store};
use crate::Error;

impl Store {
    /// Checks the whole chain. An edited, removed or added record gives [`Error::Tampered`].
    pub async fn verify_audit(&self) -> Result<Head, Error> {
        loop {
            let start = self.audit_start().await?;
            let verdict = self.verify_from(&start).await;
            // Otherwise somebody pruned meanwhile.
            if self.audit_start().await? == start {
                return verdict;
            }
        }
    }

    /// The last record that [`Store::prune`] removed, to which the rest is chained. Number 0 if none.
    pub async fn audit_start(&self) -> Result<Head, Error> {
        read_start(self.db().await?).await
    }

    async fn verify_from(&self, start: &Head) -> Result<Head, Error> {
        let removed = |after: &Head| Error::Tampered { seq: after.seq + 1, fault: "it was removed" };
        let (mut seen, mut last_pruning) = (start.clone(), None);
        loop {
            // Read first, so that records which others add meanwhile can only lie past it.
            let head = self.head().await?;
            let rows = self.audit_rows(seen.seq).await?;
            if rows.is_empty() {
                match self.head().await? {
                    _ if head == seen => break,
                    later if later != head => continue,
                    _ if head.seq > seen.seq => return Err(removed(&seen)),
                    _ => {
                        let fault = "it is not the recorded end of the chain";
                        return Err(Error::Tampered { seq: seen.seq, fault });
                    }
                }
            }
            for (seq, record, hash) in rows {
                if seq != seen.seq + 1 {
                    return Err(removed(&seen));
                }
                if hash != link(&seen.hash, &record) {
                    return Err(Error::Tampered { seq, fault: "it was edited" });
                }
                last_pruning = pruning(&record).or(last_pruning);
                seen = Head { seq, hash };
            }
        }
        // The chain itself must say where it starts, or old records could be dropped unseen.
        if last_pruning != (*start != Head::default()).then(|| pruning_note(start)) {
            return Err(Error::Tampered { seq: start.seq, fault: "no pruning up to it is on record" });
        }
        Ok(seen)
    }
}

pub(super) async fn read_start(on: impl Into<On<'_>>) -> Result<Head, Error> {
    let row = query("SELECT pruned_seq, pruned_hash FROM audit_head").one(on).await?;
    Ok(Head { seq: row.get("pruned_seq")?, hash: row.get("pruned_hash")? })
}

/// The detail of an [`Event::Pruned`]. Stored chains are checked against it, so it never changes.
pub(super) fn pruning_note(last: &Head) -> String {
    format!("up to record {}, with hash {}", last.seq, last.hash)
}

fn pruning(record: &str) -> Option<String> {
    let parsed = record.contains(r#""event":"pruned""#).then(|| serde_json::from_str::<Record>(record));
    parsed?.ok().filter(|record| record.event == Event::Pruned)?.detail
}
