//! A tool's annotations.

use mayi_core::json::Object;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a server says of a tool, with the specification's defaults for what it does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Hints {
    pub(crate) read_only: bool,
    destructive: bool,
    idempotent: bool,
    open_world: bool,
}

impl Hints {
    pub(crate) fn read(annotations: &Object<'_>) -> Self {
        let hint = |key, default| annotations.read(key).unwrap_or(default);
        let read_only = hint("readOnlyHint", false);
        Self {
            read_only,
            destructive: !read_only && hint("destructiveHint", true),
            idempotent: read_only || hint("idempotentHint", false),
            open_world: hint("openWorldHint", true),
        }
    }

    /// For a name that is listed twice: it is harmless only as far as both say so.
    pub(crate) fn worst(self, other: Self) -> Self {
        Self {
            read_only: self.read_only && other.read_only,
            destructive: self.destructive || other.destructive,
            idempotent: self.idempotent && other.idempotent,
            open_world: self.open_world || other.open_world,
        }
    }
}

/// The annotations that a tool must have. One that its server leaves out has the specification's default.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Annotations")]
pub(crate) struct WantedHints {
    read_only_hint: Option<bool>,
    destructive_hint: Option<bool>,
    idempotent_hint: Option<bool>,
    open_world_hint: Option<bool>,
}

impl WantedHints {
    pub(crate) fn matches(&self, hints: Hints) -> bool {
        let pairs = [
            (self.read_only_hint, hints.read_only),
            (self.destructive_hint, hints.destructive),
            (self.idempotent_hint, hints.idempotent),
            (self.open_world_hint, hints.open_world),
        ];
        pairs.into_iter().all(|(wanted, is)| wanted.is_none_or(|wanted| wanted == is))
    }
}
