use std::fmt::Display;

use axum::http::header::{CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};

use crate::wire::protocol::{INTERNAL_ERROR, INVALID_REQUEST};
use crate::wire::{Id, Message};

/// Tells an MCP host that the error is not the server's.
const PREFIX: &str = "mayi: ";

/// An HTTP error, with a JSON-RPC error as its body.
pub(super) struct Refusal(Box<Parts>);

struct Parts {
    status: StatusCode,
    error: Message,
    header: Option<(HeaderName, HeaderValue)>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, why: impl Display) -> Self {
        let code = if status.is_server_error() { INTERNAL_ERROR } else { INVALID_REQUEST };
        Self::of(status, Message::error(None, code, format_args!("{PREFIX}{why}")))
    }

    pub(super) fn bad(code: i64, why: impl Display) -> Self {
        Self::of(StatusCode::BAD_REQUEST, Message::error(None, code, why))
    }

    /// For now only: the same request may work after `seconds`.
    pub(super) fn for_now(status: StatusCode, why: impl Display, seconds: u64) -> Self {
        Self::new(status, why).with(RETRY_AFTER, seconds.into())
    }

    pub(super) fn of(status: StatusCode, error: Message) -> Self {
        Self(Box::new(Parts { status, error, header: None }))
    }

    pub(super) fn with(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.0.header = Some((name, value));
        self
    }

    /// With the body that the inbox's JSON API gives its errors.
    pub(super) fn into_api_response(self) -> Response {
        let Parts { status, error, header } = *self.0;
        let kind = match status {
            StatusCode::UNAUTHORIZED => "signed_out",
            StatusCode::FORBIDDEN => "forbidden",
            StatusCode::NOT_FOUND => "not_found",
            StatusCode::UNPROCESSABLE_ENTITY => "invalid",
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => "unavailable",
            _ if status.is_client_error() => "bad_request",
            _ => "failed",
        };
        let message: String = error.body().read("message").unwrap_or_default();
        let body = serde_json::json!({"error": kind, "message": message.trim_start_matches(PREFIX)});
        let mut response = (status, axum::Json(body)).into_response();
        response.headers_mut().extend(header);
        response
    }

    /// As the response to the request with this id.
    pub(super) fn to(mut self, id: Option<&Id>) -> Self {
        if let Some(id) = id {
            self.0.error = self.0.error.addressed(id);
        }
        self
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json(self.0.status, &self.0.error);
        response.headers_mut().extend(self.0.header);
        response
    }
}

pub(super) fn json(status: StatusCode, message: &Message) -> Response {
    (status, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], message.text().to_owned())
        .into_response()
}
