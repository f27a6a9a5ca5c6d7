//! What the model is told about a call that did not run. It never says how to approve from a shell.

use std::fmt::Display;

use mayi_core::Outcome;
use mayi_inbox::{Error, NewQuestion, Store};
use serde_json::json;

use super::{Block, Call, InboxNote};
use crate::wire::Message;

/// For responses that cannot have `isError`. It lies outside JSON-RPC's reserved range.
const NOT_RUN: i64 = -31000;

pub(crate) struct NotRun {
    status: &'static str,
    id: Option<String>,
    text: String,
}

impl NotRun {
    /// Without a `note`, the question is in the host's dialog.
    pub(crate) fn pending(id: &str, note: Option<&InboxNote>, has_started: bool) -> Self {
        let state = if has_started {
            "This call has not finished: the server asked the user a question, which is not answered yet."
        } else if note.is_some_and(|note| note.votes.is_some()) {
            "This call has not run: it waits for approval."
        } else {
            "This call has not run: it waits for the user's approval."
        };
        let text = format!(
            "{state} {} Then repeat the identical call, with the same arguments, to keep waiting or to get \
             its result.",
            note.map_or_else(
                || "Tell the user that a dialog waits for their answer.".into(),
                InboxNote::advice
            )
        );
        Self { status: "pending", id: Some(id.into()), text }
    }

    /// Also records in the audit that `call` was refused.
    pub(crate) async fn blocked(store: &Store, call: &NewQuestion, why: &Block) -> Self {
        let has_secret = call.question.masked() != call.question;
        let kept = if has_secret { why.bare() } else { why.to_string() };
        let noted = store.note_blocked(call, &kept).await;
        let id = noted.inspect_err(|error| tracing::warn!("could not audit a blocked call: {error}")).ok();
        let text = format!("This call did not run: {why}. Do not retry it or work around it; tell the user.");
        Self { status: "blocked", id, text }
    }

    /// For any outcome that is not a yes.
    pub(crate) fn after(id: String, outcome: &Outcome) -> Self {
        let (status, text) = match outcome {
            Outcome::Declined(reason) => {
                let reason = reason.as_ref().map_or_else(String::new, |reason| format!(" Their reason: {reason}"));
                ("declined", format!("The user declined this call, so it did not run. Do not retry it unasked.{reason}"))
            }
            Outcome::Cancelled => (
                "cancelled",
                "The user dismissed the question without deciding, so this call did not run. Ask them how to go on."
                    .into(),
            ),
            Outcome::Unanswered(why) => ("unanswered", unanswered(why)),
            _ => ("unanswered", unanswered("no approval was recorded")),
        };
        Self { status, id: Some(id), text }
    }

    /// For an outcome that can no longer be collected.
    pub(crate) fn missed(id: String, outcome: &Outcome) -> Self {
        let Outcome::Accepted(_) = outcome else { return Self::after(id, outcome) };
        let text = "A person said yes, but that lapsed before this call could go on, so it did not run to its end. \
                    Tell the user; repeating the call asks again.";
        Self { status: "unanswered", id: Some(id), text: text.into() }
    }

    /// For a call that had started, and that cannot go on after this outcome of the server's question.
    pub(crate) fn stopped(id: String, outcome: &Outcome) -> Self {
        let (status, how) = match outcome {
            Outcome::Declined(_) => ("declined", "declined"),
            Outcome::Cancelled => ("cancelled", "cancelled"),
            _ => return Self::after(id, outcome),
        };
        let text = format!(
            "The user {how} a step that the server needs, so this call did not finish. Ask them how to go on."
        );
        Self { status, id: Some(id), text }
    }

    /// For a flow that ends at `block` with this outcome of its question.
    pub(crate) fn in_flow(id: Option<String>, block: &str, outcome: &Outcome) -> Self {
        let (status, what) = match outcome {
            Outcome::Declined(reason) => {
                let reason = reason.as_ref().map_or_else(String::new, |reason| format!(" ({reason})"));
                (
                    "declined",
                    format!("elicitation declined/cancelled: the user said no{reason}. Do not retry unasked"),
                )
            }
            Outcome::Cancelled => (
                "cancelled",
                "elicitation declined/cancelled: the user dismissed it. Ask them how to go on".into(),
            ),
            Outcome::Unanswered(why) => {
                ("unanswered", format!("Nobody answered ({why}). That is not a refusal"))
            }
            _ => ("unanswered", "Nobody answered. That is not a refusal".into()),
        };
        Self { status, id, text: format!("{what}. The flow stopped at `{block}`, and no later block ran.") }
    }

    /// For a question that could not be asked at all.
    pub(crate) fn failed(error: &Error) -> Self {
        tracing::error!("could not ask: {error}");
        let text =
            format!("This call did not run, because mayi could not ask the user: {error}. Tell the user.");
        Self {
            status: if matches!(error, Error::TooMany(_)) { "blocked" } else { "unanswered" },
            id: None,
            text,
        }
    }

    pub(crate) fn respond(self, call: &Call) -> Message {
        let outcome = json!({"mayi/outcome": {"status": self.status, "id": self.id}});
        // The only result that a request for a legacy task may get is a task.
        let wants_task = !call.is_modern && call.request.body().get("task").is_some_and(|it| it != "null");
        if call.method() == "tools/call" && !wants_task {
            call.result(
                json!({"content": [{"type": "text", "text": self.text}], "isError": true, "_meta": outcome}),
            )
        } else {
            Message::raw_error(
                Some(&call.id),
                json!({"code": NOT_RUN, "message": self.text, "data": outcome}),
            )
        }
    }
}

fn unanswered(why: impl Display) -> String {
    format!(
        "Nobody answered ({why}), so this call did not run to its end. That is not a refusal. Tell the user; \
         repeating the call asks again."
    )
}
