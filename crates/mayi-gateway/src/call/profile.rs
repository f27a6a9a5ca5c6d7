use mayi_core::form::Dialect;
use mayi_core::hosts::HostFacts;
use mayi_core::json::Object;
use serde_json::Value;

use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO, VERSION};

pub(super) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// What a host says about itself. None of it is verified.
#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub(crate) info: Value,
    pub(crate) capabilities: Value,
    pub(crate) revision: String,
    is_modern: bool,
}

impl Profile {
    pub(super) fn from_initialize(params: &Object<'_>) -> Self {
        Self::read(params, ["clientInfo", "capabilities", "protocolVersion"], false)
    }

    pub(super) fn from_meta(meta: &Object<'_>) -> Self {
        Self::read(meta, [CLIENT_INFO, CLIENT_CAPABILITIES, VERSION], true)
    }

    fn read(object: &Object<'_>, [info, capabilities, revision]: [&str; 3], is_modern: bool) -> Self {
        Self {
            info: object.read(info).unwrap_or_default(),
            capabilities: object.read(capabilities).unwrap_or_default(),
            revision: object.read(revision).unwrap_or_default(),
            is_modern,
        }
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.is_modern
    }

    pub(crate) fn facts(&self) -> &'static HostFacts {
        HostFacts::of(self.name())
    }

    pub(crate) fn dialect(&self) -> Dialect {
        Dialect::of(&self.revision, self.name())
    }

    /// Whether it declared sampling or roots; `None` for any other method.
    pub(crate) fn serves(&self, method: &str) -> Option<bool> {
        match method {
            "sampling/createMessage" => Some(self.declares("sampling")),
            "roots/list" => Some(self.declares("roots")),
            _ => None,
        }
    }

    pub(crate) fn name(&self) -> &str {
        self.info["name"].as_str().unwrap_or_default()
    }

    pub(crate) fn declares(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub(super) fn takes_tasks(&self) -> bool {
        self.is_modern && self.capabilities["extensions"][TASKS_EXTENSION].is_object()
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
