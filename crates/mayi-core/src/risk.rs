use std::fmt;

use serde::{Deserialize, Serialize};

/// What a risk check found. It prints on one line, which is not yet safe to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Risk {
    /// From 0 to 100, or `None` if the check failed.
    pub score: Option<f64>,
    /// Why, in the scorer's words.
    pub reasons: Vec<String>,
}

impl Risk {
    /// A finding with these reasons.
    pub fn new(score: Option<f64>, reasons: Vec<String>) -> Self {
        Self { score, reasons }
    }

    /// The score in words, such as `Risk 55 of 100`.
    pub fn headline(&self) -> String {
        self.score.map_or_else(|| "Risk unknown".into(), |score| format!("Risk {score} of 100"))
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.reasons.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.headline(), self.reasons.join("; "))
    }
}
