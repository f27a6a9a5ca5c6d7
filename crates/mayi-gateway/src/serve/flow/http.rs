//! The `http_request` block. No error quotes its URL or a header: either may hold a secret.

use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::block::HttpRequest;
use super::value;
use crate::config::expand_variables;
use crate::config::expr::{Encoding, Scope, Template};
use mayi_transport::http::Remote;
use mayi_transport::outbound;

const USUAL_MAX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum Method {
    #[default]
    Get,
    Post,
    Put,
    Patch,
    Delete,
}

/// A template whose start, up to the first placeholder, may take `${VAR}` from the environment.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(super) struct HeaderText {
    /// Kept out of the template, so that a secret is never read as one.
    start: String,
    rest: Option<Template>,
}

impl TryFrom<String> for HeaderText {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (start, rest) =
            text.split_at(["{{", "{%"].iter().filter_map(|it| text.find(it)).min().unwrap_or(text.len()));
        if rest.contains("${") {
            return Err("`${VAR}` must come before the first placeholder; or use the config's `vars`".into());
        }
        let rest =
            (!rest.is_empty()).then(|| Template::new(rest)).transpose().map_err(|error| error.to_string())?;
        Ok(Self { start: expand_variables(start)?, rest })
    }
}

impl HeaderText {
    pub(super) fn template(&self) -> Option<&Template> {
        self.rest.as_ref()
    }

    fn render(&self, scope: &Scope, encoding: Encoding) -> Result<String, String> {
        let rest = self.rest.as_ref().map(|rest| rest.render(scope, encoding)).transpose();
        Ok(format!("{}{}", self.start, rest.map_err(|error| error.to_string())?.unwrap_or_default()))
    }
}

/// A URL with placeholders in its path or query only.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(super) struct Address(HeaderText);

impl TryFrom<String> for Address {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = HeaderText::try_from(text)?;
        let after_host = url
            .start
            .split_once("://")
            .is_some_and(|(_, rest)| rest.trim_start_matches('/').contains(['/', '?']));
        if url.rest.is_some() && !after_host {
            return Err("the host must be fixed in the file: put placeholders after its `/`".into());
        }
        Remote::new(&url.start).map_err(|error| error.to_string())?;
        Ok(Self(url))
    }
}

impl Address {
    pub(super) fn template(&self) -> Option<&Template> {
        self.0.template()
    }
}

/// A request that is ready to be sent.
pub(super) struct Prepared {
    request: RequestBuilder,
    place: String,
    max_bytes: usize,
}

impl HttpRequest {
    pub(super) fn check(&self) -> Result<(), String> {
        let bad = self
            .headers
            .keys()
            .find(|name| HeaderName::try_from(*name).is_err() || name.eq_ignore_ascii_case("host"));
        bad.map_or(Ok(()), |name| Err(format!("`{name}` is not a header that a flow can set")))
    }

    pub(super) fn prepare(&self, scope: &Scope, timeout: Duration) -> Result<Prepared, String> {
        let remote =
            Remote::new(&self.url.0.render(scope, Encoding::Url)?).map_err(|error| error.to_string())?;
        let method = match self.method {
            Method::Get => reqwest::Method::GET,
            Method::Post => reqwest::Method::POST,
            Method::Put => reqwest::Method::PUT,
            Method::Patch => reqwest::Method::PATCH,
            Method::Delete => reqwest::Method::DELETE,
        };
        let place = remote.label();
        let mut request = outbound::request(method, remote)?.timeout(timeout);
        for (name, text) in &self.headers {
            request = request.header(name, text.render(scope, Encoding::Header)?);
        }
        if let Some(body) = &self.body {
            request = request.body(body.evaluate(scope).map_err(|error| error.to_string())?.to_string());
            if !self.headers.keys().any(|name| CONTENT_TYPE == name.as_str()) {
                request = request.header(CONTENT_TYPE, "application/json");
            }
        }
        Ok(Prepared { request, place, max_bytes: self.max_bytes.unwrap_or(USUAL_MAX_BYTES) })
    }
}

/// How many characters of a refusal's body the model is told.
const LONGEST_COMPLAINT: usize = 500;

impl Prepared {
    pub(super) async fn send(self) -> Result<Value, String> {
        let (status, headers, body) = outbound::send(self.request, &self.place, self.max_bytes).await?;
        // Bad bytes do not fail the flow: the request has had its effect, and the body may not be text.
        let (text, _, _) = declared_charset(&headers).unwrap_or(encoding_rs::UTF_8).decode(&body);
        if !status.is_success() {
            let start: String = text.trim().chars().take(LONGEST_COMPLAINT).collect();
            let colon = if start.is_empty() { "" } else { ": " };
            return Err(format!("{} answered {status}{colon}{start}", self.place));
        }
        let body = value::parse(&text).unwrap_or_else(|| text.into());
        Ok(value::spread(&body, [("status", status.as_u16().into()), ("body", body.clone())]))
    }
}

fn declared_charset(headers: &HeaderMap) -> Option<&'static encoding_rs::Encoding> {
    let kind: mime::Mime = headers.get(CONTENT_TYPE)?.to_str().ok()?.parse().ok()?;
    encoding_rs::Encoding::for_label_no_replacement(kind.get_param(mime::CHARSET)?.as_str().as_bytes())
}
