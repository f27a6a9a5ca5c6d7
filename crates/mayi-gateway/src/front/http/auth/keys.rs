//! API keys. Their digests are all in memory, so a call costs no query and outlasts the store's absence.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use mayi_inbox::{ApiKey, Store};

use super::Denial;
use super::fresh::Fresh;
use crate::call::Caller;
use crate::context::People;

pub(super) const UNREADABLE: Denial = Denial::Unknown("the API keys cannot be read now");
/// Keeps a key's name apart from a token's subject.
const KIND: &str = "key:";

pub(in crate::front::http) struct Keys {
    store: Store,
    known: Fresh<Known>,
    /// Read together with the keys.
    people: Arc<People>,
}

struct Known {
    by_digest: HashMap<String, Caller>,
    callers: HashSet<Caller>,
    /// Revoked ones count, so that revoking the last key does not let everyone in.
    any: bool,
}

impl Keys {
    pub(super) fn new(store: Store, people: Arc<People>) -> Self {
        Self { store, people, known: Fresh::new("the API keys", Duration::from_millis(100)) }
    }

    pub(super) fn is_key(token: &str) -> bool {
        token.starts_with(ApiKey::PREFIX)
    }

    pub(in crate::front::http) async fn refresh(&self) -> bool {
        let read = async {
            let keys = self.store.api_keys().await.map_err(|error| error.to_string())?;
            self.people.set(self.store.people().await.map_err(|error| error.to_string())?);
            let any = !keys.is_empty();
            let valid = keys.into_iter().filter(|key| key.revoked_at.is_none());
            let by_digest: HashMap<_, _> = valid
                .map(|key| (key.digest, Caller { name: format!("{KIND}{}", key.name), person: key.person }))
                .collect();
            Ok(Known { callers: by_digest.values().cloned().collect(), by_digest, any })
        };
        // Boxed, so that a request with a known key does not pay for its size.
        Box::pin(self.known.refresh(read)).await
    }

    /// Whether a key was ever made. `None` if the store has not been read yet.
    pub(in crate::front::http) fn exist(&self) -> Option<bool> {
        self.known.get().map(|known| known.any)
    }

    pub(super) fn has_revoked(&self, caller: &Caller) -> bool {
        caller.name.starts_with(KIND) && self.known.get().is_some_and(|known| !known.callers.contains(caller))
    }

    /// A token outlives its person's access, since mayi cannot take it back.
    pub(super) fn check_person(&self, caller: &Caller) -> Result<(), Denial> {
        match caller.person.as_deref().map(|name| self.people.is_revoked(name)) {
            None | Some(Some(false)) => Ok(()),
            Some(Some(true)) => Err(Denial::Invalid("the access of its person was revoked")),
            Some(None) => Err(Denial::Unknown("who has access cannot be read now")),
        }
    }

    pub(super) async fn caller(&self, key: &str) -> Result<Caller, Denial> {
        let digest = ApiKey::digest_of(key);
        let find = || self.known.get()?.by_digest.get(&digest).cloned();
        match find() {
            Some(caller) => Ok(caller),
            // It may have been made a moment ago.
            None if self.refresh().await => find().ok_or(Denial::Invalid("the key is unknown or revoked")),
            None => Err(UNREADABLE),
        }
    }
}
