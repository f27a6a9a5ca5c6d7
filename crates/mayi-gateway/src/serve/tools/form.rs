//! `elicit_form`: a form of the agent's own.

use std::sync::Arc;

use futures_util::TryFutureExt as _;
use serde_json::{Value, json};

use super::now::{self, Answer};
use super::{Arguments, Mistake, Tool};
use crate::call::Call;

pub(super) const TOOL: Tool = Tool {
    name: "elicit_form",
    definition,
    work: |call, arguments| Box::pin(ask(call, arguments).map_ok(Into::into)),
};

fn definition() -> Value {
    json!({
        "title": "Ask the user to fill in a form",
        "description": "Ask the user for values or a choice through a form, and wait for it. `content` holds \
            their answer when `action` is accept. decline is a no, cancel means that they closed it, and error \
            that nobody answered. Never ask for a password, key or card number.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "message": {"type": "string", "minLength": 1, "description": "What you need, and why."},
                "requestedSchema": {
                    "type": "object",
                    "description": "A flat JSON Schema with type object. Each property is a string, number, \
                        integer, boolean, enum, or array of enum values. No nesting.",
                    "additionalProperties": true,
                },
                "timeoutSeconds": now::timeout_schema(),
            },
            "required": ["message", "requestedSchema"],
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["accept", "decline", "cancel", "error"]},
                "content": {"type": ["object", "null"]},
                "detail": {"type": "string", "description": "Which error it was."},
            },
            "required": ["action", "content"],
        },
        "annotations": now::annotations(),
    })
}

async fn ask(call: &Arc<Call>, arguments: Arguments) -> Result<Value, Mistake> {
    let form = arguments.form("requestedSchema")?;
    let form = form.ok_or_else(|| Mistake::about("requestedSchema", "it is required"))?;
    Ok(match now::ask(call, &arguments, form).await? {
        Answer::Accepted(content) => json!({"action": "accept", "content": content}),
        Answer::Declined => json!({"action": "decline", "content": null}),
        Answer::Dismissed => json!({"action": "cancel", "content": null}),
        Answer::Failed(detail) => json!({"action": "error", "content": null, "detail": detail}),
    })
}
