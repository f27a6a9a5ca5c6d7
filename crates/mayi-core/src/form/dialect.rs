use crate::hosts::{FormQuirks, HostFacts};

/// What one host's dialog can show: what its revision defines, less its known limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// Multi-selects, titled `oneOf`, and defaults on every type. They came with 2025-11-25.
    pub(super) rich: bool,
    legacy: bool,
    pub(super) quirks: FormQuirks,
}

impl Dialect {
    /// The dialect of a host that speaks `revision` and gives this `clientInfo.name`.
    pub fn of(revision: &str, host_name: &str) -> Self {
        let quirks = HostFacts::of(host_name).forms;
        Self { rich: revision >= "2025-11-25", legacy: revision < "2026-07-28", quirks }
    }

    /// Whether a link must carry an `elicitationId`.
    pub fn needs_elicitation_id(&self) -> bool {
        self.legacy || self.quirks.wants_elicitation_id
    }

    pub(super) fn has_multi_select(&self) -> bool {
        self.rich && !self.quirks.no_multi_select
    }
}
