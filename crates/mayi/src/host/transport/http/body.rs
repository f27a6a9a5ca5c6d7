//! A response's body, read in bounded memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::stream::BoxStream;
use futures_util::{StreamExt as _, future};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_stream::{Sse, SseStream};

use super::Failure;
use crate::host::transport::untyped;

pub(super) type Events = BoxStream<'static, Result<Sse, sse_stream::Error>>;

pub(super) fn too_large(most_bytes: usize) -> Failure {
    Failure(format!("the server's message is larger than {most_bytes} bytes (limit message-bytes)"))
}

pub(super) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("text/event-stream"))
}

pub(super) async fn whole(mut response: Response, most_bytes: usize) -> Result<Vec<u8>, Failure> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > most_bytes {
            return Err(too_large(most_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The events, with their questions wrapped. One that is too large ends them, with what `instead` gives.
pub(super) fn events(
    response: Response,
    most_bytes: usize,
    instead: impl Fn() -> Option<String> + Send + 'static,
) -> Events {
    let unparsed = Arc::new(AtomicUsize::new(0));
    let counter = unparsed.clone();
    let chunks = response.bytes_stream().map(move |chunk| {
        let chunk = chunk?;
        // A keep-alive completes no event, and must not add up.
        let is_keep_alive = chunk.starts_with(b":") && counter.load(Ordering::Relaxed) == 0;
        let lines = chunk.split(|&byte| byte == b'\n');
        if is_keep_alive && lines.map(<[u8]>::trim_ascii).all(|line| line.is_empty() || line[0] == b':') {
            return Ok(chunk);
        }
        if counter.fetch_add(chunk.len(), Ordering::Relaxed) + chunk.len() > most_bytes {
            return Err(too_large(most_bytes));
        }
        Ok(chunk)
    });
    let events = SseStream::from_bytes_stream(chunks).scan(false, move |is_over, event| {
        future::ready(match event {
            _ if *is_over => None,
            _ if unparsed.swap(0, Ordering::Relaxed) > most_bytes => {
                *is_over = true;
                instead().map(|data| Ok(Sse::default().data(data)))
            }
            event => Some(event.map(|mut event| {
                event.data = event.data.map(|data| untyped::wrap(data.as_bytes()).unwrap_or(data));
                event
            })),
        })
    });
    events.boxed()
}
