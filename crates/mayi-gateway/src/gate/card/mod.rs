//! What the inbox's card offers besides yes and no: an edit, a grant and a preview.

mod edit;
mod grant;
mod preview;

use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::edit::Edit;
pub(super) use self::edit::{must_ask_again, offer as offer_edit};
pub(super) use self::grant::{
    is_granted, offer as offer_grant, start as start_grant, validate as validate_grant,
};
pub(super) use self::preview::{PreviewCall, attach as attach_preview};

/// `true` for all, `false` for none, or a list of names.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false or a list of names")]
#[schemars(inline)]
pub(super) enum Which {
    All(bool),
    Only(Vec<String>),
}

impl Which {
    pub(super) fn is_nothing(&self) -> bool {
        matches!(self, Self::All(false)) || matches!(self, Self::Only(names) if names.is_empty())
    }

    fn has(&self, name: &str) -> bool {
        match self {
            Self::All(all) => *all,
            Self::Only(names) => names.iter().any(|it| it == name),
        }
    }
}
