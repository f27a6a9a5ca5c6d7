//! A remote server's address, and the headers that go with it.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use mayi_core::Digest;
use mayi_core::http::is_reserved;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::oauth::OAuthClient;

/// A server that is reached over HTTP.
// The gateway exports this type. What is hidden here is for mayi's own crates, and no part of that API.
#[derive(Clone)]
pub struct Remote {
    #[doc(hidden)]
    pub url: Url,
    pub(crate) headers: HeaderMap,
    #[doc(hidden)]
    pub oauth_client: OAuthClient,
    #[doc(hidden)]
    pub credentials: Option<Arc<dyn Credentials>>,
}

/// One person's access to a server, which may change from one request to the next.
pub trait Credentials: Send + Sync + RefUnwindSafe {
    /// The name and the value of the header to send. `rejected` is a value that the server has just refused.
    fn header<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, Result<(String, String), String>>;

    /// The server has refused a request for want of these scopes. An error says what the person can do about it.
    fn lack<'a>(&'a self, scopes: &'a str) -> BoxFuture<'a, Result<(), String>>;
}

pub(super) fn secret_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), InvalidRemote> {
    let header = HeaderName::try_from(name)
        .map_err(|_| InvalidRemote("a header's name is empty or has a character that HTTP forbids".into()))?;
    let invalid = |why| InvalidRemote(format!("the header {name} {why}"));
    if is_reserved(header.as_str()) {
        return Err(invalid("is set by mayi itself"));
    }
    let mut value = HeaderValue::try_from(value.trim())
        .map_err(|_| invalid("has a line break or another control character in its value"))?;
    value.set_sensitive(true);
    Ok((header, value))
}

/// Why a [`Remote`] cannot be made. It quotes no URL and no header's value.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidRemote(String);

impl Remote {
    /// The server at an `http` or `https` URL.
    pub fn new(url: &str) -> Result<Self, InvalidRemote> {
        let mut url = Url::parse(url)
            .map_err(|error| InvalidRemote(format!("the server's URL is not valid: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(InvalidRemote("the server's URL must begin with http:// or https://".into()));
        }
        url.set_fragment(None);
        Ok(Self { url, headers: HeaderMap::new(), oauth_client: OAuthClient::default(), credentials: None })
    }

    /// Adds a header to every request. Its value is treated as a secret.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self, InvalidRemote> {
        let (header, value) = secret_header(name, value)?;
        let too_many = |_| InvalidRemote(format!("the header {name} is one too many"));
        self.headers.try_append(header, value).map_err(too_many)?;
        Ok(self)
    }

    /// Sets how mayi presents itself if the server asks for OAuth.
    pub fn with_oauth_client(self, oauth_client: OAuthClient) -> Self {
        Self { oauth_client, ..self }
    }

    /// Whether the user gave credentials, in a header or in the URL.
    pub(super) fn has_credentials(&self) -> bool {
        self.headers.contains_key("authorization")
            || !self.url.username().is_empty()
            || self.url.password().is_some()
    }

    /// Other credentials may mean another account, so the headers count.
    #[doc(hidden)]
    pub fn digest(&self) -> Digest {
        let lines =
            self.headers.iter().map(|(name, value)| format!("{name}:{}", value.as_bytes().escape_ascii()));
        let mut lines: Vec<_> = lines.collect();
        lines.sort();
        Digest::of(&lines.iter().map(String::as_str).chain([self.url.as_str()]).collect::<Vec<_>>())
    }

    /// Host and port. Any other part of a URL may hold a secret.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        let host = self.url.host_str().unwrap_or_default();
        self.url.port().map_or_else(|| host.into(), |port| format!("{host}:{port}"))
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("host", &self.label()).finish_non_exhaustive()
    }
}
