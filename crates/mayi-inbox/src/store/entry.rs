use std::fmt;
use std::time::{Duration, SystemTime};

use mayi_core::{Content, Digest, Limits, Outcome, Question};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::db::Row;
use super::{Approvers, Recipient, Vote, clock};
use crate::Error;

/// A question to put in the store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NewQuestion {
    /// What is asked.
    pub question: Question,
    /// Everything that the answer is bound to. Asking with the same one joins the same question.
    pub fingerprint: Digest,
    /// The server's name, as people see it.
    pub server: String,
    /// Whose call it is.
    pub caller: String,
    /// What the host calls itself.
    pub host: String,
    /// How long it stays open.
    pub lifetime: Duration,
    /// Whether only the host's dialog may decide it. The inbox then does not list it.
    pub host_only: bool,
    /// Whether a command without a terminal may decide it.
    pub allow_scripts: bool,
    /// How many open questions the caller may have.
    pub most_open: usize,
    /// Which of the caller's questions are counted together for that, if not all.
    #[doc(hidden)]
    pub counted_as: Option<String>,
    /// The person behind the call. Unless there are `approvers`, the question is theirs alone.
    pub person: Option<String>,
    /// Who must approve. Make them part of the fingerprint: a question with others cannot be joined.
    pub approvers: Option<Approvers>,
    /// Who is told of it. Joining a question tells nobody again.
    pub notify: Vec<Recipient>,
    /// The id of a question that the asker has been waiting for. If it has this fingerprint and a person
    /// refused it, that stands, even when an identical call has collected the refusal.
    pub awaited: Option<String>,
}

impl NewQuestion {
    /// A question of the local user's, open for an hour.
    pub fn new(question: Question, server: impl Into<String>, fingerprint: Digest) -> Self {
        Self {
            question,
            fingerprint,
            server: server.into(),
            caller: "local".into(),
            host: String::new(),
            lifetime: Duration::from_secs(3_600),
            host_only: false,
            allow_scripts: false,
            most_open: Limits::default().open_questions,
            counted_as: None,
            person: None,
            approvers: None,
            notify: Vec::new(),
            awaited: None,
        }
    }
}

/// A question in the store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// Names the question. Knowing it gives no right to answer.
    pub id: String,
    /// Its place in the order of asking.
    pub seq: i64,
    /// What is asked. Secrets are masked once the outcome is delivered or has lapsed.
    pub question: Question,
    /// The server's name.
    pub server: String,
    /// Whose call it is.
    pub caller: String,
    /// What the host calls itself.
    pub host: String,
    /// Whether only the host's dialog may decide it.
    pub host_only: bool,
    /// Whether a command without a terminal may decide it.
    pub allow_scripts: bool,
    /// When it was asked.
    pub asked_at: SystemTime,
    /// When it expires.
    pub expires_at: SystemTime,
    /// How it ended; `None` while it is open.
    pub settlement: Option<Settlement>,
    /// The person behind the call.
    pub person: Option<String>,
    /// Who must approve, if a rule names them.
    pub approvers: Option<Approvers>,
    /// Those of them who have, in order.
    pub votes: Vec<Vote>,
    /// What was sent, for a review, once [`super::Store::add_answer`] has read it.
    #[doc(hidden)]
    pub sent: Option<Content>,
    /// Whether it is a very long call, of which a list has read only the start.
    pub(crate) is_abridged: bool,
    pub(super) fingerprint: String,
    pub(super) live_until: Option<i64>,
}

/// How a question ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settlement {
    /// The outcome. The content of an accepted form is left out: only the asker collects that.
    pub outcome: Outcome,
    /// Who decided; `None` when nobody did.
    pub by: Option<Decider>,
    /// When.
    pub at: SystemTime,
    /// Whether the asker has collected it. For an approval: whether the call was forwarded.
    pub delivered: bool,
    /// The label of the answer that was picked, for a yes-or-no question or a choice of two.
    pub answer: Option<String>,
}

/// Who decided, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decider {
    /// The person; for a host's dialog, the host.
    pub name: String,
    /// Where they decided.
    pub channel: Channel,
    /// Whether `name` is one of the store's people, and not just a label.
    pub(super) is_signed_in: bool,
}

impl Decider {
    /// `name`, deciding through `channel`.
    pub fn new(name: impl Into<String>, channel: Channel) -> Self {
        Self { name: name.into(), channel, is_signed_in: false }
    }

    /// A person who is signed in to a team's page.
    pub(crate) fn signed_in(name: &str) -> Self {
        Self { is_signed_in: true, ..Self::new(name, Channel::Page) }
    }

    /// The user who runs this process.
    pub fn local(channel: Channel) -> Self {
        let name = ["USER", "LOGNAME", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        Self::new(name.unwrap_or_else(|| "local user".into()), channel)
    }
}

/// Where a decision was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Channel {
    /// The host's dialog.
    Host,
    /// The inbox's web page.
    Page,
    /// The command line, at a terminal.
    Terminal,
    /// The command line, without a terminal.
    Script,
    /// A button in an ntfy notification.
    Ntfy,
    /// A button in a Telegram chat.
    Telegram,
    /// A button in a Slack channel.
    Slack,
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Entry {
    pub(super) fn from_row(row: &Row) -> Result<Self, Error> {
        Ok(Self {
            id: row.get("id")?,
            seq: row.get("seq")?,
            question: serde_json::from_str(&row.get::<String>("question")?)?,
            server: row.get("server")?,
            caller: row.get("caller")?,
            host: row.get("host")?,
            host_only: row.get("host_only")?,
            allow_scripts: row.get("allow_scripts")?,
            asked_at: clock::time(row.get("asked_at")?),
            expires_at: clock::time(row.get("expires_at")?),
            settlement: Settlement::from_row(row)?,
            person: row.get("person")?,
            approvers: row
                .get::<Option<String>>("approvers")?
                .as_deref()
                .map(serde_json::from_str)
                .transpose()?,
            votes: serde_json::from_str(&row.get::<String>("votes")?)?,
            sent: None,
            is_abridged: row.get("is_abridged").unwrap_or(false),
            fingerprint: row.get("fingerprint")?,
            live_until: row.get("live_until")?,
        })
    }

    /// Whether it is open, or its outcome still waits for the asker.
    pub fn is_live(&self) -> bool {
        self.live_until.is_some()
    }

    /// Whether a person said yes, and a no can still stop the call because it has not come for that yes.
    pub fn has_unused_yes(&self) -> bool {
        let is_for_a_call =
            matches!(self.question, Question::Approval(_) | Question::Form(_) | Question::Link(_));
        is_for_a_call && self.is_accepted() && self.is_live()
    }

    pub(super) fn is_due(&self) -> bool {
        self.live_until.is_some_and(|until| until <= clock::now())
    }

    pub(super) fn is_accepted(&self) -> bool {
        matches!(self.settlement, Some(Settlement { outcome: Outcome::Accepted(_), .. }))
    }
}

impl Settlement {
    fn from_row(row: &Row) -> Result<Option<Self>, Error> {
        let detail: Option<String> = row.get("detail")?;
        let status: String = row.get("status")?;
        let answer = detail.clone().filter(|_| status == "accepted");
        let outcome = match status.as_str() {
            "open" => return Ok(None),
            "accepted" => Outcome::Accepted(Content::new()),
            "declined" => Outcome::Declined(detail),
            "cancelled" => Outcome::Cancelled,
            _ => Outcome::Unanswered(named(detail.unwrap_or_default())?),
        };
        let channel = row.get::<Option<String>>("channel")?.map(named).transpose()?;
        let name: Option<String> = row.get("decided_by")?;
        Ok(Some(Self {
            outcome,
            by: name.zip(channel).map(|(name, channel)| Decider::new(name, channel)),
            at: clock::time(row.get("decided_at")?),
            delivered: row.get("delivered")?,
            answer,
        }))
    }
}

fn named<T: DeserializeOwned>(name: String) -> Result<T, Error> {
    Ok(serde_json::from_value(name.into())?)
}
