//! The stdio transport: one message a line.

use std::io;

use mayi_core::Limits;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};

use super::skim::Skim;
use super::{Drain, Frame};

const BUFFER: usize = 64 << 10;
const LARGE: usize = 1 << 20;
/// glibc gives a block back to the system only if it is over 32 MiB. Room that is not written costs nothing.
const RETURNED: usize = 33 << 20;

pub struct Lines<R> {
    input: BufReader<R>,
    limits: Limits,
    line: Vec<u8>,
    /// Set while the rest of an oversized line is passed over.
    oversized: Option<Skim>,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, limits: Limits) -> Self {
        Self { input: BufReader::with_capacity(BUFFER, input), limits, line: Vec::new(), oversized: None }
    }

    /// The next line that is not blank, or `None` at the end of the input. Safe to cancel.
    pub async fn next(&mut self) -> Option<Frame> {
        loop {
            let chunk = self.input.fill_buf().await.unwrap_or_default();
            let (at_end, line_end) = (chunk.is_empty(), memchr::memchr(b'\n', chunk));
            let part = &chunk[..line_end.unwrap_or(chunk.len())];
            if self.oversized.is_none() && self.line.len() + part.len() > self.limits.message_bytes {
                self.oversized = Some(Skim::of(&std::mem::take(&mut self.line)));
            }
            if self.line.len() > LARGE && self.line.capacity() < RETURNED {
                let _ = self.line.try_reserve_exact(RETURNED);
            }
            match &mut self.oversized {
                Some(skim) => skim.feed(part),
                None => self.line.extend_from_slice(part),
            }
            let used = part.len() + usize::from(line_end.is_some());
            self.input.consume(used);
            if !at_end && line_end.is_none() {
                continue;
            }
            if let Some(skim) = self.oversized.take() {
                return Some(Frame::One(Err(skim.oversized(&self.limits))));
            }
            let mut line = std::mem::take(&mut self.line);
            line.truncate(line.trim_ascii_end().len());
            if !line.is_empty() {
                return Some(Frame::parse(line, &self.limits));
            }
            if at_end {
                return None;
            }
        }
    }
}

/// Writes until the outbox is closed and empty.
pub async fn write_lines(drain: &mut Drain, output: impl AsyncWrite + Unpin) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(message) = drain.next().await {
        output.write_all(message.text().as_bytes()).await?;
        output.write_all(b"\n").await?;
        if drain.is_empty() {
            output.flush().await?;
        }
    }
    output.flush().await
}
