//! A request of the host's that waits for its response, on any transport.

use std::sync::Arc;

use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Host;
use crate::sync::lock;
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

pub(super) struct HostRequest {
    host: Arc<Host>,
    id: Id,
    pub(super) message: Message,
    pub(super) arrived: Instant,
    /// Its own way back, if it has one.
    pub(super) out: Option<Outbox>,
    cancelled: Option<oneshot::Receiver<Message>>,
    lost: Option<CancellationToken>,
}

/// How the host stopped waiting for a request.
pub(super) enum Departure {
    /// It sent this `notifications/cancelled`.
    Notice(Message),
    /// It closed a modern request's stream, which is how that era both cancels and times out; or it ended a
    /// legacy request's session.
    Closed,
    /// A legacy request's stream broke, which cancels nothing.
    Lost,
}

impl HostRequest {
    /// `None` if the id is in use.
    pub(super) fn open(host: &Arc<Host>, id: &Id, message: &Message, stream: Option<Stream>) -> Option<Self> {
        let (out, cancelled, lost) = match stream {
            Some(Stream { out, cancelled, lost }) => (Some(out), cancelled, Some(lost)),
            None => {
                let mut requests = lock(&host.requests);
                if requests.contains_key(id) {
                    return None;
                }
                let (cancel, cancelled) = oneshot::channel();
                requests.insert(id.clone(), Some(cancel));
                (None, cancelled, None)
            }
        };
        Some(Self {
            host: host.clone(),
            id: id.clone(),
            message: message.clone(),
            arrived: Instant::now(),
            out,
            cancelled: Some(cancelled),
            lost,
        })
    }

    /// Completes when the host stops waiting. A cancellation can still follow a lost stream. Safe to cancel.
    pub(super) async fn departure(&mut self) -> Departure {
        let Some(cancelled) = &mut self.cancelled else { return std::future::pending().await };
        let lost = async {
            match &self.lost {
                Some(lost) => lost.cancelled().await,
                None => std::future::pending().await,
            }
        };
        let departure = tokio::select! {
            biased;
            notice = cancelled => notice.map_or(Departure::Closed, Departure::Notice),
            () = lost => Departure::Lost,
        };
        match departure {
            Departure::Lost => self.lost = None,
            _ => self.cancelled = None,
        }
        departure
    }

    pub(super) fn respond(self, response: Message) {
        let (response, out) =
            (response.addressed(&self.id), self.out.as_ref().unwrap_or(&self.host.out).clone());
        // The host may use the id again as soon as it has the response.
        drop(self);
        out.send(response);
    }
}

impl Drop for HostRequest {
    fn drop(&mut self) {
        if self.out.is_none() {
            lock(&self.host.requests).remove(&self.id);
        }
    }
}
