//! A question as `elicitation/create`, and the host's reply as an outcome.

use mayi_core::form::Written;
use mayi_core::json::{Object, check_size};
use mayi_core::text::visible;
use mayi_core::{Content, Limits, Outcome, Question, Silence};
use mayi_inbox::Entry;
use serde_json::{Value, json};

use crate::host::Profile;
use crate::wire::protocol::URL_MODE;

pub(super) struct Dialog<'a> {
    params: Object<'a>,
    message: String,
    expects: Expects,
}

enum Expects {
    Decision,
    Consent,
    Fields(Written),
}

/// Why a reply is not an outcome, in words that never quote a value.
pub(super) struct Fault {
    pub(super) why: Silence,
    pub(super) note: String,
}

impl Fault {
    pub(super) fn new(why: Silence, note: impl Into<String>) -> Self {
        Self { why, note: note.into() }
    }
}

impl<'a> Dialog<'a> {
    /// `None` if this host cannot show the whole question, or must not see its answer.
    ///
    /// `asked` is what the server sent, if a server asks. Whatever the host can take of it is kept.
    pub(super) fn of(entry: &Entry, asked: Option<&'a str>, host: &Profile, limits: &Limits) -> Option<Self> {
        let mut params = asked.and_then(|asked| Object::parse(asked).ok()).unwrap_or_default();
        // What was checked is what is sent.
        if params.unambiguous(&["mode", "message", "requestedSchema", "url"]).is_err() {
            params = Object::default();
        }
        params.remove("task");
        let (message, expects) = match &entry.question {
            Question::Approval(approval) if host.shows_forms() => {
                // A required choice with no default: some hosts accept an empty form unseen.
                let form = json!({
                    "type": "object",
                    "properties": {"decision": {"type": "string", "enum": ["approve", "decline"]}},
                    "required": ["decision"],
                });
                params.set("requestedSchema", form);
                let message = approval.describe(&entry.server);
                (Some(message).filter(|message| message.len() <= limits.text_bytes)?, Expects::Decision)
            }
            Question::Form(asked) if host.shows_forms() && asked.form.secret_field().is_none() => {
                let written = asked.form.write(&host.dialect())?;
                if params.read::<Value>("requestedSchema").as_ref() != Some(written.schema()) {
                    params.set("requestedSchema", written.schema());
                }
                if host.revision.as_str() < URL_MODE {
                    params.remove("mode");
                }
                (visible(&asked.message).into(), Expects::Fields(written))
            }
            Question::Link(link) if host.shows_links() => {
                params.set("mode", json!("url"));
                params.set("url", json!(link.url));
                if host.is_modern() && !host.dialect().needs_elicitation_id() {
                    params.remove("elicitationId");
                } else if params.get("elicitationId").is_none() {
                    params.set("elicitationId", json!(entry.id));
                }
                (visible(&link.message).into(), Expects::Consent)
            }
            _ => return None,
        };
        Some(Self { params, message, expects })
    }

    /// The request's params, with what was wrong with the last answer.
    pub(super) fn params(&self, last: Option<&Fault>) -> String {
        let complaint = last.map(|fault| format!("\n\nThe last answer was not valid: {}", fault.note));
        let mut params = self.params.clone();
        params.set("message", json!(format!("{}{}", self.message, complaint.unwrap_or_default())));
        params.to_string()
    }

    /// Whether a person could do better at a second try.
    pub(super) fn can_mend(&self, fault: &Fault) -> bool {
        matches!(self.expects, Expects::Fields(_)) && fault.why == Silence::InvalidAnswer
    }

    pub(super) fn read(&self, reply: &Result<String, String>) -> Result<Outcome, Fault> {
        let reply =
            reply.as_ref().map_err(|_| Fault::new(Silence::HostFailed, "it replied with an error"))?;
        let invalid = |note: &str| Fault::new(Silence::InvalidAnswer, note);
        check_size(reply).map_err(|error| invalid(&error.to_string()))?;
        let reply: Value = serde_json::from_str(reply).unwrap_or_default();
        match (reply["action"].as_str(), &self.expects, &reply["content"]) {
            (Some("decline"), ..) => Ok(Outcome::Declined(None)),
            (Some("cancel"), ..) => Ok(Outcome::Cancelled),
            (Some("accept"), Expects::Consent, _) => Ok(Outcome::Accepted(Content::new())),
            (Some("accept"), Expects::Decision, content) => match content["decision"].as_str() {
                Some("approve") => Ok(Outcome::Accepted(Content::new())),
                Some("decline") => Ok(Outcome::Declined(None)),
                _ => Err(invalid("its reply held no decision")),
            },
            (Some("accept"), Expects::Fields(written), content @ (Value::Object(_) | Value::Null)) => written
                .read(content.as_object().unwrap_or(&Content::new()))
                .map(Outcome::Accepted)
                .map_err(|problems| invalid(&problems.to_string())),
            _ => Err(invalid("its reply held no answer")),
        }
    }
}
