//! Bodies that keep their server informed.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use axum::body::{Body, Bytes, HttpBody};
use hyper::body::{Frame, Incoming, SizeHint};
use tokio::time::{Sleep, sleep};

use super::{Busy, Server};

/// This much of each body is free, so that large ones never keep the usual ones out.
const SMALL: usize = 64 << 10;
const UPLOAD: Duration = Duration::from_secs(60);
/// hyper takes the next piece of a response only when it has nearly sent the last.
const PIECE: usize = 256 << 10;

/// Why a request's body was not read to its end.
#[derive(Debug, thiserror::Error)]
pub enum BodyRefused {
    /// Other bodies have used up the budget.
    #[error("too many large messages are arriving at once (limit in-flight-bytes); try again")]
    NoRoom,
    /// Its sender is too slow.
    #[error("the body took more than a minute")]
    TooSlow,
}

/// A request's body. It counts against its server's budget as it arrives, and must arrive in time.
pub(super) struct Arriving {
    body: Incoming,
    server: Arc<Server>,
    received: usize,
    /// Set when it first has to be waited for.
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Arriving {
    pub(super) fn new(body: Incoming, server: Arc<Server>) -> Self {
        Self { body, server, received: 0, deadline: None }
    }

    fn counted(&self) -> usize {
        self.received.saturating_sub(SMALL)
    }

    /// Counts more bytes, and tells whether there is room for them.
    fn admit(&mut self, bytes: usize) -> bool {
        let before = self.counted();
        self.received += bytes;
        let more = self.counted() - before;
        if more == 0 {
            return true;
        }
        let total = self.server.arriving.fetch_add(more, Ordering::Relaxed) + more;
        total <= self.server.most_arriving || total == self.counted()
    }
}

impl Drop for Arriving {
    fn drop(&mut self) {
        self.server.arriving.fetch_sub(self.counted(), Ordering::Relaxed);
    }
}

impl HttpBody for Arriving {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        let Poll::Ready(next) = Pin::new(&mut self.body).poll_frame(context) else {
            ready!(self.deadline.get_or_insert_with(|| Box::pin(sleep(UPLOAD))).as_mut().poll(context));
            return Poll::Ready(Some(Err(BodyRefused::TooSlow.into())));
        };
        Poll::Ready(next.map(|frame| {
            let frame = frame?;
            let has_room = self.admit(frame.data_ref().map_or(0, Bytes::len));
            if has_room { Ok(frame) } else { Err(BodyRefused::NoRoom.into()) }
        }))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

/// A response's body. Its connection is busy until the last of it has left.
pub(super) struct Leaving {
    body: Body,
    /// What is left of the frame that it gave last.
    rest: Bytes,
    _busy: Busy,
}

impl Leaving {
    pub(super) fn new(body: Body, busy: Busy) -> Self {
        Self { body, rest: Bytes::new(), _busy: busy }
    }
}

impl HttpBody for Leaving {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(context)) {
                Some(Ok(frame)) if frame.is_data() => self.rest = frame.into_data().unwrap_or_default(),
                other => return Poll::Ready(other),
            }
        }
        let piece =
            if self.rest.len() > PIECE { self.rest.split_to(PIECE) } else { std::mem::take(&mut self.rest) };
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    /// hyper asks before the first frame.
    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
