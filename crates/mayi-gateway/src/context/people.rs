//! The store's people, as a team server last read them. Rules then cost a call no query.

use std::collections::HashMap;
use std::sync::Mutex;

use mayi_inbox::Person;

use crate::sync::lock;

/// By name. `None` until they have been read.
#[derive(Debug, Default)]
pub(crate) struct People(Mutex<Option<HashMap<String, Standing>>>);

#[derive(Debug)]
struct Standing {
    groups: Vec<String>,
    revoked: bool,
}

impl People {
    /// One person, who is in these groups.
    pub(crate) fn only(name: &str, groups: Vec<String>) -> Self {
        Self(Mutex::new(Some([(name.to_ascii_lowercase(), Standing { groups, revoked: false })].into())))
    }

    pub(crate) fn set(&self, people: Vec<Person>) {
        let standing = |it: Person| (it.name, Standing { groups: it.groups, revoked: it.revoked });
        *lock(&self.0) = Some(people.into_iter().map(standing).collect());
    }

    /// `None` if that cannot be told.
    pub(crate) fn groups_of(&self, name: &str) -> Option<Vec<String>> {
        let known = lock(&self.0);
        let person = known.as_ref()?.get(&name.to_ascii_lowercase());
        Some(person.map(|person| person.groups.clone()).unwrap_or_default())
    }

    /// `None` if that cannot be told.
    pub(crate) fn is_revoked(&self, name: &str) -> Option<bool> {
        Some(lock(&self.0).as_ref()?.get(&name.to_ascii_lowercase()).is_some_and(|person| person.revoked))
    }
}
