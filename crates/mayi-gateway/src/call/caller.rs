use mayi_inbox::Entry;

use crate::config::LOCAL_CALLER;

/// Who is behind a host's requests. Questions, state and tasks are bound to them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Caller {
    /// Unique among callers, and what rules and the audit see.
    pub(crate) name: String,
    /// The person that it acts for, where its credential names one.
    pub(crate) person: Option<String>,
}

impl Caller {
    /// The user of this machine.
    pub(crate) fn local() -> Self {
        Self { name: LOCAL_CALLER.into(), person: None }
    }

    /// Whether the question is this caller's. The person counts too, since a key's name can pass to another.
    pub(crate) fn has_asked(&self, entry: &Entry) -> bool {
        entry.caller == self.name && entry.person == self.person.as_deref().map(str::to_ascii_lowercase)
    }
}
