//! `elicit_confirm`: yes or no.

use std::sync::Arc;

use futures_util::TryFutureExt as _;
use mayi_core::Limits;
use mayi_core::form::Form;
use serde_json::{Value, json};

use super::now::{self, Answer};
use super::{Arguments, Mistake, Tool};
use crate::call::Call;

pub(super) const TOOL: Tool = Tool {
    name: "elicit_confirm",
    definition,
    work: |call, arguments| Box::pin(confirm(call, arguments).map_ok(Into::into)),
};

fn definition() -> Value {
    let label = json!({"type": "string", "minLength": 1, "maxLength": 40});
    json!({
        "title": "Ask the user yes or no",
        "description": "Ask the user one yes-or-no question and wait for the answer. Use it before a step that \
            needs their consent. Go on only if `confirmed` is true: false is a no, and null means that nobody \
            answered, which is neither.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "message": {"type": "string", "minLength": 1, "description": "The question, with what a yes leads to."},
                "labels": {
                    "type": "object",
                    "description": "Other words for OK and Cancel. `ok` always means yes.",
                    "properties": {"ok": label, "cancel": label},
                    "additionalProperties": false,
                },
                "timeoutSeconds": now::timeout_schema(),
            },
            "required": ["message"],
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "confirmed": {"type": ["boolean", "null"]},
                "reason": {"type": "string", "enum": ["dismissed", "error"], "description": "Why there is no answer."},
                "detail": {"type": "string", "description": "Which error it was."},
            },
            "required": ["confirmed"],
        },
        "annotations": now::annotations(),
    })
}

fn form(arguments: &Arguments) -> Result<Form, Mistake> {
    let [ok, cancel] = arguments.labels([("ok", "OK"), ("cancel", "Cancel")])?;
    let options = json!([{"const": "ok", "title": ok}, {"const": "cancel", "title": cancel}]);
    let schema = json!({
        "type": "object",
        "properties": {"value": {"type": "string", "title": "Your answer", "oneOf": options}},
        "required": ["value"],
    });
    Form::read(&schema, &Limits::default()).map_err(|error| Mistake::about("labels", error))
}

async fn confirm(call: &Arc<Call>, arguments: Arguments) -> Result<Value, Mistake> {
    Ok(match now::ask(call, &arguments, form(&arguments)?).await? {
        Answer::Accepted(content) => {
            json!({"confirmed": content.get("value").is_some_and(|value| value == "ok")})
        }
        Answer::Declined => json!({"confirmed": false}),
        Answer::Dismissed => json!({"confirmed": null, "reason": "dismissed"}),
        Answer::Failed(detail) => json!({"confirmed": null, "reason": "error", "detail": detail}),
    })
}
