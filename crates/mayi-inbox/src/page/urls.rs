use std::sync::Arc;

use axum::extract::{FromRequestParts, NestedPath, RawPathParams};
use axum::http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

/// Every URL of the page, under a base that is empty, a path prefix or an origin.
#[derive(Clone, Default)]
pub(super) struct Urls(Arc<str>);

impl Urls {
    pub(super) fn under(base: &str) -> Self {
        Self(base.trim_end_matches('/').into())
    }

    /// Under the path at which the router is nested, with this request's values for its parameters.
    pub(super) async fn of(parts: &mut Parts) -> Self {
        let Ok(nested) = NestedPath::from_request_parts(parts, &()).await else { return Self::default() };
        let params = RawPathParams::from_request_parts(parts, &()).await;
        let base = params.iter().flatten().fold(nested.as_str().to_owned(), |base, (name, value)| {
            base.replacen(&format!("{{{name}}}"), &escape(value), 1)
        });
        Self::under(&base)
    }

    pub(super) fn to(&self, path: &str) -> String {
        format!("{}/{path}", self.0)
    }

    pub(super) fn waiting(&self) -> String {
        // axum serves a nested router's root without the slash.
        if self.0.starts_with('/') { self.0.to_string() } else { self.to("") }
    }

    pub(super) fn question(&self, id: &str) -> String {
        self.to(&format!("q/{id}"))
    }
}
