//! The reasons for which a call is refused.

use std::fmt::{self, Display};

/// Why a call is refused with nobody asked.
pub(crate) enum Block {
    Denied {
        /// The rule's id, if it has one and no flag decided.
        rule: Option<String>,
        tool: String,
        message: Option<String>,
    },
    /// With the score and the scorer's reasons.
    Risk(String),
    /// With the rule and its limit.
    OverLimit(String),
    /// Rules that may match name different people. With the reason why that cannot be told.
    UnclearApprovers(String),
    ApproversChanged,
    UnknownRequester,
    /// With the reason.
    NobodyCanDecide(String),
    /// The call, or the rule's terms for it, cannot be read.
    Unreadable(String),
}

impl Block {
    /// The reason without a rule's message, a scorer's reasons or anything else that may quote an argument.
    pub(crate) fn bare(&self) -> String {
        match self {
            Self::Denied { rule: Some(id), tool, .. } => format!("the rule `{id}` denies the tool {tool:?}"),
            Self::Denied { rule: None, tool, .. } => format!("a rule denies the tool {tool:?}"),
            Self::Risk(_) => "a risk check blocked it".into(),
            Self::UnclearApprovers(_) => "it is unclear who must approve it".into(),
            Self::ApproversChanged => "who must approve the call has changed since it was asked".into(),
            Self::UnknownRequester => {
                "the person behind it may not approve it, and it is not known who that is".into()
            }
            Self::NobodyCanDecide(why) => format!("nobody could decide it: {why}"),
            Self::OverLimit(why) => why.clone(),
            Self::Unreadable(_) => "it cannot be read".into(),
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Denied { message: Some(detail), .. } | Self::Risk(detail) => {
                write!(f, "{} ({detail})", self.bare())
            }
            Self::UnclearApprovers(why) => write!(f, "{}, since {why}", self.bare()),
            Self::Unreadable(why) => f.write_str(why),
            _ => f.write_str(&self.bare()),
        }
    }
}
