//! The questions of scripts and agent frameworks: `mayi ask`, and its routes on a team server.
//!
//! Each is a review, so its outcome can be read again by a caller whose connection broke.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::json::{Exact, Object};
use mayi_core::review::{Review, Setting};
use mayi_core::{Arguments, Content, Digest, Outcome, Question, Silence, random_id};
use mayi_inbox::{Entry, Error};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ask::{Prompt, Purpose};
use crate::call::{Caller, Host, NotRun};
use crate::config::SCRIPTS;
use crate::context::Context;
use crate::gate::{check_deciders, terms_for_script};

/// What people see the asker as.
const ASKER: &str = "mayi ask";

/// A script's question.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Ask {
    /// What is to be decided.
    pub message: String,
    /// A form to fill in, as a JSON Schema.
    pub requested_schema: Option<Value>,
    /// Data for the person to read.
    pub context: Option<Exact>,
    /// How long it stays open.
    pub timeout_seconds: Option<f64>,
}

/// How it stands with a script's question.
#[derive(Debug, Serialize, Deserialize)]
pub struct Standing {
    /// The question's id.
    pub id: String,
    /// Whether and how it has ended.
    pub status: Status,
    /// The values of a form that was accepted.
    pub content: Option<Content>,
    /// A person's reason for their no, or why nobody answered.
    pub reason: Option<String>,
    /// Who decided.
    pub by: Option<String>,
    /// Where a person finds it, while it is open.
    pub url: Option<String>,
}

/// Only `Accepted` is a yes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// It is open.
    Pending,
    /// A person said yes.
    Accepted,
    /// A person said no.
    Declined,
    /// A person dismissed it without deciding.
    Cancelled,
    /// It expired, or was withdrawn.
    Unanswered,
}

/// Why a question was not asked, or cannot be read.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ScriptError {
    #[error("{0}")]
    Invalid(String),
    #[error("this idempotency key belongs to another question")]
    KeyInUse,
    #[error("nothing was asked: {0}")]
    Blocked(String),
    #[error(transparent)]
    Store(#[from] Error),
}

/// One caller's questions.
pub(crate) struct Scripts {
    pub(crate) context: Arc<Context>,
    pub(crate) caller: Caller,
}

impl Scripts {
    /// Opens the question, or finds the one that this caller has opened with this `key`.
    pub(crate) async fn open(&self, ask: &Ask, key: Option<&str>) -> Result<Standing, ScriptError> {
        let (context, caller) = (&self.context, &self.caller);
        let lifetime = self.lifetime(ask)?;
        let arguments = arguments_of(ask);
        let question = Question::Review(self.review(&arguments).map_err(ScriptError::Invalid)?.into());
        let key = key.map_or_else(random_id::<16>, String::from);
        let fingerprint =
            Digest::of(&["script", &caller.name, caller.person.as_deref().unwrap_or_default(), &key]);
        let host = Host::unconnected(context.clone(), caller.clone(), ASKER, String::new());
        let mut prompt = Prompt::new(&host, question.clone(), SCRIPTS.into(), ASKER, fingerprint);
        let terms = match terms_for_script(context, caller, &arguments) {
            Ok(terms) => terms,
            Err(why) => {
                NotRun::blocked(&context.store, &prompt.new, &why).await;
                return Err(ScriptError::Blocked(why.to_string()));
            }
        };
        prompt.new.approvers = terms.approvers;
        if let Err(why) = check_deciders(context, &prompt.new).await {
            NotRun::blocked(&context.store, &prompt.new, &why).await;
            return Err(ScriptError::Blocked(why.to_string()));
        }
        prompt.terms.allows_phone = terms.allows_phone;
        let (entry, _) = prompt.post(terms.expire.map_or(lifetime, |expire| expire.min(lifetime))).await?;
        if entry.question != question {
            return Err(ScriptError::KeyInUse);
        }
        self.standing(entry).await
    }

    /// Waits for up to `wait` for the question to end.
    pub(crate) async fn wait(&self, id: &str, wait: Duration) -> Result<Standing, ScriptError> {
        self.find(id).await?;
        if let Ok(settled) = tokio::time::timeout(wait, self.context.settled(id)).await {
            settled?;
        }
        self.standing(self.find(id).await?).await
    }

    /// Ends the question, unless a decision came first.
    pub(crate) async fn withdraw(&self, id: &str) -> Result<(), ScriptError> {
        self.find(id).await?;
        Ok(self.context.store.give_up(id, Silence::Withdrawn).await?)
    }

    fn lifetime(&self, ask: &Ask) -> Result<Duration, ScriptError> {
        let settings = &self.context.settings;
        let Some(seconds) = ask.timeout_seconds else { return Ok(settings.expire) };
        match Duration::try_from_secs_f64(seconds) {
            Ok(wanted) if !wanted.is_zero() => Ok(wanted.min(settings.review_expire)),
            _ => Err(ScriptError::Invalid("the timeout must be a number of seconds above 0".into())),
        }
    }

    fn review(&self, arguments: &str) -> Result<Review, String> {
        let exact = Exact::parse(arguments).map_err(|why| why.to_string())?;
        let arguments = Arguments::new(exact, self.context.settings.limits).map_err(|mistake| mistake.0)?;
        Review::approval(&arguments, Setting::new(&[], self.context.clock.now())).map_err(|mistake| mistake.0)
    }

    async fn find(&self, id: &str) -> Result<Entry, Error> {
        let entry = self.context.store.review(id, &self.caller.name).await?;
        if self.caller.has_asked(&entry) { Ok(entry) } else { Err(Error::Unknown(id.into())) }
    }

    async fn standing(&self, entry: Entry) -> Result<Standing, ScriptError> {
        let id = entry.id.clone();
        let mut standing =
            Standing { id, status: Status::Pending, content: None, reason: None, by: None, url: None };
        let Some(settlement) = &entry.settlement else {
            standing.url = self.context.link(&entry).await;
            return Ok(standing);
        };
        standing.by = settlement.by.as_ref().map(|by| by.name.clone());
        let read = self.context.store.read_decision(&entry.id, &self.caller.name).await?;
        let outcome = match (read, &settlement.outcome) {
            (Some(outcome), _) => outcome,
            // A yes that has been erased is one no longer.
            (None, Outcome::Accepted(_)) => Outcome::Unanswered(Silence::Expired),
            (None, outcome) => outcome.clone(),
        };
        // To submit a form with its confirmation unticked is to say no.
        let refusal = entry.question.form().and_then(|form| Purpose::of_form(form, &[]).refusal_in(&outcome));
        match refusal.unwrap_or(outcome) {
            Outcome::Accepted(content) => {
                (standing.status, standing.content) = (Status::Accepted, Some(content))
            }
            Outcome::Declined(reason) => (standing.status, standing.reason) = (Status::Declined, reason),
            Outcome::Cancelled => standing.status = Status::Cancelled,
            Outcome::Unanswered(why) => {
                (standing.status, standing.reason) = (Status::Unanswered, Some(why.to_string()))
            }
            _ => standing.status = Status::Unanswered,
        }
        Ok(standing)
    }
}

/// As `elicit_approval` takes them, and as rules see them.
fn arguments_of(ask: &Ask) -> String {
    let mut arguments = Object::default();
    arguments.set("message", json!(ask.message));
    let no_fields = json!({"type": "object", "properties": {}});
    arguments.set("requestedSchema", ask.requested_schema.as_ref().unwrap_or(&no_fields));
    if let Some(context) = &ask.context {
        arguments.set("context", context);
    }
    arguments.to_string()
}
