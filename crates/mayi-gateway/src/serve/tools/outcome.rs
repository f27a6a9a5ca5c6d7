//! The tools that follow a review. None of them can decide one.

use std::sync::Arc;

use mayi_core::json::Object;
use mayi_core::review::{Review, SELECTED, Subject};
use mayi_core::{Outcome, Question, Silence};
use mayi_inbox::{Entry, Error};
use serde_json::{Value, json};

use super::{Arguments, Done, Mistake, Tool};
use crate::call::Call;

const ID: &str = "elicitationId";
const STATUSES: [&str; 6] = ["pending", "submitted", "declined", "canceled", "expired", "consumed"];
/// The share of `--wait` that a long poll takes, which leaves time to answer.
const POLL_SHARE: f64 = 0.95;

pub(super) const STATUS: Tool = Tool {
    name: "elicit_status",
    definition: || {
        let about =
            "Tell where a review stands, without waiting. consumed means that its result has been read.";
        definition("Check on a review", about, json!({}), true)
    },
    work: |call, arguments| Box::pin(async move { Ok(report(&find(call, &arguments).await?)) }),
};
pub(super) const AWAIT: Tool = Tool {
    name: "elicit_await",
    definition: || {
        let about = "Wait for a review to end. If `status` is still pending, call again. If it is submitted or \
            declined, call elicit_result.";
        definition("Wait for a review", about, json!({}), true)
    },
    work: |call, arguments| Box::pin(wait(call, arguments)),
};
pub(super) const RESULT: Tool = Tool {
    name: "elicit_result",
    definition: result_definition,
    work: |call, arguments| Box::pin(result(call, arguments)),
};
pub(super) const CANCEL: Tool = Tool {
    name: "elicit_cancel",
    definition: || {
        let about = "Withdraw a review that you no longer need. Fails if it was decided or has expired.";
        definition("Withdraw a review", about, json!({}), false)
    },
    work: |call, arguments| Box::pin(cancel(call, arguments)),
};

fn definition(title: &str, description: &str, mut outputs: Value, read_only: bool) -> Value {
    outputs["status"] = json!({"type": "string", "enum": STATUSES});
    json!({
        "title": title,
        "description": description,
        "inputSchema": {"type": "object", "properties": {ID: {"type": "string"}}, "required": [ID]},
        "outputSchema": {"type": "object", "properties": outputs, "required": ["status"]},
        "annotations": {
            "readOnlyHint": read_only, "destructiveHint": !read_only, "idempotentHint": true, "openWorldHint": false,
        },
    })
}

fn result_definition() -> Value {
    let outputs = json!({
        "decision": {"type": "string", "enum": ["submitted", "declined"]},
        "context": {"description": "As you gave it, or null."},
        "formSubmission": {"type": ["object", "null"]},
        "selectedIds": {"type": "array", "items": {"type": ["string", "integer"]}},
        "values": {"type": "object", "description": "Of a proposal: the fields to change."},
        "reason": {"type": "string", "description": "Why it was declined."},
    });
    let about = "Read what the reviewer decided. Only `decision` submitted is a yes. It can be read again for \
        seven days. Fails while the review is pending, and if it expired or was canceled.";
    let mut definition = definition("Read a review's result", about, outputs, true);
    definition["outputSchema"]["required"] = json!(["status", "decision", "context", "formSubmission"]);
    definition
}

fn failure(error: Error) -> Mistake {
    Mistake(match error {
        Error::Unknown(_) => format!("Invalid argument `{ID}`: you have no review with this id."),
        error => format!("mayi could not read the review: {error}."),
    })
}

async fn find(call: &Call, arguments: &Arguments) -> Result<Entry, Mistake> {
    let context = &call.host.context;
    let (id, caller) = (arguments.text(ID)?, &call.host.caller);
    let entry = context.store.review(id, &caller.name).await.map_err(failure)?;
    if !caller.has_asked(&entry) {
        return Err(failure(Error::Unknown(id.into())));
    }
    if entry.settlement.is_none() {
        // After a restart, this is what brings the page behind `reviewUrl` back.
        context.link(&entry).await;
    }
    Ok(entry)
}

fn status(entry: &Entry) -> &'static str {
    let Some(settlement) = &entry.settlement else { return "pending" };
    match settlement.outcome {
        Outcome::Accepted(_) | Outcome::Declined(_) if settlement.delivered => "consumed",
        Outcome::Accepted(_) => "submitted",
        Outcome::Declined(_) => "declined",
        Outcome::Cancelled | Outcome::Unanswered(Silence::Withdrawn) => "canceled",
        _ => "expired",
    }
}

fn report(entry: &Entry) -> Done {
    json!({"status": status(entry)}).into()
}

/// Cancelling this call ends the wait, and leaves the review open.
async fn wait(call: &Arc<Call>, arguments: Arguments) -> Result<Done, Mistake> {
    let context = &call.host.context;
    let window = tokio::time::sleep(call.longest_poll().mul_f64(POLL_SHARE));
    let entry = find(call, &arguments).await?;
    let _progress = call.wait_for(&entry.id);
    let settled = async {
        let mut watch = context.store.watch(Some(&entry.id)).await?;
        while context.store.get(&entry.id).await?.settlement.is_none() {
            watch.changed().await;
        }
        Ok(())
    };
    tokio::select! {
        biased;
        settled = settled => settled.map_err(failure)?,
        () = window => {}
        () = call.unwanted() => {}
    }
    Ok(report(&find(call, &arguments).await?))
}

async fn cancel(call: &Arc<Call>, arguments: Arguments) -> Result<Done, Mistake> {
    let id = find(call, &arguments).await?.id;
    call.host.context.store.give_up(&id, Silence::Withdrawn).await.map_err(failure)?;
    let entry = find(call, &arguments).await?;
    match status(&entry) {
        "canceled" => Ok(report(&entry)),
        "expired" => Err(Mistake(format!("Review {id} cannot be canceled: it has expired."))),
        _ => Err(Mistake(format!("Review {id} cannot be canceled: it was decided. Call elicit_result."))),
    }
}

async fn result(call: &Arc<Call>, arguments: Arguments) -> Result<Done, Mistake> {
    let entry = find(call, &arguments).await?;
    let why = match (status(&entry), &entry.question) {
        ("pending", _) => "it is pending. Call elicit_await",
        ("expired", _) => "it expired, and nobody decided. That is neither a yes nor a no",
        ("canceled", _) => "it was canceled",
        (_, question) => {
            let read = call.host.context.store.read_decision(&entry.id, &entry.caller).await;
            match (read.map_err(failure)?, question) {
                (Some(outcome), Question::Review(review)) => return Ok(decision(review, outcome)),
                _ => "it was erased seven days after the decision",
            }
        }
    };
    Err(Mistake(format!("Review {} has no result: {why}.", entry.id)))
}

/// Built as text, since a `Value` would round large numbers in the context.
fn decision(review: &Review, outcome: Outcome) -> Done {
    let mut result = Object::default();
    result.set("status", json!("consumed"));
    result.set(
        "decision",
        json!(if matches!(outcome, Outcome::Accepted(_)) { "submitted" } else { "declined" }),
    );
    result.set("context", review.context.as_ref().map_or("null".into(), ToString::to_string));
    result.set("formSubmission", Value::Null);
    match outcome {
        Outcome::Accepted(content) if !review.form.fields().is_empty() => {
            let content = Value::from(content);
            result.set("formSubmission", &content);
            match review.subject {
                Subject::Selection(_) => result.set("selectedIds", &content[SELECTED]),
                Subject::Proposal(_) => result.set("values", &content),
                _ => {}
            }
        }
        Outcome::Declined(Some(reason)) => result.set("reason", json!(reason)),
        _ => {}
    }
    Done { json: result.to_string(), meta: None }
}
