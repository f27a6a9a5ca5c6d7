//! One reader's questions that are not over yet. A change is read once, however many tabs follow it, and only
//! the questions that it is about are read again. No body is read here.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash as _, Hasher as _};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::db::{Row, query};
use super::team::Addressees;
use super::{Approvers, Reader, Store, audit, clock};
use crate::Error;

const BRIEFS: &str = "SELECT seq, id, kind, status, person, approvers, votes FROM questions
    WHERE live_until IS NOT NULL AND NOT host_only AND NOT delivered AND status IN ('open', 'accepted')";
/// A query for one question costs as much as this many rows of a query for all.
const ROWS_PER_QUERY: usize = 20;

#[derive(Default)]
pub(super) struct Waiting {
    /// How many readings have begun.
    readings: AtomicU64,
    known: tokio::sync::Mutex<Known>,
}

/// The live questions as they were at one record of the audit.
#[derive(Default)]
struct Known {
    /// The number of the reading that last confirmed this.
    reading: u64,
    head: Option<i64>,
    /// The last record that may have been about somebody's access.
    access: i64,
    briefs: BTreeMap<i64, Arc<Brief>>,
    /// By the names of each reader who has asked since.
    pulses: HashMap<Vec<String>, Arc<Pulse>>,
}

/// A live question, without its body.
pub(crate) struct Brief {
    pub(crate) seq: i64,
    pub(crate) id: String,
    /// As stored. Nothing else changes while a question is open.
    pub(crate) votes: String,
    kind: String,
    is_open: bool,
    person: Option<String>,
    approvers: Option<Approvers>,
}

/// What one reader's views depend on. Each list has the oldest first.
#[derive(Default)]
pub(crate) struct Pulse {
    pub(crate) open: Vec<Arc<Brief>>,
    /// The accepted questions that still wait for their asker.
    pub(crate) uncollected: Vec<Arc<Brief>>,
    /// Those of either kind that the reader may only follow.
    pub(crate) followed: Vec<Arc<Brief>>,
    /// Changes with these, and with the votes, the grants and the calls.
    pub(crate) version: u64,
    /// Changes with anybody's access.
    pub(crate) access: i64,
}

impl Brief {
    fn from_row(row: &Row) -> Result<(i64, Arc<Self>), Error> {
        let approvers: Option<String> = row.get("approvers")?;
        let brief = Self {
            seq: row.get("seq")?,
            id: row.get("id")?,
            kind: row.get("kind")?,
            is_open: row.get::<String>("status")? == "open",
            person: row.get("person")?,
            approvers: approvers.as_deref().map(serde_json::from_str).transpose()?,
            votes: row.get("votes")?,
        };
        Ok((brief.seq, brief.into()))
    }
}

impl Store {
    pub(crate) async fn pulse(&self, reader: &Reader) -> Result<Arc<Pulse>, Error> {
        let Waiting { readings, known } = &self.0.waiting;
        let begun = readings.load(Ordering::SeqCst);
        let mut known = known.lock().await;
        // A reading that began after this call is as good as one of its own.
        if known.reading <= begun {
            let reading = readings.fetch_add(1, Ordering::SeqCst) + 1;
            self.catch_up(&mut known).await?;
            known.reading = reading;
        }
        let names = if reader.person().is_some() { reader.names() } else { Vec::new() };
        if let Some(pulse) = known.pulses.get(&names) {
            return Ok(pulse.clone());
        }
        let pulse = Arc::new(self.work_out_pulse(reader, &known).await?);
        known.pulses.insert(names, pulse.clone());
        Ok(pulse)
    }

    /// `known` is changed only after the last query, so this is safe to cancel.
    async fn catch_up(&self, known: &mut Known) -> Result<(), Error> {
        self.sweep().await?;
        let (db, head) = (self.db().await?, self.head().await?.seq);
        if known.head == Some(head) {
            return Ok(());
        }
        let near = known.head.filter(|seen| (0..audit::PAGE).contains(&(head - seen)));
        let changes = match near {
            Some(seen) => self.changes(seen).await?,
            None => Vec::new(),
        };
        let has_all_changes = near.is_some_and(|seen| changes.first().is_some_and(|it| it.seq == seen + 1));
        let ids: BTreeSet<_> = changes.iter().map(|it| &it.question).filter(|id| !id.is_empty()).collect();
        if has_all_changes && ids.len() * ROWS_PER_QUERY <= known.briefs.len() {
            let mut changed = Vec::new();
            for id in &ids {
                let row = query(format!("{BRIEFS} AND id = $1")).bind(*id).optional(db).await?;
                changed.extend(row.as_ref().map(Brief::from_row).transpose()?);
            }
            known.briefs.retain(|_, brief| !ids.contains(&brief.id));
            known.briefs.extend(changed);
        } else {
            known.briefs =
                query(BRIEFS).all(db).await?.iter().map(Brief::from_row).collect::<Result<_, _>>()?;
        }
        if !has_all_changes || changes.iter().any(|change| change.is_of_a_person) {
            known.access = head;
        }
        known.head = Some(head);
        known.pulses.clear();
        Ok(())
    }

    async fn work_out_pulse(&self, reader: &Reader, known: &Known) -> Result<Pulse, Error> {
        let (mut pulse, mut version) =
            (Pulse { access: known.access, ..Pulse::default() }, DefaultHasher::new());
        for brief in known.briefs.values() {
            let (person, approvers) = (brief.person.as_deref(), brief.approvers.as_ref());
            let list = match reader.is_among(&Addressees { kind: &brief.kind, person, approvers }) {
                true if brief.is_open => &mut pulse.open,
                true => &mut pulse.uncollected,
                false if reader.follows(person) => &mut pulse.followed,
                false => continue,
            };
            list.push(brief.clone());
            (brief.seq, brief.is_open, &brief.votes).hash(&mut version);
        }
        let select = query(
            "SELECT (SELECT max(seq) FROM calls WHERE person = $1) AS own,
                    (SELECT max(seq) FROM calls WHERE person IS NULL AND $2) AS unowned,
                    (SELECT CAST(count(*) + sum(uses) AS BIGINT) FROM grants WHERE granted_by = $1 OR $2) AS grants",
        );
        let select = select.bind(reader.person().unwrap_or_default()).bind(reader.stands_in());
        let row = select.one(self.db().await?).await?;
        for column in ["own", "unowned", "grants"] {
            row.get::<Option<i64>>(column)?.hash(&mut version);
        }
        // Anything at all is news to an auditor.
        known.head.filter(|_| reader.audits()).hash(&mut version);
        Ok(Pulse { version: version.finish(), ..pulse })
    }

    /// How many questions wait for a person.
    #[doc(hidden)]
    pub async fn count_open(&self) -> Result<usize, Error> {
        let select =
            query("SELECT count(*) AS open FROM questions WHERE status = 'open' AND live_until > $1");
        let open: i64 = select.bind(clock::now()).one(self.db().await?).await?.get("open")?;
        Ok(usize::try_from(open).unwrap_or_default())
    }
}
