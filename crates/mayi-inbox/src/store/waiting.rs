//! One reader's questions that are not over yet. A change is read once, however many tabs follow it, and a
//! question's body is read only to be shown.

use std::sync::Arc;

use super::db::query;
use super::decide::load;
use super::team::Addressees;
use super::{Approvers, Entry, Reader, Store, clock};
use crate::Error;

/// The live questions as they were at one record of the audit.
#[derive(Default)]
pub(super) struct Briefs(tokio::sync::Mutex<Option<(i64, Arc<[Brief]>)>>);

struct Brief {
    seq: i64,
    id: String,
    kind: String,
    is_open: bool,
    person: Option<String>,
    approvers: Option<Approvers>,
    votes: String,
}

/// What one reader's views depend on.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pulse {
    /// The place and the id of each open question, oldest first.
    pub(crate) open: Vec<(i64, String)>,
    /// The ids of the accepted questions that still wait for their asker.
    pub(crate) uncollected: Vec<String>,
    /// The ids of those of either kind that the reader may only follow.
    pub(crate) followed: Vec<String>,
    /// Changes with the votes, the grants and the calls.
    pub(crate) rest: String,
}

impl Store {
    async fn briefs(&self) -> Result<Arc<[Brief]>, Error> {
        self.sweep().await?;
        let mut known = self.0.briefs.0.lock().await;
        let head = self.head().await?.seq;
        if let Some((_, briefs)) = known.as_ref().filter(|(seq, _)| *seq == head) {
            return Ok(briefs.clone());
        }
        let select = query(
            "SELECT seq, id, kind, status, person, approvers, votes FROM questions
             WHERE live_until IS NOT NULL AND NOT host_only AND NOT delivered AND status IN ('open', 'accepted')
             ORDER BY seq",
        );
        let mut briefs = Vec::new();
        for row in select.all(self.db().await?).await? {
            let approvers: Option<String> = row.get("approvers")?;
            briefs.push(Brief {
                seq: row.get("seq")?,
                id: row.get("id")?,
                kind: row.get("kind")?,
                is_open: row.get::<String>("status")? == "open",
                person: row.get("person")?,
                approvers: approvers.as_deref().map(serde_json::from_str).transpose()?,
                votes: row.get("votes")?,
            });
        }
        Ok(known.insert((head, briefs.into())).1.clone())
    }

    pub(crate) async fn pulse(&self, reader: &Reader) -> Result<Pulse, Error> {
        let mut pulse = Pulse::default();
        for brief in self.briefs().await?.iter() {
            let (person, approvers) = (brief.person.as_deref(), brief.approvers.as_ref());
            if !reader.is_among(&Addressees { kind: &brief.kind, person, approvers }) {
                if reader.follows(person) {
                    pulse.followed.push(brief.id.clone());
                    pulse.rest += &format!("{} {}", brief.votes, brief.is_open);
                }
                continue;
            }
            if brief.is_open {
                pulse.open.push((brief.seq, brief.id.clone()));
                pulse.rest += &brief.votes;
            } else {
                pulse.uncollected.push(brief.id.clone());
            }
        }
        let select = query(
            "SELECT (SELECT max(seq) FROM calls WHERE person = $1) AS own,
                    (SELECT max(seq) FROM calls WHERE person IS NULL AND $2) AS unowned,
                    (SELECT CAST(count(*) + sum(uses) AS BIGINT) FROM grants WHERE granted_by = $1 OR $2) AS grants",
        );
        let select = select.bind(reader.person().unwrap_or_default()).bind(reader.stands_in());
        let row = select.one(self.db().await?).await?;
        for column in ["own", "unowned", "grants"] {
            pulse.rest += &format!(" {}", row.get::<Option<i64>>(column)?.unwrap_or(0));
        }
        // Anything at all is news to an auditor.
        if reader.audits() {
            pulse.rest += &format!(" {}", self.head().await?.seq);
        }
        Ok(pulse)
    }

    /// How many questions wait for a person.
    #[doc(hidden)]
    pub async fn count_open(&self) -> Result<usize, Error> {
        let select =
            query("SELECT count(*) AS open FROM questions WHERE status = 'open' AND live_until > $1");
        let open: i64 = select.bind(clock::now()).one(self.db().await?).await?.get("open")?;
        Ok(usize::try_from(open).unwrap_or_default())
    }

    /// Those of these questions that still exist.
    pub(crate) async fn entries(&self, ids: impl Iterator<Item = &String>) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        for id in ids {
            match load(self.db().await?, id).await {
                Ok(entry) => entries.push(entry),
                Err(Error::Unknown(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(entries)
    }

    /// A reader's open questions, oldest first, from after the [`Entry::seq`] given.
    pub(crate) async fn open_for(
        &self,
        reader: &Reader,
        after: i64,
        most: usize,
    ) -> Result<Vec<Entry>, Error> {
        let open = self.pulse(reader).await?.open;
        let wanted: Vec<_> =
            open.into_iter().filter(|(seq, _)| *seq > after).take(most).map(|(_, id)| id).collect();
        let mut entries = self.entries(wanted.iter()).await?;
        entries.retain(|entry| entry.settlement.is_none());
        Ok(entries)
    }
}
