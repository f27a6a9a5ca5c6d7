//! Reading an HTTP response: a refusal, one JSON body, or a stream of events.

use std::collections::VecDeque;
use std::time::Duration;

use mayi_core::Limits;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use tokio::time::{Instant, timeout};

use super::{GRACE, Settings};
use crate::outbound::cause;
use crate::wire::sse::{Cursor, Event, Parser};
use crate::wire::{Frame, Id, Message, Unreadable};
use crate::{Failure, body};

/// For the body of a refusal, and for the end of a stream that has nothing more to say.
const LINGERING: Duration = Duration::from_secs(5);

const ENDED: &str = "the server's reply ended without a response";

pub(super) type Read = Result<Message, Unreadable>;

/// A response whose status is not a success.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    /// The JSON-RPC error in its body.
    pub(super) error: Option<Message>,
    pub(super) is_empty: bool,
}

impl Refusal {
    pub(super) async fn read(response: Response, limits: &Limits) -> Self {
        let status = response.status();
        let reading = body::read(response.bytes_stream(), limits.message_bytes);
        let body = timeout(LINGERING, reading).await.ok().and_then(Result::ok);
        let is_empty = body.as_ref().is_some_and(|body| body.trim_ascii().is_empty());
        let error = body.and_then(|body| Frame::parse(body, limits).into_members().pop()?.ok());
        Self { status, error: error.filter(|error| code(error).is_some()), is_empty }
    }

    pub(super) fn code(&self) -> Option<i64> {
        code(self.error.as_ref()?)
    }
}

fn code(message: &Message) -> Option<i64> {
    message.is_error().then(|| message.body().read("code"))?
}

fn broke(error: reqwest::Error) -> String {
    format!("the server's stream broke ({})", cause(error))
}

pub(super) fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    response.status().is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

/// The messages in a successful response. Dropping it closes the stream.
pub(super) struct ResponseReader {
    response: Option<Response>,
    is_stream: bool,
    settings: Settings,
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
    Response(Result<Message, Failure>),
    Other(Read),
}

impl ResponseReader {
    pub(super) fn new(response: Response, cursor: Cursor, settings: Settings) -> Self {
        Self {
            is_stream: is_stream(&response),
            response: Some(response),
            opened: Instant::now(),
            resumed_after: cursor.last_id.clone(),
            settings,
            parser: Parser::new(cursor, settings.limits),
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
        let message = loop {
            if let Some(message) = self.ready.pop_front() {
                break message;
            }
            if self.settings.fails_on_oversized_event && self.parser.is_oversized() {
                let most = self.settings.limits.message_bytes;
                let why = format!("the server's message is larger than {most} bytes (limit message-bytes)");
                return Ok(Step::Response(Err(Failure::Other(why))));
            }
            if self.endpoint.is_none() {
                self.read_more().await?;
            } else if let Ok(read) = timeout(GRACE, self.read_more()).await {
                read?;
            } else {
                return Ok(Step::Response(Err(Failure::HttpSse)));
            }
        };
        Ok(match message {
            Ok(message) if self.is_response_to(id, &message) => self.finish(Ok(message.addressed(id))),
            Ok(message) if message.is_error() && (message.id().is_none() || !self.is_stream) => {
                self.finish(Ok(Message::raw_error(Some(id), message.raw_body())))
            }
            Err(bad) if !self.is_stream || (!bad.has_method && bad.id.as_ref() == Some(id)) => {
                self.finish(Err(Failure::Unreadable(Box::new(bad))))
            }
            other => Step::Other(other),
        })
    }

    fn is_response_to(&self, id: &Id, message: &Message) -> bool {
        let (None, Some(theirs)) = (message.method(), message.id()) else { return false };
        theirs == id || theirs.unquoted().as_ref() == Some(id)
    }

    /// A connection can be used again only if its response was read to the end.
    fn finish(&mut self, response: Result<Message, Failure>) -> Step {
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
                match Frame::parse(self.unread.clone(), &self.settings.limits) {
                    Frame::One(Ok(message)) => {
                        self.ready.push_back(Ok(message));
                        self.unread.clear();
                    }
                    _ => self.is_by_line = false,
                }
            }
        }
        if chunk.is_none() || self.unread.len() > self.settings.limits.message_bytes {
            self.response = None;
            let body = std::mem::take(&mut self.unread);
            if !body.trim_ascii().is_empty() {
                self.ready.extend(Frame::parse(body, &self.settings.limits).into_members());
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
