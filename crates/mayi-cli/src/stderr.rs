//! A stderr that never makes its writers wait.
//!
//! A pipe that nobody reads would stop mayi at its next message, and its servers at theirs. So they all write to
//! a pipe of mayi's own, which is always read. What the real one does not take in time is dropped.

use std::fs::File;
use std::io::{self, PipeReader, Read as _, Write as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::fs::FileTypeExt as _;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

const MOST_WAITING: usize = 4 << 20;
/// A server's child may keep the pipe open, so the exit does not wait long for its end.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Dropping it puts the real stderr back.
pub(crate) struct Buffered {
    real: OwnedFd,
    written: mpsc::Receiver<()>,
}

impl Buffered {
    /// `None` for a terminal or a file, which programs tell from a pipe and which need no reader.
    pub(crate) fn start() -> io::Result<Option<Self>> {
        let real = io::stderr().as_fd().try_clone_to_owned()?;
        let output = File::from(real.try_clone()?);
        let kind = output.metadata()?.file_type();
        if !kind.is_fifo() && !kind.is_socket() {
            return Ok(None);
        }
        let (reader, writer) = io::pipe()?;
        let ((chunks, queue), (is_written, written)) = (mpsc::channel(), mpsc::channel::<()>());
        let waiting = Arc::new(AtomicUsize::new(0));
        let counted = waiting.clone();
        thread::Builder::new().spawn(move || take(reader, &chunks, &counted))?;
        thread::Builder::new().spawn(move || {
            pass_on(&queue, output, &waiting);
            drop(is_written);
        })?;
        rustix::stdio::dup2_stderr(writer)?;
        Ok(Some(Self { real, written }))
    }
}

impl Drop for Buffered {
    fn drop(&mut self) {
        if rustix::stdio::dup2_stderr(&self.real).is_ok() {
            let _ = self.written.recv_timeout(LAST_WORDS);
        }
    }
}

fn take(mut reader: PipeReader, chunks: &mpsc::Sender<Vec<u8>>, waiting: &AtomicUsize) {
    let (mut buffer, mut dropped) = ([0; 8 << 10], 0);
    loop {
        let length = match reader.read(&mut buffer) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => return,
            Ok(length) => length,
        };
        if waiting.load(Ordering::Relaxed) > MOST_WAITING {
            dropped += length;
            continue;
        }
        let mut chunk = match std::mem::take(&mut dropped) {
            0 => Vec::new(),
            bytes => format!("\nmayi: warning: nobody read stderr, so {bytes} bytes were dropped\n").into(),
        };
        chunk.extend(&buffer[..length]);
        waiting.fetch_add(chunk.len(), Ordering::Relaxed);
        let _ = chunks.send(chunk);
    }
}

fn pass_on(queue: &mpsc::Receiver<Vec<u8>>, mut output: File, waiting: &AtomicUsize) {
    for chunk in queue {
        // There is nowhere to report a failure.
        let _ = output.write_all(&chunk);
        waiting.fetch_sub(chunk.len(), Ordering::Relaxed);
    }
}
