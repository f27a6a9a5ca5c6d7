//! URLs that a config may hold.

use std::str::FromStr;

use mayi_core::http::is_loopback;
use reqwest::Url;
use schemars::JsonSchema;
use serde::Deserialize;

/// An origin under which the server is reached, such as `https://mayi.example.com`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct PublicUrl(String);

impl FromStr for PublicUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.as_ref().map(|url| url.origin().ascii_serialization());
        let origin = origin.filter(|origin| url.is_some_and(|url| url.as_str() == format!("{origin}/")));
        origin.map(Self).ok_or("expected a URL with no path, such as https://mayi.example.com")
    }
}

impl TryFrom<String> for PublicUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl PublicUrl {
    /// With no slash at the end.
    pub(crate) fn origin(&self) -> &str {
        &self.0
    }

    pub(crate) fn authority(&self) -> &str {
        self.0.split_once("://").unwrap_or_default().1
    }
}

/// An https URL, or an http one on loopback.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct SafeUrl {
    /// As it was written: issuers are compared as text.
    pub(crate) text: String,
    #[schemars(skip)]
    pub(crate) url: Url,
}

impl TryFrom<String> for SafeUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_safe = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
        let url = Url::parse(&text).ok().filter(is_safe);
        Ok(Self { url: url.ok_or("expected an https URL; http is taken only on loopback")?, text })
    }
}

impl SafeUrl {
    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }
}
