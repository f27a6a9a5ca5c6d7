/// What one host's dialog can show: what its revision defines, less its known limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// Multi-selects, titled `oneOf`, and defaults on every type. They came with 2025-11-25.
    pub(super) rich: bool,
    legacy: bool,
    pub(super) quirks: Quirks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Quirks {
    pub(super) no_numbers: bool,
    pub(super) no_multi_select: bool,
    /// It hangs on a form without fields, or accepts it unseen.
    pub(super) no_empty_form: bool,
    /// It refuses keywords that the specification does not list.
    pub(super) no_extra_keywords: bool,
    wants_elicitation_id: bool,
}

const NONE: Quirks = Quirks {
    no_numbers: false,
    no_multi_select: false,
    no_empty_form: false,
    no_extra_keywords: false,
    wants_elicitation_id: false,
};

/// By the start of `clientInfo.name`.
const HOSTS: &[(&str, Quirks)] = &[
    (
        "codex",
        Quirks {
            no_numbers: true,
            no_multi_select: true,
            no_empty_form: true,
            no_extra_keywords: true,
            wants_elicitation_id: true,
        },
    ),
    ("visual studio code", Quirks { no_empty_form: true, ..NONE }),
];

impl Dialect {
    /// The dialect of a host that speaks `revision` and gives this `clientInfo.name`.
    pub fn of(revision: &str, host_name: &str) -> Self {
        let name = host_name.to_lowercase();
        let quirks = HOSTS.iter().find(|(known, _)| name.starts_with(known)).map_or(NONE, |host| host.1);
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
