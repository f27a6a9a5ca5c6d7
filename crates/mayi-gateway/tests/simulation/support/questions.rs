//! Questions for the scripted server to ask.

use serde_json::{Value, json};

use super::{Era, merged, text_of};

/// Nothing fetches or opens it.
pub(crate) const LINK_URL: &str = "https://accounts.example.test/connect/c4l3nd4r?ticket=t1ck3t";

/// A form that requires each of its `properties`.
pub(crate) fn form(message: &str, properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"mode": "form", "message": message, "requestedSchema": schema})
}

pub(crate) fn city_form() -> Value {
    form("Which city?", json!({"city": {"type": "string"}}))
}

pub(crate) fn link(message: &str, url: &str) -> Value {
    json!({"mode": "url", "message": message, "url": url})
}

pub(crate) fn calendar_link() -> Value {
    link("Connect your calendar", LINK_URL)
}

/// The request that asks a question in a server's era.
pub(crate) fn elicit(mut question: Value, era: Era) -> Value {
    if era == Era::Legacy && question["mode"] == "url" {
        question["elicitationId"] = json!("l-7");
    }
    json!({"method": "elicitation/create", "params": question})
}

/// The arguments of a call that makes the scripted server ask `questions`.
pub(crate) fn asks(era: Era, questions: &[Value]) -> Value {
    let requests: Vec<_> = questions.iter().map(|question| elicit(question.clone(), era)).collect();
    json!({"script": {"ask": requests}})
}

/// The arguments or params that make the scripted server send `messages`, and follow the rest of `script`.
pub(crate) fn emits(messages: &[Value], script: Value) -> Value {
    let line = |message: &Value| merged(json!({"jsonrpc": "2.0"}), message.clone()).to_string();
    let lines: Vec<_> = messages.iter().map(line).collect();
    json!({"script": merged(json!({"emit": lines}), script)})
}

/// The answers that the scripted server got, from its result.
#[track_caller]
pub(crate) fn answers_in(result: &Value) -> Value {
    assert_ne!(result["isError"], true, "{result}");
    serde_json::from_str(&text_of(result)).unwrap()
}
