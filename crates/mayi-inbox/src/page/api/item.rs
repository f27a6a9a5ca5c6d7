//! A question as the API shows it.

use std::time::SystemTime;

use jiff::Timestamp;
use mayi_core::json::Exact;
use mayi_core::{Link, Outcome, Question};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Entry, Settlement};

#[derive(Serialize)]
pub(super) struct Item<'a> {
    id: &'a str,
    kind: &'static str,
    server: &'a str,
    host: &'a str,
    params: Params<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    link: Option<Value>,
    asked_at: String,
    expires_at: String,
    settlement: Option<Value>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Params<'a> {
    /// Not a `Value`, which would round large numbers.
    Call {
        name: &'a str,
        description: Option<&'a str>,
        arguments: &'a Exact,
    },
    Elicitation(Value),
}

impl<'a> Item<'a> {
    pub(super) fn of(entry: &'a Entry) -> Self {
        Self {
            id: &entry.id,
            kind: entry.question.kind(),
            server: &entry.server,
            host: &entry.host,
            params: params(entry),
            link: if let Question::Link(link) = &entry.question { Some(inspected(link)) } else { None },
            asked_at: timestamp(entry.asked_at),
            expires_at: timestamp(entry.expires_at),
            settlement: entry.settlement.as_ref().map(settlement),
        }
    }
}

fn params(entry: &Entry) -> Params<'_> {
    Params::Elicitation(match &entry.question {
        Question::Approval(call) => {
            let description = call.description.as_deref();
            return Params::Call { name: &call.tool, description, arguments: &call.arguments };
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

fn timestamp(time: SystemTime) -> String {
    format!("{:.3}", Timestamp::try_from(time).unwrap_or(Timestamp::MAX))
}
