//! A question as the API shows it.

use std::time::SystemTime;

use jiff::Timestamp;
use mayi_core::extras::{Ending, Extras, HostCall, Preview, Rider, Span};
use mayi_core::form::Form;
use mayi_core::json::Exact;
use mayi_core::review::{Panel, Subject};
use mayi_core::{Link, Outcome, Question};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Approvers, Entry, Settlement};

#[derive(Serialize)]
pub(super) struct Item<'a> {
    id: &'a str,
    kind: &'static str,
    server: &'a str,
    host: &'a str,
    caller: &'a str,
    person: Option<&'a str>,
    approvers: Option<&'a Approvers>,
    votes: Vec<Value>,
    params: Params<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    card: Option<Card<'a>>,
    asked_at: String,
    expires_at: String,
    settlement: Option<Value>,
    status: Value,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Params<'a> {
    /// Not a `Value`, which would round large numbers.
    Call {
        name: &'a str,
        description: Option<&'a str>,
        arguments: &'a Exact,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        risk: Option<&'a mayi_core::Risk>,
    },
    Review {
        message: &'a str,
        labels: Value,
        context: Option<&'a Exact>,
        #[serde(rename = "requestedSchema")]
        schema: &'a Form,
        subject: &'a Subject,
        text: Option<String>,
    },
    Elicitation(Value),
}

/// What an approval offers besides yes and no, and what a person took of it.
#[derive(Serialize)]
struct Card<'a> {
    editable: &'a [String],
    input_schema: Option<&'a Value>,
    grants: &'a [Span],
    preview: Option<&'a Preview>,
    edited: Option<&'a Exact>,
    granted: Option<Span>,
    overruled: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host_call: Option<&'a HostCall>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    scopes: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    definition_diff: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    covered_by: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
}

impl<'a> Card<'a> {
    fn of(extras: &'a Extras) -> Self {
        Self {
            editable: extras.edit.as_ref().map_or(&[], |offer| &offer.names),
            input_schema: extras.edit.as_ref().map(|offer| &offer.schema),
            grants: extras.grant.as_ref().map_or(&[], |offer| &offer.spans),
            preview: extras.preview.as_ref(),
            edited: extras.edited(),
            granted: if let Some(Rider::Grant(span)) = extras.rider { Some(span) } else { None },
            overruled: extras.overruled.as_deref(),
            host_call: extras.host_call.as_ref(),
            scopes: extras
                .grant
                .iter()
                .flat_map(|offer| offer.choices())
                .map(|it| json!({"name": it.name, "covers": it.sentence(), "default": it.is_default}))
                .collect(),
            definition_diff: extras.redefinition.as_ref().map(|change| change.diff.as_str()),
            covered_by: extras.covered_by.as_deref(),
            ending: extras.ending,
        }
    }
}

impl<'a> Item<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        Self {
            id: &entry.id,
            kind: entry.question.kind(),
            server: &entry.server,
            host: &entry.host,
            caller: &entry.caller,
            person: entry.person.as_deref(),
            approvers: entry.approvers.as_ref(),
            votes: entry
                .votes
                .iter()
                .map(|vote| json!({"by": vote.by(), "at": timestamp(vote.at())}))
                .collect(),
            params: params(entry),
            link: if let Question::Link(link) = &entry.question { Some(inspected(link)) } else { None },
            card: if let Question::Approval(call) = &entry.question {
                Some(Card::of(&call.extras))
            } else {
                None
            },
            asked_at: timestamp(entry.asked_at),
            expires_at: timestamp(entry.expires_at),
            settlement: entry.settlement.as_ref().map(settlement),
            status: status(entry),
        }
    }
}

fn params(entry: &Entry) -> Params<'_> {
    Params::Elicitation(match &entry.question {
        Question::Approval(call) => {
            let description = call.description.as_deref();
            let (message, risk) = (call.message.as_deref(), call.risk.as_ref());
            return Params::Call { name: &call.tool, description, arguments: &call.arguments, message, risk };
        }
        Question::Review(review) => {
            return Params::Review {
                message: &review.message,
                labels: json!({"submit": review.labels[0], "decline": review.labels[1]}),
                context: review.context.as_ref(),
                schema: &review.form,
                subject: &review.subject,
                text: review.panel.as_ref().map(Panel::text),
            };
        }
        Question::Display(shown) => {
            json!({"title": shown.title, "summary": shown.summary, "text": shown.panel.text()})
        }
        Question::Link(link) => json!({"mode": "url", "message": link.message, "url": link.url}),
        other => match other.masked() {
            Question::Form(asked) => {
                json!({"mode": "form", "message": asked.message, "requestedSchema": asked.form})
            }
            _ => json!({"message": other.summary(&entry.server)}),
        },
    })
}

fn inspected(link: &Link) -> Value {
    let warnings: Vec<_> = link.warnings().iter().map(ToString::to_string).collect();
    json!({"domain": link.parts()[1], "warnings": warnings, "stage": link.stage})
}

fn settlement(settlement: &Settlement) -> Value {
    let (status, reason) = match &settlement.outcome {
        Outcome::Accepted(_) => ("accepted", Value::Null),
        Outcome::Declined(reason) => ("declined", json!(reason)),
        Outcome::Cancelled => ("cancelled", Value::Null),
        Outcome::Unanswered(why) => ("unanswered", json!(why)),
        _ => ("unanswered", Value::Null),
    };
    let by = settlement.by.as_ref().map(|by| json!({"name": by.name, "channel": by.channel}));
    json!({"status": status, "reason": reason, "by": by, "at": timestamp(settlement.at)})
}

fn status(entry: &Entry) -> Value {
    let status = entry.status();
    json!({"state": status.state, "label": status.label, "text": status.sentences()})
}

fn timestamp(time: SystemTime) -> String {
    format!("{:.3}", Timestamp::try_from(time).unwrap_or(Timestamp::MAX))
}
