//! What a hook is told.

use std::fmt::Display;

use mayi_core::Content;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::Message;

/// Each `message` is for the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// The host is to do what it would do without mayi.
    NoPosition,
    /// The call needs no prompt of the host's.
    Allowed,
    /// A rule matches, and does not simply allow the call.
    Gated {
        is_denied: bool,
        needs_inbox: bool,
    },
    /// The host is to ask in its own prompt.
    Prompt {
        reason: String,
    },
    Answered {
        content: Content,
    },
    /// The question with this id is open.
    Pending {
        id: String,
        message: String,
    },
    Blocked {
        message: String,
    },
    Declined {
        message: String,
    },
    Cancelled {
        message: String,
    },
    Unanswered {
        message: String,
    },
}

impl Verdict {
    /// From the response that an MCP host would have got in place of a result.
    pub(crate) fn of_refusal(response: &Message) -> Self {
        let body: Value = serde_json::from_str(response.raw_body()).unwrap_or_default();
        let text = if response.is_error() { &body["message"] } else { &body["content"][0]["text"] };
        let message = text.as_str().unwrap_or_default().to_owned();
        let outcome = &body["_meta"]["mayi/outcome"];
        match (outcome["status"].as_str(), outcome["id"].as_str()) {
            (Some("pending"), Some(id)) => Self::Pending { id: id.into(), message },
            (Some("declined"), _) => Self::Declined { message },
            (Some("cancelled"), _) => Self::Cancelled { message },
            (Some("unanswered"), _) => Self::Unanswered { message },
            _ => Self::Blocked { message },
        }
    }

    pub(crate) fn failure(why: impl Display) -> Self {
        let message = format!(
            "This call did not run, because mayi could not check it: {why}. Do not work around it; tell the user."
        );
        Self::Unanswered { message }
    }
}
