//! Which servers and receivers are failing. It is in the store, so that any process can tell of any other's.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use mayi_inbox::{Error, Store};
use serde::Serialize;
use tokio::time::Instant;

use crate::sync::lock;

/// A fault that is not seen again for this long is forgotten: nobody may have a use for that server any more.
const REMEMBERED: Duration = Duration::from_secs(600);
const WRITE_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Part {
    Server,
    Receiver,
}

impl Part {
    fn shelf(self) -> &'static str {
        match self {
            Self::Server => "failing server",
            Self::Receiver => "failing receiver",
        }
    }
}

/// What this process has reported, and when.
pub(crate) struct Health {
    store: Store,
    reported: Mutex<HashMap<(Part, String), Instant>>,
}

impl Health {
    pub(super) fn new(store: Store) -> Self {
        Self { store, reported: Mutex::default() }
    }

    pub(crate) fn note_failure(&self, part: Part, name: &str, why: &str) {
        let mut reported = lock(&self.reported);
        if reported.get(&(part, name.into())).is_some_and(|at| at.elapsed() < WRITE_EVERY) {
            return;
        }
        reported.insert((part, name.into()), Instant::now());
        let (store, name, why) = (self.store.clone(), name.to_owned(), why.to_owned());
        // The log has the fault already, so a store that is away loses nothing that matters.
        tokio::spawn(async move { store.shelf(part.shelf()).put(&name, &why, REMEMBERED).await });
    }

    /// `name` is worked out only if something has failed.
    pub(crate) fn note_success(&self, part: Part, name: impl FnOnce() -> String) {
        let mut reported = lock(&self.reported);
        if reported.is_empty() {
            return;
        }
        if let Some(((_, name), _)) = reported.remove_entry(&(part, name())) {
            let store = self.store.clone();
            tokio::spawn(async move { store.shelf(part.shelf()).remove(&name).await });
        }
    }
}

/// A server or a receiver, and its latest failure.
#[derive(Serialize)]
pub struct Fault {
    /// Its name in the config.
    pub name: String,
    /// It quotes no URL and no header.
    pub why: String,
}

/// What needs an operator's attention, on all the processes of a store.
#[derive(Default, Serialize)]
pub struct Faults {
    /// The servers that cannot be started or reached.
    pub servers_down: Vec<Fault>,
    /// The receivers whose latest notification failed.
    pub failing_receivers: Vec<Fault>,
}

impl Faults {
    /// Those of the last ten minutes that have not been mended since.
    pub async fn read(store: &Store) -> Result<Self, Error> {
        let read = async |part: Part| {
            let items = store.shelf(part.shelf()).list().await?;
            Ok::<_, Error>(items.into_iter().map(|item| Fault { name: item.key, why: item.value }).collect())
        };
        Ok(Self { servers_down: read(Part::Server).await?, failing_receivers: read(Part::Receiver).await? })
    }
}
