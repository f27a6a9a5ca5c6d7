//! The tools that open a review and return at once. `outcome` has those that follow it.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::review::{Review, Setting};
use mayi_core::{Digest, Question, random_id};
use mayi_inbox::Entry;
use serde_json::{Value, json};

use super::{Arguments, Done, Mistake, Tool};
use crate::ask::Prompt;
use crate::call::Call;

pub(super) const APPROVAL: Tool = Tool {
    name: "elicit_approval",
    definition: approval,
    work: |call, arguments| Box::pin(open(call, arguments, Review::approval)),
};
pub(super) const SELECTION: Tool = Tool {
    name: "elicit_selection",
    definition: selection,
    work: |call, arguments| Box::pin(open(call, arguments, Review::selection)),
};
pub(super) const PROPOSAL: Tool = Tool {
    name: "elicit_proposal",
    definition: proposal,
    work: |call, arguments| Box::pin(open(call, arguments, Review::proposal)),
};

fn approval() -> Value {
    let own =
        json!({"requestedSchema": object("A flat JSON Schema of what the reviewer fills in. No secrets.")});
    let about = "Have a person approve or decline `context`, fill in `requestedSchema`, or both. For a decision \
        that may take hours, or is somebody else's to make.";
    definition("Ask for an approval that can wait", about, own, &[])
}

fn selection() -> Value {
    let own = json!({
        "options": {
            "type": "array", "minItems": 1,
            "items": {
                "type": "object", "required": ["id"], "additionalProperties": true,
                "properties": {"id": {"description": "A unique string or integer."}, "label": {"type": "string"}},
            },
        },
        "minSelections": {"type": "integer", "minimum": 0, "description": "1 by default."},
        "maxSelections": {"type": "integer", "minimum": 1, "description": "Raise it to allow several."},
        "headingTemplate": text("Liquid for the table's <th> cells."),
        "rowTemplate": text("Liquid for one row's <td> cells, such as <td>{{ option.name }}</td>. Shown as text."),
        "hoverTemplate": text("Liquid for more text about `option`."),
    });
    let about =
        "Have a person pick one or more of `options` from a searchable list. The result has `selectedIds`.";
    definition("Ask for a choice that can wait", about, own, &["options"])
}

fn proposal() -> Value {
    let own = json!({
        "requestedSchema": object("A flat JSON Schema. Each property's `default` is the value that you propose."),
        "fields": object("By property name: {current, sources?: {key: value}}."),
        "columns": object("Headings: {current?: {label}, proposed?: {label}, sources?: [{key, label}]}."),
    });
    let about = "Show proposed values beside the current ones, for a person to edit and pick from. The result's \
        `values` has only the fields to change.";
    definition("Propose changes for review", about, own, &["requestedSchema"])
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn object(description: &str) -> Value {
    json!({"type": "object", "additionalProperties": true, "description": description})
}

fn definition(title: &str, about: &str, own: Value, required: &[&str]) -> Value {
    let label = json!({"type": "string", "minLength": 1, "maxLength": 40});
    let shared = json!({
        "context": object("Data for the reviewer to read, up to 64 KiB. The result repeats it."),
        "displayTemplate": text("Liquid that shows `context` as HTML."),
        "labels": {"type": "object", "properties": {"submit": label, "decline": label}, "additionalProperties": false},
        "expiresInSeconds": {"type": "number", "description": "By default the longest allowed, usually 86400."},
    });
    let parts = [json!({"message": text("What is to be decided, and why.")}), own, shared];
    let properties: Value = parts.iter().filter_map(Value::as_object).flat_map(Clone::clone).collect();
    json!({
        "title": title,
        "description": format!(
            "{about} Returns at once: give the user `reviewUrl`, then call elicit_await and elicit_result."
        ),
        "inputSchema": {"type": "object", "properties": properties, "required": ([&["message"], required].concat())},
        "outputSchema": {
            "type": "object",
            "properties": {
                "elicitationId": {"type": "string"},
                "reviewUrl": {"type": ["string", "null"], "description": "Null if the inbox has no page."},
                "expiresAt": {"type": "string"},
            },
            "required": ["elicitationId", "reviewUrl", "expiresAt"],
        },
        "annotations": {"readOnlyHint": false, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false},
    })
}

/// Runs `read` on another thread: a template may take a moment, and other calls must go on.
pub(super) async fn render<T: Send + 'static>(
    call: &Call,
    arguments: Arguments,
    read: fn(&Arguments, Setting<'_>) -> Result<T, Mistake>,
) -> Result<T, Mistake> {
    let context = call.host.context.clone();
    let rendering =
        move || read(&arguments, Setting::new(&context.settings.display_origins, context.clock.now()));
    let rendered = tokio::task::spawn_blocking(rendering).await;
    rendered.map_err(|error| Mistake(format!("mayi could not render this: {error}.")))?
}

async fn open(
    call: &Arc<Call>,
    arguments: Arguments,
    read: fn(&Arguments, Setting<'_>) -> Result<Review, Mistake>,
) -> Result<Done, Mistake> {
    let context = &call.host.context;
    let longest = context.settings.review_expire;
    let lifetime = match arguments.number("expiresInSeconds")? {
        Some(seconds) if seconds < 1.0 => {
            return Err(Mistake::about("expiresInSeconds", "it must be at least 1"));
        }
        Some(seconds) => Duration::try_from_secs_f64(seconds).map_or(longest, |wanted| wanted.min(longest)),
        None => longest,
    };
    let review = render(call, arguments, read).await?;
    let (entry, url) = post(call, Question::Review(review.into()), lifetime).await?;
    let expires = jiff::Timestamp::try_from(entry.expires_at).unwrap_or(jiff::Timestamp::MAX);
    Ok(json!({"elicitationId": entry.id, "reviewUrl": url, "expiresAt": format!("{expires:.3}")}).into())
}

/// Leaves a question in the inbox, tied to no call. Returns it, and its URL.
pub(super) async fn post(
    call: &Call,
    question: Question,
    lifetime: Duration,
) -> Result<(Entry, Option<String>), Mistake> {
    // Its id is the only way back to it, so an identical call must not join it.
    let fingerprint = Digest::of(&["posted", &random_id::<16>()]);
    let server = call.host.context.settings.own_name().into();
    let prompt = Prompt::new(&call.host, question, server, call.profile().name(), fingerprint);
    prompt.post(lifetime).await.map_err(|error| Mistake(format!("mayi could not ask: {error}.")))
}
