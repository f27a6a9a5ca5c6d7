//! A question that sends a person to a web page. mayi inspects the address and never fetches it.

use std::fmt;

use serde::{Deserialize, Serialize};
use url::{Host, Position, Url};

use crate::form::Error;

/// A request to open a web page.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Link {
    /// Why, in the server's words.
    pub message: String,
    /// The address as a browser reads it, in ASCII, so that what is shown is what opens.
    pub url: String,
    /// How far the person has come.
    pub stage: Stage,
}

/// How far a person has come with a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Not yet opened. To accept is to consent to opening it.
    Consent,
    /// Opened, and the server says that the step there is unfinished. To accept is to try again.
    Retry,
    /// Opened, and the server is waiting by itself. There is nothing to accept.
    Waiting,
}

/// A reason to look twice at a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Warning {
    /// The domain has letters outside ASCII.
    Punycode,
    /// A user name or password stands before the domain.
    UserInfo,
    /// The scheme is `http`.
    PlainHttp,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Punycode => "The domain is in punycode (xn--), so it may imitate another name.",
            Self::UserInfo => "The part before the @ is a user name, not the site that will open.",
            Self::PlainHttp => "The link uses plain HTTP, so the connection is not encrypted.",
        })
    }
}

impl Link {
    /// A link that awaits consent. Only `http` and `https` are taken. The error never quotes the URL.
    pub fn new(message: impl Into<String>, url: impl AsRef<str>) -> Result<Self, Error> {
        let url = Url::parse(url.as_ref())
            .map_err(|error| Error::new(format!("the link's URL is not valid: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            let scheme = url.scheme();
            return Err(Error::new(format!("a link's scheme must be http or https, not `{scheme}`")));
        }
        Ok(Self { message: message.into(), url: url.into(), stage: Stage::Consent })
    }

    /// The same link at another stage.
    #[must_use]
    pub fn at(&self, stage: Stage) -> Self {
        Self { stage, ..self.clone() }
    }

    /// The whole URL in three parts: before the domain, the domain, and after it.
    ///
    /// ```
    /// let link = mayi_core::Link::new("Sign in", "https://bank.example@other.example:8443/in")?;
    /// assert_eq!(link.parts(), ["https://bank.example@", "other.example", ":8443/in"]);
    /// # Ok::<(), mayi_core::form::Error>(())
    /// ```
    pub fn parts(&self) -> [&str; 3] {
        let Some(url) = Url::parse(&self.url).ok().filter(|url| url.as_str() == self.url) else {
            return [&self.url, "", ""];
        };
        let (start, end) = (url[..Position::BeforeHost].len(), url[..Position::AfterHost].len());
        [&self.url[..start], &self.url[start..end], &self.url[end..]]
    }

    /// What to point out before a person consents.
    pub fn warnings(&self) -> Vec<Warning> {
        let Ok(url) = Url::parse(&self.url) else { return Vec::new() };
        let is_punycode = |label: &str| label.starts_with("xn--");
        let found = [
            (
                Warning::Punycode,
                matches!(url.host(), Some(Host::Domain(name)) if name.split('.').any(is_punycode)),
            ),
            (Warning::UserInfo, !url.username().is_empty() || url.password().is_some()),
            (Warning::PlainHttp, url.scheme() == "http"),
        ];
        found.into_iter().filter_map(|(warning, applies)| applies.then_some(warning)).collect()
    }

    /// The message without any address, since servers often repeat the URL there.
    pub(crate) fn message_without_urls(&self) -> String {
        let domain_and_path = format!("{}/", self.parts()[1]);
        let hide = |piece: &str| {
            let word = piece.trim_end();
            let is_address = word.contains("://") || word.to_lowercase().contains(&domain_and_path);
            if is_address { format!("[link]{}", &piece[word.len()..]) } else { piece.to_owned() }
        };
        self.message.split_inclusive(char::is_whitespace).map(hide).collect()
    }

    /// Without the parts of a URL that carry tokens.
    pub(crate) fn masked(&self) -> Self {
        let bare =
            |url: Url| format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath]);
        let url = Url::parse(&self.url).map(bare).unwrap_or_default();
        Self { message: self.message_without_urls(), url, stage: self.stage }
    }
}
