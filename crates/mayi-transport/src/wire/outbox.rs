//! A queue to one peer. Sending never waits, so order is kept; readers wait for room, so memory is bounded.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::{Notify, mpsc};

use super::Message;

const ROOM_BYTES: usize = 4 << 20;

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    shrunk: Notify,
    /// Past this many bytes, only responses are queued.
    shed_at: Option<usize>,
}

#[derive(Clone)]
pub struct Outbox {
    /// `None` marks the end. Boxed, since even an empty queue has room for 32.
    queue: mpsc::UnboundedSender<Option<Box<Message>>>,
    backlog: Arc<Backlog>,
}

/// The end of an [`Outbox`] that a transport reads.
pub struct Drain {
    queue: mpsc::UnboundedReceiver<Option<Box<Message>>>,
    backlog: Arc<Backlog>,
}

impl Outbox {
    pub fn new() -> (Self, Drain) {
        Self::with(Backlog::default())
    }

    /// For a peer that must hold nobody up. While it has `bytes` unread, it misses all but responses.
    pub fn shedding(bytes: usize) -> (Self, Drain) {
        Self::with(Backlog { shed_at: Some(bytes), ..Backlog::default() })
    }

    fn with(backlog: Backlog) -> (Self, Drain) {
        let ((sender, receiver), backlog) = (mpsc::unbounded_channel(), Arc::new(backlog));
        (Self { queue: sender, backlog: backlog.clone() }, Drain { queue: receiver, backlog })
    }

    pub fn send(&self, message: Message) {
        let unread = self.backlog.bytes.load(Ordering::Relaxed);
        if self.backlog.shed_at.is_some_and(|most| unread > most)
            && (message.method().is_some() || message.id().is_none())
        {
            return;
        }
        self.backlog.bytes.fetch_add(message.text().len(), Ordering::Relaxed);
        let _ = self.queue.send(Some(Box::new(message)));
    }

    /// Ends the queue after what is in it.
    pub fn close(&self) {
        let _ = self.queue.send(None);
    }

    pub fn is_full(&self) -> bool {
        self.backlog.shed_at.is_none()
            && self.backlog.bytes.load(Ordering::Relaxed) > ROOM_BYTES
            && !self.queue.is_closed()
    }

    /// Waits until the peer has caught up, or is gone.
    pub async fn room(&self) {
        loop {
            let shrunk = self.backlog.shrunk.notified();
            if !self.is_full() {
                return;
            }
            tokio::select! {
                () = shrunk => {}
                () = self.queue.closed() => {}
            }
        }
    }
}

impl Drain {
    /// The next message, or `None` once the outbox is closed. Safe to cancel.
    pub async fn next(&mut self) -> Option<Message> {
        let message = self.queue.recv().await??;
        if self.backlog.bytes.fetch_sub(message.text().len(), Ordering::Relaxed) > ROOM_BYTES {
            self.backlog.shrunk.notify_waiters();
        }
        Some(*message)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }
}
