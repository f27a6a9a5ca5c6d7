//! A question as `elicitation/create`, and the host's reply as an outcome.

use mayi_core::extras::Span;
use mayi_core::form::Written;
use mayi_core::json::{Object, check_size};
use mayi_core::text::{visible, visible_line};
use mayi_core::{Approval, Content, FormQuestion, Limits, Outcome, Question, Silence};
use mayi_inbox::Entry;
use serde_json::{Value, json};

use super::Purpose;
use super::screen::Screen;
use crate::call::Profile;
use crate::context::TerminalSize;
use crate::wire::protocol::URL_MODE;

const ALWAYS: &str = "always";
const DECISIONS: [&str; 3] = ["decline", "approve", ALWAYS];
const KEEP_WAITING: &str = "wait for the inbox";
/// The field that stands in for an empty form on a host that cannot show one.
const STAND_IN: &str = "confirm";

pub(super) struct Dialog<'a> {
    params: Object<'a>,
    /// As it is sent.
    message: String,
    /// The message before it was written for the host, if it must be seen whole.
    prose: Option<String>,
    screen: Screen,
    expects: Expects,
}

enum Expects {
    Decision {
        offers_always: bool,
    },
    Consent,
    Fields(Written),
    /// A no, or else nothing: the question is too long for this dialog.
    Refusal,
}

/// Why a host gets no dialog for a question.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unshown {
    /// It has no dialog for this kind, or must not see the answer.
    Unsuited,
    /// It would show only a part of what a yes covers.
    TooLong,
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
    pub(super) fn of(
        entry: &Entry,
        purpose: &Purpose<'a>,
        host: &Profile,
        size: TerminalSize,
        limits: &Limits,
    ) -> Result<Self, Unshown> {
        let screen = Screen { facts: host.facts().dialog, size };
        let mut params = params_of_server(purpose);
        let mut prose = None;
        let (message, expects) = match &entry.question {
            Question::Approval(approval) if host.shows_forms() => {
                let text = approval.describe(&entry.server);
                if text.len() > limits.text_bytes {
                    return Err(Unshown::TooLong);
                }
                let with_grant = always(approval).and_then(|line| screen.write_call_with_note(&text, &line));
                let options = if with_grant.is_some() { &DECISIONS[..] } else { &DECISIONS[..2] };
                params.set("requestedSchema", one_choice("decision", options));
                let offers_always = with_grant.is_some();
                let message = with_grant.or_else(|| screen.write_call(&text)).ok_or(Unshown::TooLong)?;
                (message, Expects::Decision { offers_always })
            }
            Question::Form(asked) if host.shows_forms() => {
                let written = write_form(asked, purpose, host, &mut params).ok_or(Unshown::Unsuited)?;
                let text = visible(&asked.message);
                let message = match purpose {
                    // A server's own words reach the host as they would without mayi.
                    Purpose::Relayed(_) => text.into(),
                    Purpose::Confirmation(_) => screen
                        .write_prose(prose.insert(text.into_owned()).as_str())
                        .ok_or(Unshown::TooLong)?,
                    _ => screen.write_prose(&text).unwrap_or_else(|| screen.as_text(&text)),
                };
                (message, Expects::Fields(written))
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
            _ => return Err(Unshown::Unsuited),
        };
        Ok(Self { params, message, prose, screen, expects })
    }

    /// Tells a person where a question that is too long for the dialog waits. It offers no yes.
    pub(super) fn notice(entry: &Entry, link: Option<&str>, host: &Profile) -> Self {
        let screen = Screen { facts: host.facts().dialog, size: TerminalSize::assumed() };
        let subject = match &entry.question {
            Question::Approval(_) => entry.question.summary(&entry.server),
            _ => format!("{} has a question.", visible_line(&entry.server)),
        };
        let place = link.map_or_else(|| " with `mayi inbox`.".into(), |link| format!(" at\n{link}"));
        let message = screen.as_text(&format!("{subject}\nIt is too long to show here. Decide it{place}"));
        let mut params = Object::default();
        params.set("requestedSchema", one_choice("decision", &[KEEP_WAITING, "decline"]));
        Self { params, message, prose: None, screen, expects: Expects::Refusal }
    }

    /// The request's params, with what was wrong with the last answer if there is room to say it.
    pub(super) fn params(&self, last: Option<&Fault>) -> String {
        let complaint = last.map(|fault| format!("\n\nThe last answer was not valid: {}", fault.note));
        let message = match (complaint, &self.prose) {
            (None, _) => None,
            (Some(complaint), Some(prose)) => self.screen.write_prose(&format!("{prose}{complaint}")),
            (Some(complaint), None) => Some(self.message.clone() + &self.screen.as_text(&complaint)),
        };
        let mut params = self.params.clone();
        params.set("message", json!(message.as_ref().unwrap_or(&self.message)));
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
        let (action, content) = (reply["action"].as_str().unwrap_or_default(), &reply["content"]);
        match (action, &self.expects) {
            ("decline", _) => Ok(Outcome::Declined(None)),
            ("accept", Expects::Decision { .. } | Expects::Refusal) if content["decision"] == "decline" => {
                Ok(Outcome::Declined(None))
            }
            // To close the notice is the way to the inbox, and decides nothing.
            (_, Expects::Refusal) => {
                Err(Fault::new(Silence::HostFailed, "the question is too long for its dialog"))
            }
            ("cancel", _) => Ok(Outcome::Cancelled),
            ("accept", Expects::Consent) => Ok(Outcome::Accepted(Content::new())),
            ("accept", Expects::Decision { .. })
                if content["decision"] == "approve" || content["decision"] == ALWAYS =>
            {
                Ok(Outcome::Accepted(Content::new()))
            }
            ("accept", Expects::Decision { .. }) => Err(invalid("its reply held no decision")),
            ("accept", Expects::Fields(_)) if self.has_stand_in() && content[STAND_IN] == "no" => {
                Ok(Outcome::Declined(None))
            }
            ("accept", Expects::Fields(written)) if content.is_object() || content.is_null() => written
                .read(content.as_object().unwrap_or(&Content::new()))
                .map(Outcome::Accepted)
                .map_err(|problems| invalid(&problems.to_string())),
            _ => Err(invalid("its reply held no answer")),
        }
    }

    /// Whether a yes in this reply is also for later calls, whose scope this dialog showed.
    pub(super) fn grants(&self, reply: &str) -> bool {
        let decision =
            Object::parse(reply).ok().and_then(|it| it.child("content").read::<String>("decision"));
        matches!(self.expects, Expects::Decision { offers_always: true })
            && decision.as_deref() == Some(ALWAYS)
    }

    fn has_stand_in(&self) -> bool {
        self.params.read::<Value>("requestedSchema") == Some(stand_in_form())
    }
}

/// What to choose "always" would mean, if that is offered.
fn always(approval: &Approval) -> Option<String> {
    let scope = approval.extras.grant.as_ref()?.scope(Span::Always, None)?;
    Some(format!("\"{ALWAYS}\" also allows {}.", visible_line(&scope.sentence())))
}

/// Whatever the host can take of a server's own params is kept.
fn params_of_server<'a>(purpose: &Purpose<'a>) -> Object<'a> {
    let Purpose::Relayed(asked) = purpose else { return Object::default() };
    let mut params = Object::parse(asked).unwrap_or_default();
    // What was checked is what is sent.
    if params.unambiguous(&["mode", "message", "requestedSchema", "url"]).is_err() {
        return Object::default();
    }
    params.remove("task");
    params
}

/// Puts the form into `params` as this host can show it.
fn write_form(
    asked: &FormQuestion,
    purpose: &Purpose<'_>,
    host: &Profile,
    params: &mut Object<'_>,
) -> Option<Written> {
    let preselects = host.facts().dialog.preselects;
    let written = match purpose {
        Purpose::Confirmation(Some(confirmation)) => {
            confirmation.with_refusals_first(&asked.form, preselects)?.write(&host.dialect())?
        }
        _ => asked.form.write(&host.dialect())?,
    };
    if preselects && asked.form.fields().is_empty() {
        params.set("requestedSchema", stand_in_form());
    } else if params.read::<Value>("requestedSchema").as_ref() != Some(written.schema()) {
        params.set("requestedSchema", written.schema());
    }
    if host.revision.as_str() < URL_MODE {
        params.remove("mode");
    }
    Some(written)
}

/// With only a yes to choose from, a stray Enter would accept an empty form.
fn stand_in_form() -> Value {
    let mut form = one_choice(STAND_IN, &["no", "yes"]);
    form["properties"][STAND_IN]["title"] = json!("Confirm");
    form
}

/// A required choice with no default, since some hosts accept an empty form unseen. Others select the first
/// option, so that one must be harmless.
fn one_choice(name: &str, options: &[&str]) -> Value {
    json!({"type": "object", "properties": {name: {"type": "string", "enum": options}}, "required": [name]})
}
