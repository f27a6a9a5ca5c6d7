//! What several nodes know of each other: their addresses, and which one holds a call. It all comes from
//! the store, and the last of it that was read serves while the store is away.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::{Digest, random_id};
use mayi_inbox::{Error, Shelf, Store};
use tokio::time::{Instant, sleep, timeout};

use crate::sync::lock;

/// Comes between a name and the id of its node.
const AT: char = '@';
const REFRESH_EVERY: Duration = Duration::from_secs(1);
const REGISTER_EVERY: Duration = Duration::from_secs(600);
const REGISTERED_FOR: Duration = Duration::from_secs(3_600);
/// The longest that a request waits for the store to say where it belongs.
const PATIENCE: Duration = Duration::from_secs(2);

/// This process among the nodes. By default it is alone, and none of this touches the store.
#[derive(Debug, Default)]
pub(crate) struct Nodes(Option<Arc<Member>>);

#[derive(Debug)]
struct Member {
    /// New with each start, since what a process held goes with it.
    id: String,
    store: Store,
    /// How long a held call may wait for its next request.
    hold: Duration,
    /// Each node's origin, by id.
    addresses: Mutex<HashMap<String, String>>,
    /// The id of the node that holds a call, by the call's key.
    holders: Mutex<HashMap<String, String>>,
    is_store_away: AtomicBool,
}

/// The id of the node in a name that [`Nodes::mark`] made, and the name without it.
pub(crate) fn split(name: &str) -> (Option<&str>, &str) {
    name.rsplit_once(AT).map_or((None, name), |(name, node)| (Some(node), name))
}

impl Nodes {
    pub(crate) fn among(store: Store, hold: Duration) -> Self {
        let (addresses, holders, is_store_away) = Default::default();
        Self(Some(Arc::new(Member { id: random_id::<8>(), store, hold, addresses, holders, is_store_away })))
    }

    pub(crate) fn own_id(&self) -> Option<&str> {
        self.0.as_ref().map(|member| &*member.id)
    }

    /// Adds this node's id to the name of something that lives only here.
    pub(crate) fn mark(&self, name: String) -> String {
        match self.own_id() {
            Some(id) => format!("{name}{AT}{id}"),
            None => name,
        }
    }

    /// Registers this node at `origin`. The future that it returns keeps what it knows fresh, and never ends.
    pub(crate) async fn join(&self, origin: String) -> impl Future<Output = ()> + use<> {
        let (member, mut registered) = (self.0.clone(), None);
        if let Some(member) = &member {
            let _ = timeout(PATIENCE, member.refresh(&origin, &mut registered)).await;
        }
        async move {
            while let Some(member) = &member {
                sleep(REFRESH_EVERY).await;
                let refreshed = member.refresh(&origin, &mut registered).await;
                let was_away = member.is_store_away.swap(refreshed.is_err(), Ordering::Relaxed);
                if let (Err(error), false) = (refreshed, was_away) {
                    tracing::warn!("going by the last known addresses of the other nodes: {error}");
                }
            }
        }
    }

    pub(crate) async fn leave(&self) {
        if let Some(member) = &self.0 {
            member.briefly(member.nodes().remove(&member.id)).await;
        }
    }

    /// The origin of a node; `Ok(None)` if there is no such node, and `Err` if that cannot be told now.
    pub(crate) async fn address(&self, id: &str) -> Result<Option<String>, &'static str> {
        let Some(member) = &self.0 else { return Ok(None) };
        if let Some(known) = lock(&member.addresses).get(id) {
            return Ok(Some(known.clone()));
        }
        let found = member.briefly(member.nodes().get(id)).await.ok_or("the store is unavailable")?;
        Ok(found.map(|item| item.value))
    }

    /// Tells the other nodes to send the requests with this key here.
    pub(crate) async fn keep_here(&self, key: Digest) {
        let Some(member) = &self.0 else { return };
        if member.briefly(member.held().put(&key.to_string(), &member.id, member.hold)).await.is_none() {
            tracing::warn!("could not tell the other nodes of a call that is held here");
        }
    }

    /// The node that holds the call with this key.
    pub(crate) async fn holder(&self, key: Digest) -> Option<String> {
        let (member, key) = (self.0.as_ref()?, key.to_string());
        match member.briefly(member.held().get(&key)).await {
            Some(found) => found.map(|item| item.value),
            None => lock(&member.holders).get(&key).cloned(),
        }
    }

    /// Forgets that `node` holds this call. Another node's hold stays.
    pub(crate) async fn release(&self, key: Digest, node: &str) {
        let Some(member) = &self.0 else { return };
        let key = key.to_string();
        lock(&member.holders).remove(&key);
        let releasing = async {
            match member.held().get(&key).await?.filter(|item| item.value == node) {
                Some(item) => member.held().swap(&item, "", Duration::ZERO).await.map(drop),
                None => Ok(()),
            }
        };
        member.briefly(releasing).await;
    }
}

impl Member {
    fn nodes(&self) -> Shelf<'_> {
        self.store.shelf("node")
    }

    fn held(&self) -> Shelf<'_> {
        self.store.shelf("held")
    }

    /// So that an allowed call does not wait for a store that is away.
    async fn briefly<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Option<T> {
        if self.is_store_away.load(Ordering::Relaxed) {
            return None;
        }
        timeout(PATIENCE, work).await.ok()?.ok()
    }

    async fn refresh(&self, origin: &str, registered: &mut Option<Instant>) -> Result<(), Error> {
        if registered.is_none_or(|at| at.elapsed() > REGISTER_EVERY) {
            self.nodes().put(&self.id, origin, REGISTERED_FOR).await?;
            *registered = Some(Instant::now());
        }
        let (nodes, held) = (self.nodes().list().await?, self.held().list().await?);
        let ids: HashSet<_> = nodes.iter().map(|node| &node.key).collect();
        if !ids.contains(&self.id) {
            *registered = None;
        }
        *lock(&self.addresses) = nodes.into_iter().map(|item| (item.key, item.value)).collect();
        *lock(&self.holders) = held.into_iter().map(|item| (item.key, item.value)).collect();
        Ok(())
    }
}
