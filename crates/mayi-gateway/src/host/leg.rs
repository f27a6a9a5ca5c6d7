use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Host;
use crate::lock;
use crate::wire::{Id, Message};

/// A request of the host's that has no response yet.
pub(super) struct Leg {
    host: Arc<Host>,
    pub(super) id: Id,
    pub(super) request: Message,
    pub(super) arrived: Instant,
    /// Yields the host's `notifications/cancelled`.
    pub(super) cancelled: oneshot::Receiver<Message>,
}

impl Leg {
    /// `None` if the id is in use.
    pub(super) fn open(host: &Arc<Host>, id: &Id, request: &Message) -> Option<Self> {
        let mut legs = lock(&host.legs);
        if legs.contains_key(id) {
            return None;
        }
        let (cancel, cancelled) = oneshot::channel();
        legs.insert(id.clone(), Some(cancel));
        Some(Self {
            host: host.clone(),
            id: id.clone(),
            request: request.clone(),
            arrived: Instant::now(),
            cancelled,
        })
    }

    pub(super) fn respond(self, response: Message) {
        self.host.out.send(response.addressed(&self.id));
    }
}

impl Drop for Leg {
    fn drop(&mut self) {
        lock(&self.host.legs).remove(&self.id);
    }
}
