use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Host;
use crate::lock;
use crate::wire::{Id, Message, Outbox};

/// The way back for one request over HTTP, where the exchange and not the id tells requests apart.
pub(crate) struct Stream {
    /// Takes what belongs to the request, and last of all its response.
    pub(crate) out: Outbox,
    /// Yields the host's `notifications/cancelled`. Dropping its sender cancels too.
    pub(crate) cancelled: oneshot::Receiver<Message>,
    /// Fires when nobody reads `out` any more.
    pub(crate) lost: CancellationToken,
}

/// A request of the host's that has no response yet.
pub(super) struct Leg {
    host: Arc<Host>,
    pub(super) id: Id,
    pub(super) request: Message,
    pub(super) arrived: Instant,
    /// Its own way back, if it has one.
    pub(super) out: Option<Outbox>,
    /// Yields the host's `notifications/cancelled`.
    pub(super) cancelled: oneshot::Receiver<Message>,
    /// Fires when its own way back breaks.
    pub(super) lost: Option<CancellationToken>,
}

impl Leg {
    /// `None` if the id is in use.
    pub(super) fn open(host: &Arc<Host>, id: &Id, request: &Message, stream: Option<Stream>) -> Option<Self> {
        let (out, cancelled, lost) = match stream {
            Some(Stream { out, cancelled, lost }) => (Some(out), cancelled, Some(lost)),
            None => {
                let mut legs = lock(&host.legs);
                if legs.contains_key(id) {
                    return None;
                }
                let (cancel, cancelled) = oneshot::channel();
                legs.insert(id.clone(), Some(cancel));
                (None, cancelled, None)
            }
        };
        let (host, id, request) = (host.clone(), id.clone(), request.clone());
        Some(Self { host, id, request, arrived: Instant::now(), out, cancelled, lost })
    }

    pub(super) fn respond(self, response: Message) {
        self.out.as_ref().unwrap_or(&self.host.out).send(response.addressed(&self.id));
    }
}

impl Drop for Leg {
    fn drop(&mut self) {
        if self.out.is_none() {
            lock(&self.host.legs).remove(&self.id);
        }
    }
}
