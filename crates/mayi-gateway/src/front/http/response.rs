//! The answer to one HTTP request: JSON if the response is all there is to say, else an event stream.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use futures_util::stream::unfold;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::headers::EVENTS;
use super::metrics::Tally;
use super::refusal::json;
use super::session::{Exchange, Session};
use crate::call::Stream;
use crate::wire::protocol::{HEADER_MISMATCH, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::wire::{Drain, Message, Outbox};

/// How long the status waits for a response that could change it.
const UNDECIDED: Duration = Duration::from_secs(10);
/// In a session no response does, and the stream may be needed for what belongs to no request.
const QUICK: Duration = Duration::from_millis(500);
const UNREAD_BYTES: usize = 4 << 20;

pub(super) struct Responder {
    exchange: Exchange,
    tally: Tally,
    drain: Drain,
    first: Option<Message>,
    stream_at: Instant,
    /// Where it is held here, a disconnect cancels the request.
    _cancel: Option<oneshot::Sender<Message>>,
    _lost: DropGuard,
}

impl Responder {
    /// Starts `request`.
    pub(super) fn to(mut exchange: Exchange, tally: Tally, request: Message) -> Self {
        let ((out, drain), (cancel, cancelled)) = (Outbox::shedding(UNREAD_BYTES), oneshot::channel());
        if request.method() == Some("subscriptions/listen") {
            exchange.mark_endless();
        }
        let session = &exchange.session;
        let in_session = session.id().is_some() && request.method() != Some("initialize");
        let _cancel = match request.id().filter(|_| in_session) {
            Some(id) => {
                session.await_cancellation(id.clone(), cancel);
                None
            }
            None => Some(cancel),
        };
        let lost = CancellationToken::new();
        session.connection.on_message(request, Some(Stream { out, cancelled, lost: lost.clone() }));
        let stream_at = Instant::now() + if in_session { QUICK } else { UNDECIDED.min(session.keep_alive()) };
        Self { exchange, tally, drain, first: None, stream_at, _cancel, _lost: lost.drop_guard() }
    }

    /// The first message for the host, if it comes soon.
    pub(super) async fn first(&mut self) -> Option<&Message> {
        if self.first.is_none() {
            self.first = timeout_at(self.stream_at, self.drain.next()).await.ok().flatten();
        }
        self.first.as_ref()
    }

    pub(super) async fn respond(mut self) -> Response {
        let is_modern = self.exchange.session.id().is_none();
        self.first().await;
        if let Some(response) = self.first.as_ref().filter(|first| first.method().is_none()) {
            self.tally.ends_with(response);
            return json(if is_modern { status_of(response) } else { StatusCode::OK }, response);
        }
        events(unfold(Some(self), async |responder| {
            let mut responder = responder?;
            let session = &responder.exchange.session;
            let message = match responder.first.take() {
                Some(first) => Some(first),
                None => tokio::select! {
                    biased;
                    message = responder.drain.next() => Some(message?),
                    stray = session.stray(), if !is_watched(session) => Some(stray?),
                    () = sleep(session.keep_alive()) => None,
                },
            };
            let response = message.as_ref().filter(|message| message.method().is_none());
            let is_last = response.inspect(|response| responder.tally.ends_with(response)).is_some();
            Some((event(message), (!is_last).then_some(responder)))
        }))
    }

    /// The stream that GET opens. It takes the place of an earlier one, which may be dead unnoticed.
    pub(super) fn standalone(session: Arc<Session>) -> Response {
        let start = (session.watch(), true);
        events(unfold(start, async |(watch, is_start)| {
            let message = tokio::select! {
                biased;
                () = watch.replaced.cancelled() => return None,
                // Some proxies hold the headers back until the body begins.
                () = async {}, if is_start => None,
                stray = watch.session.stray() => Some(stray?),
                () = sleep(watch.session.keep_alive()) => None,
            };
            Some((event(message), (watch, false)))
        }))
    }
}

/// Whether what belongs to no request has no need of a request's stream.
fn is_watched(session: &Session) -> bool {
    session.id().is_none() || session.has_watcher()
}

fn status_of(response: &Message) -> StatusCode {
    match response.is_error().then(|| response.body().read("code")).flatten() {
        Some(METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) => StatusCode::BAD_REQUEST,
        _ => StatusCode::OK,
    }
}

/// A message, or else a comment that keeps the connection alive.
fn event(message: Option<Message>) -> Result<String, Infallible> {
    Ok(message.map_or_else(|| ":\n\n".into(), |it| ["event: message\ndata: ", it.text(), "\n\n"].concat()))
}

fn events(stream: impl futures_util::Stream<Item = Result<String, Infallible>> + Send + 'static) -> Response {
    let headers =
        [("content-type", EVENTS), ("cache-control", "no-cache, no-transform"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(stream)).into_response()
}
