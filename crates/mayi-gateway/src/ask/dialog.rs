//! A question as `elicitation/create`, and the host's reply as an outcome.

use mayi_core::{Content, Limits, Outcome, Question, Silence};
use mayi_inbox::Entry;
use serde_json::{Value, json};

use crate::host::Profile;

pub(super) struct Dialog {
    params: Value,
}

impl Dialog {
    /// `None` if this host cannot show the whole question.
    pub(super) fn of(entry: &Entry, host: &Profile, limits: &Limits) -> Option<Self> {
        let Question::Approval(approval) = &entry.question else { return None };
        let message = approval.describe(&entry.server);
        // A required choice with no default: some hosts accept an empty form unseen.
        let form = json!({
            "type": "object",
            "properties": {"decision": {"type": "string", "enum": ["approve", "decline"]}},
            "required": ["decision"],
        });
        (host.shows_forms() && message.len() <= limits.text_bytes)
            .then(|| Self { params: json!({"message": message, "requestedSchema": form}) })
    }

    pub(super) fn params(&self) -> &Value {
        &self.params
    }

    pub(super) fn read(&self, reply: &Result<String, String>) -> Result<Outcome, (Silence, String)> {
        let reply = reply.as_ref().map_err(|_| (Silence::HostFailed, "it replied with an error".into()))?;
        let reply: Value = serde_json::from_str(reply).unwrap_or_default();
        match (reply["action"].as_str(), reply["content"]["decision"].as_str()) {
            (Some("accept"), Some("approve")) => Ok(Outcome::Accepted(Content::new())),
            (Some("accept"), Some("decline")) | (Some("decline"), _) => Ok(Outcome::Declined(None)),
            (Some("cancel"), _) => Ok(Outcome::Cancelled),
            _ => Err((Silence::InvalidAnswer, "its reply held no decision".into())),
        }
    }
}
