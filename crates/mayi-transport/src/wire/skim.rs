//! Finding the id of a message that cannot be read, so that whoever waits for it gets an error.

use mayi_core::Limits;
use mayi_core::json::Object;

use super::protocol::INVALID_REQUEST;
use super::{Id, Unreadable};

const KEPT: usize = 4_096;
const LONGEST_STRING: usize = 256;
const START: usize = 200;

/// Follows strings and brackets through JSON text.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

pub(super) fn deeper_than(bytes: &[u8], limit: usize) -> bool {
    let mut nesting = Nesting::default();
    memchr::memchr2_iter(b'{', b'[', bytes).nth(limit).is_some()
        && bytes.iter().any(|&byte| {
            nesting.step(byte);
            nesting.depth > limit
        })
}

/// Whether the outermost list has more than `limit` members.
pub(super) fn longer_than(bytes: &[u8], limit: usize) -> bool {
    let mut nesting = Nesting::default();
    let commas = bytes.iter().filter(|&&byte| {
        nesting.step(byte);
        byte == b',' && nesting.depth == 1 && !nesting.in_string
    });
    commas.take(limit).count() == limit
}

/// The top level of a message with its nested values emptied, in bounded memory.
#[derive(Default)]
pub(super) struct Skim {
    nesting: Nesting,
    string_length: usize,
    outline: Vec<u8>,
    /// Where the last whole member in it ends.
    whole: usize,
    start: Vec<u8>,
}

impl Skim {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut skim = Self::default();
        skim.feed(bytes);
        skim
    }

    pub(super) fn feed(&mut self, bytes: &[u8]) {
        self.start.extend(bytes.iter().take(START - self.start.len()));
        for &byte in bytes {
            let before = self.nesting.depth;
            self.nesting.step(byte);
            self.string_length = if self.nesting.in_string { self.string_length + 1 } else { 0 };
            let on_top = before.min(self.nesting.depth) <= 1;
            if on_top && self.string_length <= LONGEST_STRING && self.outline.len() < KEPT {
                if byte == b',' && !self.nesting.in_string {
                    self.whole = self.outline.len();
                }
                self.outline.push(byte);
            }
        }
    }

    pub(super) fn oversized(self, limits: &Limits) -> Unreadable {
        let reason = format!("it is larger than {} bytes (limit message-bytes)", limits.message_bytes);
        self.unreadable(INVALID_REQUEST, reason)
    }

    pub(super) fn unreadable(mut self, code: i64, reason: String) -> Unreadable {
        if self.outline.len() == KEPT {
            self.outline.truncate(self.whole);
            self.outline.push(b'}');
        }
        let outline = String::from_utf8_lossy(&self.outline);
        let envelope = Object::parse(&outline).unwrap_or_default();
        let has_method = envelope.get("method").is_some();
        // A log line in JSON may have an `id` too.
        let is_rpc =
            has_method || ["jsonrpc", "result", "error"].iter().any(|key| envelope.get(key).is_some());
        let id = envelope.get("id").filter(|_| is_rpc).and_then(Id::parse);
        let more = if self.start.len() == START { "… (cut)" } else { "" };
        Unreadable {
            code,
            reason,
            id,
            has_method,
            start: format!("{}{more}", String::from_utf8_lossy(&self.start)),
        }
    }
}
