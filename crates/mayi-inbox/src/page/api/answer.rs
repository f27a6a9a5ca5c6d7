//! A posted answer, in the words of MCP's `ElicitResult`.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use axum::http::request::Parts;
use mayi_core::extras::{Rider, Span};
use mayi_core::form::Form;
use mayi_core::json::{self, Exact};
use mayi_core::{Content, Outcome};
use serde::Deserialize;

use crate::page::cross_site::is_json;
use crate::page::refusal::Refusal;
use crate::{Entry, Error};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    action: Action,
    content: Option<Content>,
    reason: Option<String>,
    arguments: Option<Exact>,
    grant: Option<Span>,
    pub(super) scope: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Accept,
    Decline,
    Cancel,
}

pub(super) fn read(parts: &Parts, body: Result<Bytes, BytesRejection>) -> Result<Answer, Refusal> {
    let body = body.map_err(|rejection| Refusal::new(rejection.status(), rejection.body_text()))?;
    if !is_json(parts) {
        return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send the answer as application/json."));
    }
    let unreadable = |why: &dyn std::fmt::Display| {
        Refusal::new(StatusCode::BAD_REQUEST, format!("The answer cannot be read: {why}."))
    };
    let text = std::str::from_utf8(&body).map_err(|error| unreadable(&error))?;
    // A `Content` keeps only the last of two equal keys. A form's fields may differ in case alone.
    match Exact::parse(text) {
        Ok(_) | Err(json::Error::Case(..)) => {}
        Err(error) => return Err(unreadable(&error)),
    }
    // serde would take an array for the fields in order.
    if !text.trim_start().starts_with('{') {
        return Err(unreadable(&"it is not a JSON object"));
    }
    serde_json::from_str(text).map_err(|error| unreadable(&error))
}

impl Answer {
    /// The edit or the grant that comes with it.
    pub(super) fn take_rider(&mut self) -> Result<Option<Rider>, Refusal> {
        let refuse = |why| Err(Refusal::new(StatusCode::BAD_REQUEST, why));
        match (self.arguments.take().map(Rider::Edit), self.grant.take().map(Rider::Grant)) {
            (_, None) if self.scope.is_some() => refuse("Only a `grant` has a `scope`."),
            (None, None) => Ok(None),
            (Some(_), Some(_)) => refuse("Send `arguments` or `grant`, not both."),
            _ if !matches!(self.action, Action::Accept) => {
                refuse("Only an accept has `arguments` or `grant`.")
            }
            (edit, grant) => Ok(edit.or(grant)),
        }
    }

    pub(super) fn to(self, entry: &Entry) -> Result<Outcome, Refusal> {
        let may_take_back = entry.has_unused_yes() && !matches!(self.action, Action::Accept);
        if entry.settlement.is_some() && !may_take_back {
            return Err(Refusal::of(&Error::Settled(entry.id.clone())));
        }
        let content = self.content.unwrap_or_default();
        match (self.action, entry.question.form()) {
            (Action::Accept, Some(form)) => check(form, &content).map(Outcome::Accepted),
            // Dropping it would approve the call as it was, for someone who meant to change it.
            (Action::Accept, _) if !content.is_empty() => {
                Err(Refusal::new(StatusCode::BAD_REQUEST, "Only a form's accept has content."))
            }
            (Action::Accept, _) => Ok(Outcome::Accepted(content)),
            (Action::Decline, _) => Ok(Outcome::Declined(self.reason)),
            (Action::Cancel, _) => Ok(Outcome::Cancelled),
        }
    }
}

/// The form's own check would drop a misspelt key without a word.
fn check(form: &Form, content: &Content) -> Result<Content, Refusal> {
    let strays = content.keys().filter(|key| form.fields().iter().all(|field| field.name != **key));
    let mut strays = strays.map(|key| (key.as_str(), "is not a field of this form")).peekable();
    match form.check(content) {
        Ok(content) if strays.peek().is_none() => Ok(content),
        Ok(_) => Err(Refusal::invalid(strays)),
        Err(problems) => Err(Refusal::invalid(problems.iter().chain(strays))),
    }
}
