//! Server-sent events, read from bytes as they come, in bounded memory.

use std::mem::take;
use std::time::Duration;

use mayi_core::Limits;

use super::Frame;
use super::skim::Skim;

/// For a line other than `data`. A longer one is passed over.
const LONGEST_FIELD: usize = 16 << 10;

pub enum Event {
    Message(Frame),
    /// Where an HTTP+SSE server takes messages.
    Endpoint(String),
}

/// What a stream has said about reconnecting.
#[derive(Clone, Default)]
pub struct Cursor {
    pub last_id: Option<Vec<u8>>,
    pub retry: Option<Duration>,
}

#[derive(Default)]
pub struct Parser {
    pub cursor: Cursor,
    limits: Limits,
    /// The line so far. Of a `data` line, only its name.
    line: Vec<u8>,
    position: Position,
    after_cr: bool,
    name: Vec<u8>,
    /// Counts only once its event is whole: else a resumed stream would skip that event.
    id: Option<Vec<u8>>,
    data: Vec<u8>,
    oversized: Option<Skim>,
}

#[derive(Default, PartialEq)]
enum Position {
    #[default]
    Name,
    Value,
    DataStart,
    Data,
}

impl Parser {
    pub fn new(cursor: Cursor, limits: Limits) -> Self {
        Self { cursor, limits, ..Self::default() }
    }

    /// Whether the event under way is too large already.
    pub fn is_oversized(&self) -> bool {
        self.oversized.is_some()
    }

    /// The events that `bytes` complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        while !bytes.is_empty() {
            if take(&mut self.after_cr) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr::memchr2(b'\r', b'\n', bytes) else {
                self.extend_line(bytes);
                break;
            };
            self.extend_line(&bytes[..end]);
            events.extend(self.end_line());
            self.after_cr = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
        }
        events
    }

    fn extend_line(&mut self, mut part: &[u8]) {
        if self.position == Position::Name
            && let Some(colon) = memchr::memchr(b':', part)
        {
            self.keep(&part[..=colon]);
            part = &part[colon + 1..];
            self.position =
                if without_mark(&self.line) == b"data:" { Position::DataStart } else { Position::Value };
        }
        if self.position == Position::DataStart && !part.is_empty() {
            part = part.strip_prefix(b" ").unwrap_or(part);
            self.position = Position::Data;
            if !self.data.is_empty() {
                self.extend_data(b"\n");
            }
        }
        if self.position == Position::Data { self.extend_data(part) } else { self.keep(part) }
    }

    fn keep(&mut self, part: &[u8]) {
        self.line.extend(part.iter().take(LONGEST_FIELD - self.line.len()));
    }

    fn extend_data(&mut self, part: &[u8]) {
        if self.oversized.is_none() && self.data.len() + part.len() > self.limits.message_bytes {
            self.oversized = Some(Skim::of(&take(&mut self.data)));
        }
        match &mut self.oversized {
            Some(skim) => skim.feed(part),
            None => self.data.extend_from_slice(part),
        }
    }

    fn end_line(&mut self) -> Option<Event> {
        self.position = Position::Name;
        let line = take(&mut self.line);
        if line.is_empty() {
            return self.end_event();
        }
        let mut parts = without_mark(&line).splitn(2, |&byte| byte == b':');
        let (name, value) = (parts.next()?, parts.next().unwrap_or_default());
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match name {
            _ if line.len() == LONGEST_FIELD => {}
            b"event" => self.name = value.into(),
            b"id" if !value.contains(&0) => self.id = Some(value.into()),
            b"retry" => {
                self.cursor.retry = Some(Duration::from_millis(str::from_utf8(value).ok()?.parse().ok()?));
            }
            _ => {}
        }
        None
    }

    fn end_event(&mut self) -> Option<Event> {
        if let Some(id) = self.id.take() {
            self.cursor.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let data = take(&mut self.data);
        match (take(&mut self.name).as_slice(), self.oversized.take()) {
            (b"" | b"message", Some(skim)) => {
                Some(Event::Message(Frame::One(Err(skim.oversized(&self.limits)))))
            }
            _ if data.trim_ascii().is_empty() => None,
            (b"" | b"message", None) => Some(Event::Message(Frame::parse(data, &self.limits))),
            (b"endpoint", None) => Some(Event::Endpoint(String::from_utf8_lossy(&data).into())),
            _ => None,
        }
    }
}

/// A stream may begin with a byte order mark.
fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_reads_the_same_however_it_is_cut() {
        let stream = format!(
            "\u{FEFF}event: endpoint\rdata:/m?a=1\r\r: hello\n\nid: 1\nretry: 70\ndata: \n\n\
             data: {{\"method\":\r\ndata: \"é\"}}\r\n\r\nevent: other\ndata: 1\n\n\
             id:2\ndata: {{\"result\":\"{}\",\"id\":7}}\n\nid: 3\ndata: {{",
            "x".repeat(100)
        );
        let mut limits = Limits::default();
        limits.message_bytes = 50;
        for size in 1..=stream.len() {
            let mut parser = Parser::new(Cursor::default(), limits);
            let events = stream.as_bytes().chunks(size).flat_map(|chunk| parser.feed(chunk));
            let read: Vec<_> = events
                .map(|event| match event {
                    Event::Endpoint(address) => address,
                    Event::Message(frame) => match frame.into_members().remove(0) {
                        Ok(message) => message.text().into(),
                        Err(refused) => format!("{}: {}", refused.id.unwrap(), refused.reason),
                    },
                })
                .collect();
            let refusal = "7: it is larger than 50 bytes (limit message-bytes)";
            assert_eq!(read, ["/m?a=1", r#"{"method": "é"}"#, refusal], "in chunks of {size}");
            assert_eq!(parser.cursor.last_id.as_deref(), Some(&b"2"[..]));
            assert_eq!(parser.cursor.retry, Some(Duration::from_millis(70)));
        }
    }
}
