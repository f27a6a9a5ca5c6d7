//! What the agents did: how each call ended, in the audit and in a table that the page can count.

use std::time::{Duration, SystemTime};

use mayi_core::extras::Ending;
use mayi_core::json::Exact;

use super::audit::{Event, Record};
use super::chain::Unwritten;
use super::db::{Row, query};
use super::decide::load;
use super::rider::amend;
use super::{Reader, Store, Tx, clock};
use crate::Error;

/// How many characters of a call's arguments a row has.
const GLIMPSE: usize = 160;
/// Longer than anybody tries to write one batch.
const BATCH_MEMORY: Duration = Duration::from_secs(120);
pub(super) const CALLS: &str =
    "calls (seq, at, question, caller, person, server, tool, path, why, outcome, arguments)";

/// A call that was released, and is over.
#[derive(Debug)]
#[doc(hidden)]
pub struct EndedCall {
    pub cause: Cause,
    pub caller: String,
    pub person: Option<String>,
    pub host: String,
    pub server: String,
    pub tool: String,
    /// Of a bounded size. They are masked here.
    pub arguments: Option<Exact>,
    pub ending: Ending,
    pub took: Duration,
}

/// Why a call could run.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum Cause {
    /// With the question's id.
    Approval(String),
    /// With the grant's id.
    Grant(String),
    /// With the reason in words.
    Unasked(String),
}

/// The way that a call took through the gate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CallPath {
    Unasked,
    Approved,
    Stopped,
}

impl CallPath {
    pub(crate) const ALL: [Self; 3] = [Self::Unasked, Self::Approved, Self::Stopped];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Unasked => "unasked",
            Self::Approved => "approved",
            Self::Stopped => "stopped",
        }
    }
}

pub(crate) struct CallRow {
    pub(crate) seq: i64,
    pub(crate) at: SystemTime,
    pub(crate) question: String,
    pub(crate) server: String,
    pub(crate) tool: String,
    pub(crate) why: String,
    pub(crate) outcome: String,
    pub(crate) arguments: String,
}

/// Conditions on the table `calls`. The second needs the same three parameters.
const THEIRS: &str = "at >= $1 AND (person = $2 OR (person IS NULL AND $3))";
const EVERYONES: &str = "at >= $1 AND (TRUE OR person = $2 OR $3)";

/// A reader's calls since some time.
pub(crate) struct Activity {
    /// For each step of time, how many calls took each of [`CallPath::ALL`].
    pub(crate) counts: Vec<[i64; 3]>,
    /// Newest first.
    pub(crate) rows: Vec<CallRow>,
}

impl Store {
    /// Records how calls ended, in one transaction. A `batch` that is given again, because the reply to its commit
    /// was lost, is recorded once.
    #[doc(hidden)]
    pub async fn record_calls(&self, batch: &str, calls: &[EndedCall]) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let note = query("INSERT INTO recorded_batches (id, at) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        if note.bind(batch).bind(clock::now()).execute(&mut tx).await? == 0 {
            return Ok(());
        }
        let forget = query("DELETE FROM recorded_batches WHERE at < $1");
        forget.bind(clock::now() - clock::span(BATCH_MEMORY)).execute(&mut tx).await?;
        for call in calls {
            let (path, why) = match &call.cause {
                Cause::Approval(_) => (CallPath::Approved, "approved"),
                Cause::Grant(_) => (CallPath::Unasked, "by a grant"),
                Cause::Unasked(why) => (CallPath::Unasked, why.as_str()),
            };
            let arguments = call.arguments.as_ref().map(|it| it.glimpse(GLIMPSE)).unwrap_or_default();
            tx.record_with_call(with_row(call.record(), path, why, arguments));
            if let Cause::Approval(id) = &call.cause {
                match load(&mut tx, id).await {
                    Ok(entry) => amend(&mut tx, &entry, |extras| extras.ending = Some(call.ending)).await?,
                    // It was pruned while the call ran.
                    Err(Error::Unknown(_)) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        self.commit(tx).await
    }

    /// Counts `steps` steps of time from `since`, and lists up to `most` calls from before the number given.
    pub(crate) async fn activity(
        &self,
        reader: &Reader,
        (since, step, steps): (SystemTime, Duration, usize),
        before: Option<i64>,
        most: usize,
    ) -> Result<Activity, Error> {
        self.sweep().await?;
        let theirs = |sql: &str| {
            query(sql.replace("THEIRS", if reader.audits() { EVERYONES } else { THEIRS }))
                .bind(clock::millis(since))
                .bind(reader.person().unwrap_or_default())
                .bind(reader.stands_in())
        };
        let mut counts = vec![[0; 3]; steps];
        let count = theirs(
            "SELECT (at - $1) / $4 AS step, path, count(*) AS n FROM calls WHERE THEIRS GROUP BY 1, 2",
        );
        for row in count.bind(clock::span(step)).all(self.db().await?).await? {
            let (step, path): (i64, String) = (row.get("step")?, row.get("path")?);
            let column = CallPath::ALL.iter().position(|it| it.name() == path);
            if let (Some(counts), Some(column)) = (counts.get_mut(step.unsigned_abs() as usize), column) {
                counts[column] = row.get("n")?;
            }
        }
        let list = theirs("SELECT * FROM calls WHERE THEIRS AND seq < $4 ORDER BY seq DESC LIMIT $5");
        let list = list.bind(before.unwrap_or(i64::MAX)).bind(i64::try_from(most).unwrap_or(i64::MAX));
        let rows = list.all(self.db().await?).await?;
        Ok(Activity { counts, rows: rows.iter().map(CallRow::from_row).collect::<Result<_, _>>()? })
    }

    /// A reader's calls of the last `age` that were blocked, or that failed after a yes. Newest first.
    pub(crate) async fn troubles(
        &self,
        reader: &Reader,
        age: Duration,
        most: usize,
    ) -> Result<Vec<CallRow>, Error> {
        let select = query(
            "SELECT * FROM calls WHERE at >= $1 AND (person = $2 OR (person IS NULL AND $3))
               AND (outcome = 'blocked' OR (outcome = 'failed' AND path = 'approved')) ORDER BY at DESC LIMIT $4",
        );
        let select = select.bind(clock::now() - clock::span(age)).bind(reader.person().unwrap_or_default());
        let select = select.bind(reader.stands_in()).bind(i64::try_from(most).unwrap_or(i64::MAX));
        select.all(self.db().await?).await?.iter().map(CallRow::from_row).collect()
    }
}

impl CallRow {
    fn from_row(row: &Row) -> Result<Self, Error> {
        Ok(Self {
            seq: row.get("seq")?,
            at: clock::time(row.get("at")?),
            question: row.get("question")?,
            server: row.get("server")?,
            tool: row.get("tool")?,
            why: row.get("why")?,
            outcome: row.get("outcome")?,
            arguments: row.get("arguments")?,
        })
    }
}

impl EndedCall {
    fn record(&self) -> Record {
        let record = match &self.cause {
            Cause::Approval(id) | Cause::Grant(id) => {
                Record { question: id.clone(), ..Record::bare(Event::Ended, "approval") }
            }
            Cause::Unasked(why) => Record {
                detail: Some(why.clone()),
                arguments: self.arguments.as_ref().map(Exact::masked),
                ..Record::bare(Event::Ran, "call")
            },
        };
        Record {
            caller: self.caller.clone(),
            person: self.person.as_deref().map(str::to_ascii_lowercase),
            host: self.host.clone(),
            server: self.server.clone(),
            tool: Some(self.tool.clone()),
            took_ms: Some(clock::span(self.took)),
            outcome: Some(self.ending),
            ..record
        }
    }
}

/// Adds the record of a call that was blocked, declined, cancelled or not answered.
pub(super) fn append_stopped(tx: &mut Tx, record: Record, arguments: &Exact) {
    let why = match (&record.by, &record.detail) {
        (Some(by), _) => format!("by {by}"),
        (None, detail) => detail.clone().unwrap_or_default(),
    };
    tx.record_with_call(with_row(record, CallPath::Stopped, &why, arguments.glimpse(GLIMPSE)));
}

fn with_row(record: Record, path: CallPath, why: &str, arguments: String) -> Unwritten {
    let line = |text: &str| {
        mayi_core::text::visible_line(&text.chars().take(GLIMPSE).collect::<String>()).into_owned()
    };
    // The id of a blocked call names no question.
    let question = if record.event == Event::Blocked { "" } else { &record.question };
    let row = vec![
        clock::now().into(),
        question.into(),
        record.caller.as_str().into(),
        record.person.as_ref().into(),
        line(&record.server).into(),
        line(record.tool.as_deref().unwrap_or_default()).into(),
        path.name().into(),
        line(why).into(),
        record.outcome.map_or_else(|| record.event.to_string(), |ending| ending.to_string()).into(),
        arguments.into(),
    ];
    Unwritten { record, call: Some(row) }
}
