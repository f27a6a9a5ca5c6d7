use std::fmt;

use serde::{Deserialize, Serialize};

/// The values that a person entered, by field name. Empty for an approval or a link.
pub type Content = serde_json::Map<String, serde_json::Value>;

/// How a question ended.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub enum Outcome {
    /// A person said yes.
    Accepted(Content),
    /// A person said no, perhaps with a reason.
    Declined(Option<String>),
    /// A person dismissed the question without choosing.
    Cancelled,
    /// Nobody answered. This is not a no.
    Unanswered(Silence),
}

/// Why nobody answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Silence {
    /// The question waited in the inbox until it expired.
    Expired,
    /// The host's dialog stayed up for too long.
    Timeout,
    /// Whoever asked no longer wants the answer.
    Withdrawn,
    /// The host could not show the question.
    HostFailed,
    /// What came back did not fit the question.
    InvalidAnswer,
    /// The server stopped waiting for the answer to its own question.
    ServerGaveUp,
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Expired => "the question expired",
            Self::Timeout => "the host's dialog timed out",
            Self::Withdrawn => "the question was withdrawn",
            Self::HostFailed => "the host could not show the question",
            Self::InvalidAnswer => "the host gave no valid answer",
            Self::ServerGaveUp => "the server stopped waiting for the answer",
        })
    }
}
