//! mayi's own responses to a call, in the host's era.

use std::fmt::Display;

use mayi_core::json::Object;
use serde_json::{Value, json};

use super::Call;
use super::state::Cancellation;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, MISSING_CAPABILITY, MODERN, UNSUPPORTED_VERSION};

impl Call {
    pub(crate) fn result(&self, mut result: Value) -> Message {
        if let Some(result) = result.as_object_mut().filter(|_| self.is_modern) {
            result.entry("resultType").or_insert("complete".into());
        }
        Message::result(&self.id, result)
    }

    /// A tool's structured result, given as text so that its numbers stay as they were written.
    pub(crate) fn exact_tool_result(&self, json: &str, meta: Option<Value>) -> Message {
        let mut result = Object::default();
        result.set("content", json!([{"type": "text", "text": json}]));
        result.set("structuredContent", json);
        if let Some(meta) = meta {
            result.set("_meta", meta);
        }
        if self.is_modern {
            result.set("resultType", json!("complete"));
        }
        Message::result(&self.id, result)
    }

    /// A result of a kind that a modern host might keep, and must not.
    pub(crate) fn uncached(&self, mut result: Value) -> Message {
        if self.is_modern {
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        self.result(result)
    }

    /// A tool's result: text as it is, any other value as JSON text, and an object as structured content too.
    pub(crate) fn tool_result(&self, value: Value) -> Message {
        let text = value.as_str().map_or_else(|| value.to_string(), String::from);
        let mut result = json!({"content": [{"type": "text", "text": text}]});
        if value.is_object() {
            result["structuredContent"] = value;
        }
        self.result(result)
    }

    /// A tool's failure, for the model to read.
    pub(crate) fn tool_error(&self, why: String) -> Message {
        self.result(json!({"content": [{"type": "text", "text": why}], "isError": true}))
    }

    pub(crate) fn error(&self, code: i64, message: impl Display) -> Message {
        Message::error(Some(&self.id), code, message)
    }

    /// The call needs these capabilities, and the host did not declare them.
    pub(crate) fn lacks(&self, required: Value) -> Message {
        let message = format!("The server needs a capability that this host did not declare: {required}");
        if !self.is_modern {
            return self.error(INTERNAL_ERROR, message);
        }
        let data = json!({"requiredCapabilities": required});
        Message::raw_error(
            Some(&self.id),
            json!({"code": MISSING_CAPABILITY, "message": message, "data": data}),
        )
    }

    /// The refusal of a modern request in a revision that mayi does not speak.
    pub(crate) fn unsupported_revision(&self) -> Option<Message> {
        let host = self.profile();
        (self.is_modern && host.revision != MODERN).then(|| {
            let data = json!({"supported": [MODERN], "requested": host.revision});
            let error =
                json!({"code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data});
            Message::raw_error(Some(&self.id), error)
        })
    }

    /// Cancels the call's work. The host gets `response`.
    pub(crate) fn end_with(&self, response: Message) {
        self.state().cancellation = Some(Cancellation::ByMayi(response));
        self.cancelled.cancel();
    }

    /// The response of a cancelled call. Nobody reads it if the host cancelled.
    pub(crate) fn cancelled_response(&self) -> Message {
        match &self.state().cancellation {
            Some(Cancellation::ByMayi(response)) => response.clone(),
            _ => self.error(INTERNAL_ERROR, "the call was cancelled"),
        }
    }
}
