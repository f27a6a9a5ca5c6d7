//! One reader's questions that are not over yet, a page at a time.

use super::db::query;
use super::{Entry, Reader, Store};
use crate::Error;

/// How many rows are read at once when a page is mostly others' questions.
const BATCH: usize = 100;

impl Store {
    /// A reader's open questions, oldest first, from after the [`Entry::seq`] given.
    pub(crate) async fn open_for(
        &self,
        reader: &Reader,
        after: i64,
        most: usize,
    ) -> Result<Vec<Entry>, Error> {
        self.oldest("status = 'open'", reader, after, most).await
    }

    /// A reader's accepted questions that still wait for the asker, oldest first.
    pub(crate) async fn uncollected(&self, reader: &Reader, most: usize) -> Result<Vec<Entry>, Error> {
        self.oldest("status = 'accepted' AND live_until IS NOT NULL AND NOT delivered", reader, 0, most).await
    }

    /// Each `condition` has a partial index on `seq`, so the history is never walked.
    async fn oldest(
        &self,
        condition: &'static str,
        reader: &Reader,
        mut after: i64,
        most: usize,
    ) -> Result<Vec<Entry>, Error> {
        self.sweep().await?;
        let (mut found, mut batch) = (Vec::new(), most);
        loop {
            // This only skips what is plainly another person's. `may_act_on` decides.
            let rows = query(format!(
                "SELECT * FROM questions WHERE {condition} AND seq > $1 AND NOT host_only
                   AND (approvers IS NOT NULL OR person = $2 OR (person IS NULL AND $3) OR $4) ORDER BY seq LIMIT $5"
            ))
            .bind(after)
            .bind(reader.person().unwrap_or_default())
            .bind(reader.stands_in())
            .bind(reader.is_reviewer())
            .bind(i64::try_from(batch).unwrap_or(i64::MAX))
            .all(self.db().await?)
            .await?;
            for row in &rows {
                let entry = Entry::from_row(row)?;
                after = entry.seq;
                if reader.may_act_on(&entry) {
                    found.push(entry);
                }
                if found.len() == most {
                    return Ok(found);
                }
            }
            if rows.is_empty() || rows.len() < batch {
                return Ok(found);
            }
            batch = BATCH;
        }
    }
}
