use mayi_core::json::Object;
use serde_json::Value;

use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO};

/// What a host says about itself. None of it is verified.
#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub(crate) info: Value,
    pub(crate) capabilities: Value,
}

impl Profile {
    pub(super) fn from_initialize(params: &Object<'_>) -> Self {
        Self::read(params, ["clientInfo", "capabilities"])
    }

    pub(super) fn from_meta(meta: &Object<'_>) -> Self {
        Self::read(meta, [CLIENT_INFO, CLIENT_CAPABILITIES])
    }

    fn read(object: &Object<'_>, [info, capabilities]: [&str; 2]) -> Self {
        Self {
            info: object.read(info).unwrap_or_default(),
            capabilities: object.read(capabilities).unwrap_or_default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.info["name"].as_str().unwrap_or_default()
    }

    pub(crate) fn declares(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub(crate) fn shows_links(&self) -> bool {
        self.capabilities["elicitation"]["url"].is_object()
    }

    /// A bare `elicitation: {}` means forms.
    pub(crate) fn shows_forms(&self) -> bool {
        self.capabilities["elicitation"]["form"].is_object()
            || (self.declares("elicitation") && !self.shows_links())
    }
}
