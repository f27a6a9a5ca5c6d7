//! The audit trail: append-only, each record hashed together with the one before.

use std::fmt;

use mayi_core::extras::Ending;
use mayi_core::json::Exact;
use mayi_core::{Question, random_id};
use serde::{Deserialize, Serialize};

use super::chain::read_head;
use super::db::{Row, query};
use super::decide::load;
use super::{Channel, Decider, Entry, NewQuestion, Store, activity, clock};
use crate::Error;

/// A page of records ends at this many, or at the one that fills these bytes.
pub(super) const PAGE: i64 = 500;
const PAGE_BYTES: i64 = 1 << 20;

/// One thing that happened to a question.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// Its place in the chain, from 1.
    pub seq: i64,
    /// When, in RFC 3339 and UTC.
    pub at: String,
    /// The question's id.
    pub question: String,
    /// What happened.
    pub event: Event,
    /// `approval`, `form` or `link`.
    pub kind: String,
    /// Whose call it was.
    pub caller: String,
    /// What the host called itself.
    pub host: String,
    /// The server's name.
    pub server: String,
    /// The tool, for an approval.
    pub tool: Option<String>,
    /// Who decided.
    pub by: Option<String>,
    /// Where they decided.
    pub channel: Option<Channel>,
    /// The time from the question to its outcome.
    pub took_ms: Option<i64>,
    /// A person's reason, or mayi's.
    pub detail: Option<String>,
    /// The call's arguments with secrets masked, on a question's first record, an edit and a grant's use.
    pub arguments: Option<Exact>,
    /// The person behind the call, or the one whose access the record is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<String>,
    /// How the call ended, on [`Event::Ended`] and [`Event::Ran`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Ending>,
}

/// What a [`Record`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The question was opened.
    Asked,
    /// The host replied, and that was not taken for a person's answer.
    HostIgnored,
    /// A person approved the call.
    Approved,
    /// A person filled in the form, or agreed to open the link.
    Answered,
    /// A person said no.
    Declined,
    /// A person dismissed the question.
    Cancelled,
    /// Nobody answered.
    Unanswered,
    /// The approval was used, and the call released to the server.
    Forwarded,
    /// The answer was handed to whoever asked.
    Delivered,
    /// A yes lapsed or was withdrawn before it was used.
    NotForwarded,
    /// A person changed the arguments. This record has theirs, and the question's first has the agent's.
    Edited,
    /// A grant started.
    Granted,
    /// A grant let a call run unasked.
    GrantUsed,
    /// A person took a grant back.
    GrantRevoked,
    /// A grant's time or connection ended, or its tool changed.
    GrantEnded,
    /// A rule refused the call, and nobody was asked.
    Blocked,
    /// One of the approvers said yes.
    Voted,
    /// A yes no longer counts, since whoever gave it is no longer an approver.
    VoteDropped,
    /// A person was invited.
    Invited,
    /// A person signed in to the team's page.
    SignedIn,
    /// A person signed out.
    SignedOut,
    /// A person's access was taken away.
    AccessRevoked,
    /// Old records were removed. It is about no question, and names the last one that went.
    Pruned,
    /// A call that an approval or a grant released is over.
    Ended,
    /// A call ran with nobody asked. The detail says why it could.
    Ran,
    /// A server lists a tool with another definition than before.
    DefinitionChanged,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The end of the chain. Kept somewhere else, it shows if the whole chain is rewritten later.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Head {
    /// The number of the last record.
    pub seq: i64,
    /// Its hash.
    pub hash: String,
}

impl Record {
    pub(super) fn bare(event: Event, kind: &str) -> Self {
        Self {
            seq: 0,
            at: format!("{:.3}", jiff::Timestamp::try_from(clock::system_time()).unwrap_or_default()),
            question: String::new(),
            event,
            kind: kind.into(),
            caller: String::new(),
            host: String::new(),
            server: String::new(),
            tool: None,
            by: None,
            channel: None,
            took_ms: None,
            detail: None,
            arguments: None,
            person: None,
            outcome: None,
        }
    }

    fn new(id: &str, event: Event, question: &Question, [caller, host, server]: [&str; 3]) -> Self {
        Self {
            question: id.into(),
            caller: caller.into(),
            host: host.into(),
            server: server.into(),
            tool: if let Question::Approval(approval) = question {
                Some(approval.tool.clone())
            } else {
                None
            },
            ..Self::bare(event, question.kind())
        }
    }

    pub(super) fn about(entry: &Entry, event: Event) -> Self {
        let record =
            Self::new(&entry.id, event, &entry.question, [&entry.caller, &entry.host, &entry.server]);
        let approvers = entry.approvers.as_ref().filter(|_| event == Event::Asked);
        Self { person: entry.person.clone(), detail: approvers.map(|it| format!("needs {it}")), ..record }
    }

    pub(super) fn of_pruning(by: &Decider, note: String) -> Self {
        let (by, channel) = (Some(by.name.clone()), Some(by.channel));
        Self { by, channel, detail: Some(note), ..Self::bare(Event::Pruned, "audit") }
    }

    pub(super) fn of_person(name: &str, event: Event, detail: Option<String>) -> Self {
        Self { person: Some(name.into()), detail, ..Self::bare(event, "person") }
    }

    pub(super) fn with_arguments(mut self, question: &Question) -> Self {
        if let Question::Approval(approval) = question {
            self.arguments = Some(approval.arguments.masked());
            self.detail = self.detail.or_else(|| Some(approval.risk.as_ref()?.headline()));
        }
        if let Question::Review(review) = question {
            self.arguments = review.context.as_ref().map(Exact::masked);
        }
        self
    }
}

impl Store {
    /// Records why the host's reply to a question did not count.
    pub async fn note_host_ignored(&self, id: &str, why: &str) -> Result<(), Error> {
        let mut tx = self.begin().await?;
        let record = Record::about(&load(&mut tx, id).await?, Event::HostIgnored);
        tx.record(Record { detail: Some(why.into()), ..record });
        self.commit(tx).await
    }

    /// Records a call that a rule refused, and returns the id that the audit gives it.
    pub async fn note_blocked(&self, call: &NewQuestion, why: &str) -> Result<String, Error> {
        let id = random_id::<6>();
        let record =
            Record::new(&id, Event::Blocked, &call.question, [&call.caller, &call.host, &call.server]);
        let mut tx = self.begin().await?;
        let record = Record { detail: Some(why.into()), ..record.with_arguments(&call.question) };
        match &call.question {
            Question::Approval(blocked) => {
                let person = call.person.as_deref().map(str::to_ascii_lowercase);
                activity::append_stopped(&mut tx, Record { person, ..record }, &blocked.arguments);
            }
            _ => tx.record(record),
        }
        self.commit(tx).await?;
        Ok(id)
    }

    /// The next records after number `after`, oldest first. Read on until it returns none.
    pub async fn audit(&self, after: i64) -> Result<Vec<Record>, Error> {
        self.sweep().await?;
        let rows = self.audit_rows(after).await?;
        let unreadable = |seq| move |_| Error::Tampered { seq, fault: "it is unreadable" };
        let read = |(seq, record, _): &(i64, String, String)| {
            Ok(Record { seq: *seq, ..serde_json::from_str(record).map_err(unreadable(*seq))? })
        };
        rows.iter().map(read).collect()
    }

    pub(super) async fn head(&self) -> Result<Head, Error> {
        read_head(self.db().await?).await
    }

    /// A page of the records after number `after`: their numbers, their text and their hashes.
    pub(super) async fn audit_rows(&self, after: i64) -> Result<Vec<(i64, String, String)>, Error> {
        let db = self.db().await?;
        let sizes =
            query("SELECT seq, octet_length(record) AS size FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2");
        let (mut last, mut bytes) = (after, 0);
        for row in sizes.bind(after).bind(PAGE).all(db).await? {
            (last, bytes) = (row.get("seq")?, bytes + row.get("size").unwrap_or(0));
            if bytes >= PAGE_BYTES {
                break;
            }
        }
        let page = query("SELECT seq, record, hash FROM audit WHERE seq > $1 AND seq <= $2 ORDER BY seq");
        let rows = page.bind(after).bind(last).all(db).await?;
        // What is not text reads as empty, which fits no chain and is no record.
        let text = |row: &Row, column| row.get(column).unwrap_or_default();
        rows.iter().map(|row| Ok((row.get("seq")?, text(row, "record"), text(row, "hash")))).collect()
    }

    /// What the next records after number `after` are about. Their arguments are not loaded.
    pub(super) async fn changes(&self, after: i64) -> Result<Vec<Change>, Error> {
        let starts = query(
            "SELECT seq, substr(record, 1, 200) AS start FROM audit WHERE seq > $1 ORDER BY seq LIMIT $2",
        );
        let mut changes = Vec::new();
        for row in starts.bind(after).bind(PAGE).all(self.db().await?).await? {
            // These are among a record's first members, and hold nothing that JSON escapes.
            let start: String = row.get("start").unwrap_or_default();
            let member = |key: &str| start.split_once(key).and_then(|(_, rest)| rest.split('"').next());
            changes.push(Change {
                seq: row.get("seq")?,
                question: member(r#""question":""#).unwrap_or_default().into(),
                is_of_a_person: member(r#""kind":""#) == Some("person"),
            });
        }
        Ok(changes)
    }
}

/// A record, for those who follow the store.
pub(super) struct Change {
    pub(super) seq: i64,
    pub(super) question: String,
    /// Whether it is about somebody's access.
    pub(super) is_of_a_person: bool,
}
