//! Reading an HTTP response: a refusal, one JSON body, or a stream of events.

use std::collections::VecDeque;
use std::time::Duration;

use mayi_core::Limits;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, timeout};

use super::{GRACE, MAY_HAVE_RUN, failure};
use crate::outbound::cause;
use crate::wire::sse::{Cursor, Event, Parser};
use crate::wire::{Frame, Id, Message, Unreadable};

/// For the body of a refusal, and for the end of a stream that has nothing more to say.
const LINGERING: Duration = Duration::from_secs(5);

const ENDED: &str = "the server's reply ended without a response";

pub(super) type Read = Result<Message, Unreadable>;

/// A response whose status is not a success.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    /// The JSON-RPC error in its body.
    pub(super) error: Option<Message>,
}

impl Refusal {
    pub(super) async fn read(response: Response, limits: &Limits) -> Self {
        let status = response.status();
        let body = timeout(LINGERING, body(response, limits)).await.ok().and_then(Result::ok);
        let error = body.and_then(|body| Frame::parse(body, limits).into_members().pop()?.ok());
        Self { status, error: error.filter(|error| code(error).is_some()) }
    }

    pub(super) fn code(&self) -> Option<i64> {
        code(self.error.as_ref()?)
    }

    pub(super) fn into_response(self, id: &Id) -> Message {
        match &self.error {
            Some(error) => Message::raw_error(Some(id), error.raw_body()),
            None => failure(id, self.describe()),
        }
    }

    /// Leaves the body out: an error page may echo the URL or a header.
    pub(super) fn describe(&self) -> String {
        let hint = match self.status.as_u16() {
            300..=399 => "; only a 307 or 308 within the same origin is followed, so give the final URL",
            401 | 403 => "; it wants other credentials",
            404 | 405 => "; check the URL",
            500.. => &format!("; {MAY_HAVE_RUN}"),
            _ => "",
        };
        format!("the server answered HTTP {}{hint}", self.status)
    }
}

fn code(message: &Message) -> Option<i64> {
    message.is_error().then(|| message.body().read("code"))?
}

async fn body(mut response: Response, limits: &Limits) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while body.len() <= limits.message_bytes
        && let Some(chunk) = response.chunk().await.map_err(broke)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

fn broke(error: reqwest::Error) -> String {
    format!("the server's stream broke ({})", cause(error))
}

pub(super) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    response.status().is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

/// The messages in a successful response. Dropping it closes the stream.
pub(super) struct Reply {
    response: Option<Response>,
    is_stream: bool,
    limits: Limits,
    parser: Parser,
    /// The part of a JSON body that is no message yet.
    unread: Vec<u8>,
    /// Whether each line of a JSON body has been a message so far.
    is_by_line: bool,
    ready: VecDeque<Read>,
    endpoint: Option<String>,
    opened: Instant,
    resumed_after: Option<Vec<u8>>,
}

/// What comes next on a request's own stream.
pub(super) enum Step {
    Response(Message),
    Other(Read),
}

impl Reply {
    pub(super) fn new(response: Response, cursor: Cursor, limits: Limits) -> Self {
        Self {
            is_stream: is_stream(&response),
            response: Some(response),
            opened: Instant::now(),
            resumed_after: cursor.last_id.clone(),
            limits,
            parser: Parser::new(cursor, limits),
            unread: Vec::new(),
            is_by_line: true,
            ready: VecDeque::new(),
            endpoint: None,
        }
    }

    pub(super) fn cursor(&self) -> Cursor {
        self.parser.cursor.clone()
    }

    /// Whether a stream that has ended did so at once, with no new event id and no request to poll.
    pub(super) fn was_futile(&self) -> bool {
        let Cursor { last_id, retry } = &self.parser.cursor;
        retry.is_none() && *last_id == self.resumed_after && self.opened.elapsed() < GRACE
    }

    /// The address with which an HTTP+SSE stream begins.
    pub(super) async fn endpoint(&mut self) -> Option<String> {
        while self.endpoint.is_none() && self.ready.is_empty() {
            self.read_more().await.ok()?;
        }
        self.endpoint.take()
    }

    /// The next message, or how the response ended.
    pub(super) async fn next(&mut self) -> Result<Read, String> {
        loop {
            match self.ready.pop_front() {
                Some(message) => return Ok(message),
                None => self.read_more().await?,
            }
        }
    }

    /// As `next`, where the response to `id` is due.
    pub(super) async fn next_for(&mut self, id: &Id) -> Result<Step, String> {
        Ok(match self.next().await? {
            Ok(message) if message.method().is_none() && message.id() == Some(id) => self.finish(message),
            Ok(message) if message.is_error() && (message.id().is_none() || !self.is_stream) => {
                self.finish(Message::raw_error(Some(id), message.raw_body()))
            }
            Err(bad) if !self.is_stream || (!bad.has_method && bad.id.as_ref() == Some(id)) => {
                self.finish(Unreadable { id: Some(id.clone()), has_method: false, ..bad }.to_error("server"))
            }
            other => Step::Other(other),
        })
    }

    /// A connection can be used again only if its response was read to the end.
    fn finish(&mut self, response: Message) -> Step {
        if let Some(mut rest) = self.response.take() {
            tokio::spawn(timeout(LINGERING, async move { while let Ok(Some(_)) = rest.chunk().await {} }));
        }
        Step::Response(response)
    }

    /// A JSON body should be one message. Some servers stream several in it, one to a line.
    async fn read_json(&mut self) -> Result<(), String> {
        let chunk = self.response.as_mut().ok_or(ENDED)?.chunk().await.map_err(broke)?;
        for part in chunk.iter().flat_map(|chunk| chunk.split_inclusive(|byte| *byte == b'\n')) {
            self.unread.extend_from_slice(part);
            if self.is_by_line && part.ends_with(b"\n") {
                match Frame::parse(self.unread.clone(), &self.limits) {
                    Frame::One(Ok(message)) => {
                        self.ready.push_back(Ok(message));
                        self.unread.clear();
                    }
                    _ => self.is_by_line = false,
                }
            }
        }
        if chunk.is_none() || self.unread.len() > self.limits.message_bytes {
            self.response = None;
            let body = std::mem::take(&mut self.unread);
            if !body.trim_ascii().is_empty() {
                self.ready.extend(Frame::parse(body, &self.limits).into_members());
            }
        }
        Ok(())
    }

    async fn read_more(&mut self) -> Result<(), String> {
        if !self.is_stream {
            return self.read_json().await;
        }
        let chunk = self.response.as_mut().ok_or(ENDED)?.chunk().await.map_err(broke)?.ok_or(ENDED)?;
        for event in self.parser.feed(&chunk) {
            match event {
                Event::Message(frame) => self.ready.extend(frame.into_members()),
                Event::Endpoint(address) => self.endpoint = Some(address),
            }
        }
        Ok(())
    }
}
