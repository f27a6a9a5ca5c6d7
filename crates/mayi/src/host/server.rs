use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Modes;

const NOT_SAVED: &str = "<not saved>";

/// How to reach a server.
///
/// It serialises without its secrets: the values of environment variables and headers, secret
/// arguments, and a URL's user-info and query. A restored server connects only once they are given again.
///
/// ```
/// let server = mayi::host::Server::url("https://example.com/mcp").header("Authorization", "Bearer t0ken");
/// assert!(!serde_json::to_string(&server).unwrap().contains("t0ken"));
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Server {
    pub(super) place: Place,
    /// Environment variables for a command, headers for a URL.
    pub(super) settings: BTreeMap<String, Secret>,
    /// What follows a command's arguments, or a URL in full.
    pub(super) private: Vec<Secret>,
    pub(super) modes: Modes,
    pub(super) era: Era,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Place {
    Command { program: String, args: Vec<String> },
    Url(String),
}

/// Which protocol revisions to try.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Era {
    /// Modern, and legacy if the server does not speak that.
    #[default]
    Auto,
    /// 2025-11-25 and before.
    Legacy,
    /// 2026-07-28.
    Modern,
}

/// `None` after a restore.
#[derive(Clone)]
pub(super) struct Secret(pub(super) Option<String>);

impl Serialize for Secret {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Not null, which TOML lacks.
        serializer.serialize_str(NOT_SAVED)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Some(String::deserialize(deserializer)?).filter(|value| value != NOT_SAVED)))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}

impl Server {
    fn at(place: Place) -> Self {
        Self { place, settings: BTreeMap::new(), private: Vec::new(), modes: Modes::ALL, era: Era::Auto }
    }

    /// A program that speaks MCP on stdio. These arguments are saved: see [`Server::secret_args`].
    pub fn command(program: impl Into<String>, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::at(Place::Command { program: program.into(), args: args.into_iter().map(Into::into).collect() })
    }

    /// A server that speaks Streamable HTTP, or the older HTTP+SSE.
    pub fn url(url: impl Into<String>) -> Self {
        Self::at(Place::Url(String::new())).with_url(url)
    }

    /// Makes this an HTTP server at `url`. It gives a restored server its user-info or query again.
    pub fn with_url(mut self, url: impl Into<String>) -> Self {
        let url = url.into();
        let (scheme, rest) = url.split_once("://").unwrap_or(("", &url));
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let authority = rest.find('/').unwrap_or(rest.len());
        let public = format!("{scheme}://{}", &rest[rest[..authority].rfind('@').map_or(0, |at| at + 1)..]);
        self.private = if public == url { Vec::new() } else { vec![Secret(Some(url))] };
        self.place = Place::Url(public);
        self
    }

    /// Like [`Server::with_url`], for a URL whose path holds a secret: only its origin is saved.
    pub fn with_secret_url(self, url: impl Into<String>) -> Self {
        let url = url.into();
        let mut server = self.with_url(&url);
        if let Place::Url(public) = &mut server.place {
            *public = public.split('/').take(3).collect::<Vec<_>>().join("/");
        }
        Self { private: vec![Secret(Some(url))], ..server }
    }

    /// Sets the last arguments of a command, which are not saved.
    pub fn secret_args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.private = args.into_iter().map(|arg| Secret(Some(arg.into()))).collect();
        self
    }

    /// Sets an environment variable for a command. Its value is not saved.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.insert(name.into(), Secret(Some(value.into())));
        self
    }

    /// Sets a header for a URL. Its value is not saved.
    pub fn header(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env(name.into().to_ascii_lowercase(), value)
    }

    /// Advertises at most these modes to this server. It cannot add one that has no handler.
    pub fn modes(mut self, modes: Modes) -> Self {
        self.modes = self.modes.within(modes);
        self
    }

    /// Which revisions to try.
    pub fn era(mut self, era: Era) -> Self {
        self.era = era;
        self
    }

    /// The settings and the private words, or which of them a restore has left out.
    pub(super) fn secrets(&self) -> Result<(BTreeMap<&str, &str>, Vec<&str>), String> {
        let missing = |what: &str| format!("{what} was not saved; give it again in `Host::restore`");
        let settings = self.settings.iter().map(|(name, value)| {
            Ok((&**name, value.0.as_deref().ok_or_else(|| missing(&format!("the value of {name}")))?))
        });
        let what = if matches!(self.place, Place::Url(_)) {
            "the secret part of the URL"
        } else {
            "a secret argument"
        };
        let private = self.private.iter().map(|word| word.0.as_deref().ok_or_else(|| missing(what)));
        Ok((settings.collect::<Result<_, String>>()?, private.collect::<Result<_, _>>()?))
    }
}
