//! Why a request was not served: a page for a person, JSON for a program.

use axum::Json;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Map, Value, json};

use super::urls::Urls;
use super::view;
use crate::Error;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Voice {
    Page,
    Api,
}

impl Voice {
    /// `uri` is the one that the inbox's router sees, without its prefix.
    pub(super) fn of(uri: &Uri) -> Self {
        if uri.path().starts_with("/api/") { Self::Api } else { Self::Page }
    }
}

pub(super) struct Refusal {
    status: StatusCode,
    message: String,
    fields: Map<String, Value>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), fields: Map::new() }
    }

    pub(super) fn signed_out() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "You are not signed in.")
    }

    /// An answer that does not fit, with a message for each field at fault.
    pub(super) fn invalid<'a>(problems: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let fields = problems.map(|(name, message)| (name.into(), message.into())).collect();
        let message = "Not recorded: the answer does not fit the form.";
        Self { fields, ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, message) }
    }

    pub(super) fn of(error: &Error) -> Self {
        match error {
            Error::Unknown(_) => Self::new(StatusCode::NOT_FOUND, "There is no such question."),
            Error::NoGrant(_) => Self::new(StatusCode::NOT_FOUND, "This grant is not in force."),
            Error::BadEdit(faults) => Self {
                message: format!("Not recorded: {error}."),
                ..Self::invalid(faults.iter().map(|(name, what)| (name.as_str(), what.as_str())))
            },
            Error::Settled(_) => {
                Self::new(StatusCode::CONFLICT, "Not recorded: this question is no longer open.")
            }
            Error::Forbidden(why) => Self::new(StatusCode::FORBIDDEN, format!("Not recorded: {why}.")),
            Error::Invalid(problems) => {
                Self { message: format!("Not recorded: {error}."), ..Self::invalid(problems.iter()) }
            }
            Error::Unavailable(_) => {
                tracing::warn!("the inbox page failed: {error}");
                let message = "The inbox cannot reach its database. Try again in a moment.";
                Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
            }
            _ => {
                // The cause may name files, and the visitor may not be signed in.
                tracing::warn!("the inbox page failed: {error}");
                let message = "The inbox cannot use its store. mayi's log says why.";
                Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
            }
        }
    }

    pub(super) fn tell(self, voice: Voice, urls: &Urls) -> Response {
        let (code, title) = match self.status {
            StatusCode::UNAUTHORIZED => ("signed_out", "Sign in first"),
            StatusCode::FORBIDDEN => ("forbidden", "Not allowed"),
            StatusCode::NOT_FOUND => ("not_found", "Not found"),
            StatusCode::CONFLICT => ("settled", "Too late"),
            StatusCode::UNPROCESSABLE_ENTITY => ("invalid", "Not sent"),
            StatusCode::SERVICE_UNAVAILABLE => ("unavailable", "Away for now"),
            status if status.is_client_error() => ("bad_request", "Not understood"),
            _ => ("failed", "Something went wrong"),
        };
        if voice == Voice::Page {
            return view::problem(urls, self.status, title, &self.message);
        }
        let mut body = json!({"error": code, "message": self.message});
        if !self.fields.is_empty() {
            body["fields"] = self.fields.into();
        }
        (self.status, Json(body)).into_response()
    }
}
