//! Questions as text and as JSON.

use std::time::SystemTime;

use mayi_core::Question;
use mayi_core::json::Object;
use mayi_core::text::visible_line;
use mayi_inbox::Entry;
use serde_json::json;

use super::terminal::{glimpse, printable_json, table};
use crate::prompt::describe;

pub(super) const NOTHING: &str = "Nothing is waiting.\n";

pub(super) fn list(open: &[Entry]) -> String {
    if open.is_empty() {
        return NOTHING.into();
    }
    let row = |entry: &Entry| {
        let Entry { id, question, host, server, .. } = entry;
        let arguments = match question {
            Question::Approval(approval) => glimpse(&approval.arguments),
            _ => String::new(),
        };
        [
            id.clone(),
            question.kind().into(),
            time_left(entry),
            host.clone(),
            question.summary(server),
            arguments,
        ]
    };
    table(["ID", "KIND", "LEFT", "HOST", "QUESTION", "ARGUMENTS"], open.iter().map(row))
        + "\n`mayi inbox show ID` shows a question in full.\n"
}

pub(super) fn json(open: &[Entry]) -> String {
    let items: Vec<_> = open.iter().map(item).collect();
    printable_json(&format!("[{}]\n", items.join(",\n")))
}

/// Built as text, since a `Value` would round large numbers in the arguments.
fn item(entry: &Entry) -> String {
    let mut item = Object::default();
    item.set("id", json!(entry.id));
    item.set("kind", json!(entry.question.kind()));
    item.set("server", json!(entry.server));
    item.set("host", json!(entry.host));
    item.set("message", json!(entry.question.summary(&entry.server)));
    if let Some(person) = &entry.person {
        item.set("person", json!(person));
    }
    if let Some(approvers) = &entry.approvers {
        item.set("approvers", json!(approvers));
    }
    if let Question::Approval(approval) = &entry.question {
        item.set("message", json!(approval.describe(&entry.server)));
        item.set("tool", json!(approval.tool));
        item.set("arguments", &approval.arguments);
    }
    if let Some(offer) = super::always::offer(entry) {
        let scopes = offer
            .choices()
            .map(|it| json!({"name": it.name, "covers": it.sentence(), "default": it.is_default}));
        item.set("scopes", scopes.collect::<serde_json::Value>());
    }
    if let Some(form) = entry.question.masked().form() {
        item.set("schema", json!(form));
    }
    if let Question::Review(review) = &entry.question {
        item.set("subject", json!(review.subject));
        review.context.iter().for_each(|context| item.set("context", context));
    }
    if let Question::Link(link) = &entry.question {
        item.set("domain", json!(link.parts()[1]));
        item.set("stage", json!(link.stage));
    }
    item.set("asked_at", json!(timestamp(entry.asked_at)));
    item.set("expires_at", json!(timestamp(entry.expires_at)));
    item.to_string()
}

/// Everything about one question. What is asked comes last, so it is what stays on the screen.
pub(super) fn whole(entry: &Entry) -> String {
    let mut text = format!("Question {}: {}\n", entry.id, state(entry));
    if !entry.host.is_empty() {
        text.extend(["Asked through ", &visible_line(&entry.host), "\n"]);
    }
    if let Some(person) = &entry.person {
        text.extend(["For ", &visible_line(person), "\n"]);
    }
    if let Some(approvers) = &entry.approvers {
        text.extend(["Needs ", &visible_line(&approvers.to_string()), "\n"]);
        entry.votes.iter().for_each(|vote| text.extend(["Approved by ", &visible_line(vote.by()), "\n"]));
    }
    if let Question::Approval(call) = &entry.question
        && let Some(hint) = &call.extras.server_hint
    {
        text.extend(["The server works in ", &visible_line(hint), "\n"]);
    }
    let sent =
        entry.sent.as_ref().map(|sent| format!("\nSent: {}\n", printable_json(&json!(sent).to_string())));
    format!("{text}\n{}\n{}", describe(&entry.question, &entry.server), sent.unwrap_or_default())
}

/// Whether a question is open, or how it ended.
pub(super) fn state(entry: &Entry) -> String {
    if entry.settlement.is_none() {
        format!("open, {} left", time_left(entry))
    } else {
        entry.status().sentences()
    }
}

fn time_left(entry: &Entry) -> String {
    match entry.expires_at.duration_since(SystemTime::now()).unwrap_or_default().as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..7_200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3_600),
    }
}

pub(crate) fn timestamp(time: SystemTime) -> String {
    format!("{:.3}", jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::MAX))
}
