//! The event streams of a legacy session, and reconnecting to them.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Response, StatusCode};
use tokio::time::{sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::reply::{ResponseReader, Step, is_stream};
use super::session::Session;
use super::{Connection, GRACE, PATIENCE};
use crate::Failure;
use crate::wire::sse::Cursor;
use crate::wire::{Id, Message};

/// Before reconnecting, unless the server says how long.
const PAUSE: Duration = Duration::from_millis(250);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Failures in a row after which a request's stream is given up.
const MOST_FAILURES: u32 = 4;

enum Unopened {
    /// Worth another try.
    ForNow,
    Refused,
}

async fn get(
    connection: &Connection,
    mut headers: HeaderMap,
    cursor: &Cursor,
) -> Result<ResponseReader, Unopened> {
    let Connection { client, settings, .. } = connection;
    if let Some(id) = &cursor.last_id {
        headers.insert("last-event-id", HeaderValue::from_bytes(id).map_err(|_| Unopened::Refused)?);
    }
    let response = client.send(Method::GET, &client.remote.url, headers, None).await;
    let response = response.map_err(|_| Unopened::ForNow)?;
    match response.status() {
        _ if is_stream(&response) => Ok(ResponseReader::new(response, cursor.clone(), *settings)),
        // A conflict: the server has not yet noticed that the last connection is gone.
        StatusCode::CONFLICT | StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS => {
            Err(Unopened::ForNow)
        }
        status if status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED => Err(Unopened::ForNow),
        _ => Err(Unopened::Refused),
    }
}

async fn pause(cursor: &Cursor, failures: u32) {
    let backoff = if failures == 0 { SHORTEST_PAUSE } else { PAUSE * (1 << failures.min(8)) };
    sleep(cursor.retry.unwrap_or(PAUSE).max(backoff.min(LONGEST_BACKOFF))).await;
}

/// Waits for the response to the request `id`, which the server has taken with `response`.
pub(super) async fn follow(session: &Session, id: &Id, response: Response) -> Result<Message, Failure> {
    let reading = async {
        if session.endpoint.is_some() {
            // The response comes on the session's stream.
            drop(response);
            return std::future::pending().await;
        }
        let is_only_accepted = response.status() == StatusCode::ACCEPTED;
        let mut reply = ResponseReader::new(response, Cursor::default(), session.connection.settings);
        let mut failures = 0;
        loop {
            match reply.next_for(id).await {
                Ok(Step::Response(response)) => return response,
                Ok(Step::Other(message)) => session.receive(message, Some(id)).await,
                Err(why) if is_only_accepted && reply.cursor().last_id.is_none() => {
                    while_listening(session).await;
                    return Err(Failure::Cut(why));
                }
                Err(why) => {
                    failures = if reply.was_futile() { failures + 1 } else { 0 };
                    reply = resume(session, &reply.cursor(), failures).await.ok_or(Failure::Cut(why))?;
                }
            }
        }
    };
    let ended = async {
        session.over.cancelled().await;
        // The response may be on its way.
        sleep(GRACE).await;
    };
    tokio::select! {
        response = reading => response,
        () = ended => Err(Failure::Cut("the server's session ended before its response".into())),
    }
}

/// Some servers accept a request, and respond on the stream that belongs to none.
async fn while_listening(session: &Session) {
    let mut is_listening = session.is_listening.subscribe();
    if timeout(PATIENCE, is_listening.wait_for(|it| !it)).await.is_err() {
        tracing::warn!("the server has accepted a request and not answered it; mayi goes on waiting");
        let _ = is_listening.wait_for(|it| !it).await;
    }
}

async fn resume(session: &Session, cursor: &Cursor, failures: u32) -> Option<ResponseReader> {
    cursor.last_id.as_ref()?;
    for failures in failures..MOST_FAILURES {
        pause(cursor, failures).await;
        match get(&session.connection, session.headers(), cursor).await {
            Ok(reply) => return Some(reply),
            Err(Unopened::ForNow) => {}
            Err(Unopened::Refused) => break,
        }
    }
    None
}

/// Opens the stream for messages that belong to no request, and keeps it open while the session lasts.
pub(super) async fn listen(session: &Arc<Session>) {
    if session.endpoint.is_some() {
        return;
    }
    session.is_listening.send_replace(true);
    let (session, tried) = (session.clone(), CancellationToken::new());
    let first_try = tried.clone().drop_guard();
    tokio::spawn(async move { session.over.run_until_cancelled(keep_listening(&session, first_try)).await });
    // A server drops a question for which no stream is open, so calls wait for it. Not for long:
    // some servers hold back the head of a stream until they have something to say.
    let _ = timeout(GRACE, tried.cancelled()).await;
}

async fn keep_listening(session: &Session, first_try: DropGuard) {
    let (mut cursor, mut failures, mut first_try) = (Cursor::default(), 0_u32, Some(first_try));
    loop {
        let opened = get(&session.connection, session.headers(), &cursor).await;
        session.is_listening.send_replace(opened.is_ok());
        drop(first_try.take());
        match opened {
            Ok(mut reply) => {
                while let Ok(message) = reply.next().await {
                    session.receive(message, None).await;
                }
                cursor = reply.cursor();
                failures = if reply.was_futile() { failures.saturating_add(1) } else { 0 };
            }
            Err(Unopened::ForNow) => failures = failures.saturating_add(1),
            // It may only have forgotten the event.
            Err(Unopened::Refused) if cursor.last_id.is_some() => cursor.last_id = None,
            // It has no such stream, or the session is over, which the next request will find.
            Err(Unopened::Refused) => return,
        }
        pause(&cursor, failures).await;
    }
}

/// Starts an HTTP+SSE session, which lasts as long as its stream. `None` if the server does not speak that.
pub(super) async fn open_http_sse(
    connection: &Arc<Connection>,
    is_renewal: bool,
) -> Result<Option<Arc<Session>>, String> {
    let Ok(mut reply) = get(connection, HeaderMap::new(), &Cursor::default()).await else { return Ok(None) };
    let Ok(Some(address)) = timeout(PATIENCE, reply.endpoint()).await else { return Ok(None) };
    let url = &connection.client.remote.url;
    let endpoint = url.join(&address).ok().filter(|endpoint| endpoint.origin() == url.origin());
    let mut endpoint =
        endpoint.ok_or("the server named an endpoint outside its own origin, which is refused")?;
    if endpoint.username().is_empty() {
        let _ = (endpoint.set_username(url.username()), endpoint.set_password(url.password()));
    }
    let session = Session::new(connection, Some(endpoint), is_renewal);
    let reader = session.clone();
    tokio::spawn(async move {
        let reading = async {
            while let Ok(message) = reply.next().await {
                reader.receive(message, None).await;
            }
        };
        if reader.over.run_until_cancelled(reading).await.is_some() {
            reader.end().await;
        }
    });
    Ok(Some(session))
}
