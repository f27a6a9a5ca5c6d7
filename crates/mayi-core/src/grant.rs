//! What a grant may cover, and for how long.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How long a grant lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Span {
    /// For the connection that makes the call.
    Connection,
    /// For an hour, on any connection of the caller's.
    Hour,
    /// Until it is revoked.
    Always,
}

impl Span {
    /// Each of them, shortest first.
    pub const ALL: &[Self] = &[Self::Connection, Self::Hour, Self::Always];

    /// What a rule and the API call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Connection => "connection",
            Self::Hour => "hour",
            Self::Always => "always",
        }
    }

    /// The span of that [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|span| span.name() == name)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Connection => "for this connection",
            Self::Hour => "for an hour",
            Self::Always => "until it is revoked",
        })
    }
}

/// The grants that a person may give, and what they would be bound to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GrantOffer {
    /// For how long.
    pub spans: Vec<Span>,
    /// A digest of the caller, the server, the tool and the rule.
    pub binding: String,
    /// A digest of the tool's definition.
    pub definition: String,
    /// The sets of calls that this one belongs to, narrowest first.
    #[doc(hidden)]
    #[serde(default = "whole_tool")]
    pub scopes: Vec<Scope>,
    /// The name of the connection that made the call.
    #[doc(hidden)]
    #[serde(default)]
    pub connection: String,
    /// Whether the host's word does not count for this call, and so neither does a grant given in its dialog.
    #[doc(hidden)]
    #[serde(default)]
    pub needs_inbox: bool,
    /// A digest of the server and the caller, under which the tool's definition is pinned.
    #[doc(hidden)]
    #[serde(default)]
    pub owner: String,
}

fn whole_tool() -> Vec<Scope> {
    vec![Scope { is_default: true, ..Scope::new(Scope::TOOL, Scope::TOOL, "every call of this tool") }]
}

impl GrantOffer {
    /// An offer of `spans`, for every call of the tool.
    pub fn new(spans: Vec<Span>, binding: crate::Digest, definition: crate::Digest) -> Self {
        Self {
            spans,
            binding: binding.to_string(),
            definition: definition.to_string(),
            scopes: whole_tool(),
            connection: String::new(),
            needs_inbox: false,
            owner: String::new(),
        }
    }

    /// The scopes that a person can pick.
    #[doc(hidden)]
    pub fn choices(&self) -> impl Iterator<Item = &Scope> {
        self.scopes.iter().filter(|scope| !scope.name.is_empty())
    }

    /// The scope of this name, or else the usual one for `span`.
    #[doc(hidden)]
    pub fn scope(&self, span: Span, name: Option<&str>) -> Option<&Scope> {
        let named = |name: &str| self.choices().find(|scope| scope.name == name);
        let usual = self.choices().find(|scope| scope.is_default);
        match name {
            _ if !self.spans.contains(&span) => None,
            Some(name) => named(name),
            None if span == Span::Always => usual,
            // Programs that name no scope expect a short grant to cover the tool.
            None => named(Scope::TOOL).or(usual),
        }
    }
}

/// A set of calls. The gate works out a call's scopes, so the store need only compare keys and parts.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// What `--scope` and the API call it. Empty for one that covers the call but is not offered.
    pub name: String,
    /// The same for all calls of the set.
    pub key: String,
    /// What the call needs within the set, such as each program of a pipeline. Grants add up.
    pub parts: Vec<String>,
    /// The words before the parts, and after them.
    pub words: [String; 2],
    pub is_default: bool,
}

impl Scope {
    /// The name and the key of the scope that holds every call of a tool. Stored grants have this key.
    pub const TOOL: &str = "tool";

    pub fn new(name: &str, key: impl ToString, words: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            key: key.to_string(),
            words: [words.into(), String::new()],
            ..Self::default()
        }
    }

    /// What it covers, to follow "Allow".
    pub fn sentence(&self) -> String {
        format!("{}{}{}", self.words[0], self.parts.join(", "), self.words[1])
    }
}
