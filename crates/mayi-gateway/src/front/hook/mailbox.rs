//! How the mayi processes of one host reach each other: a line of JSON each way, on a socket in the data folder.
//!
//! They are not in the temporary folder, since a sandboxed agent can write there and could pose as a gate.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt as _;
use std::path::PathBuf;

use mayi_core::Digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use crate::context::Context;
use crate::upstream::plain_name;

const LONGEST_LINE: u64 = 64 << 20;

/// The mailboxes of one host's processes.
#[derive(Clone)]
pub(super) struct Mailboxes {
    /// `None` for a store without a data folder, whose mailboxes never exist.
    folder: Option<PathBuf>,
    host_pid: u32,
}

#[derive(Clone)]
pub(super) struct Mailbox(Option<PathBuf>);

/// An open mailbox. It is there until this is dropped.
pub(super) struct Letters<T> {
    path: PathBuf,
    received: mpsc::Receiver<(T, Sender)>,
    _accepting: AbortOnDropHandle<()>,
}

/// Whoever sent a letter, and waits for the reply.
pub(super) struct Sender(BufReader<UnixStream>);

impl Mailboxes {
    pub(super) fn of_host(context: &Context, host_pid: u32) -> Self {
        Self { folder: context.store.home().map(|home| home.path().join("hooks")), host_pid }
    }

    /// That of the `mayi wrap` or `mayi serve` which the host knows by this name.
    pub(super) fn of_server(&self, name: &str) -> Mailbox {
        self.named(&format!("s{}", short(Digest::of(&[&plain_name(name)]))))
    }

    /// That of the worker that attends a call.
    pub(super) fn of_call(&self, agent: Digest, call: Digest) -> Mailbox {
        self.named(&format!("c{}{}", short(agent), short(call)))
    }

    /// That of the one worker which stays to serve the page.
    pub(super) fn of_page(&self) -> Mailbox {
        self.named("page")
    }

    /// Those of all the calls of one agent.
    pub(super) fn of_agent(&self, agent: Digest) -> Vec<Mailbox> {
        let start = format!("{}-c{}", self.host_pid, short(agent));
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let theirs = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(&start));
        theirs.map(|entry| Mailbox(Some(entry.path()))).collect()
    }

    fn named(&self, name: &str) -> Mailbox {
        Mailbox(self.folder.as_ref().map(|folder| folder.join(format!("{}-{name}", self.host_pid))))
    }
}

/// A socket's whole path must fit in about a hundred bytes.
fn short(digest: Digest) -> String {
    digest.to_string().chars().take(12).collect()
}

impl Mailbox {
    /// Fails if another process has it open.
    pub(super) async fn open<T: DeserializeOwned + Send + 'static>(&self) -> io::Result<Letters<T>> {
        let path = self.0.clone().ok_or(ErrorKind::NotFound)?;
        let folder = path.parent().ok_or(ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // A process that was killed leaves its socket behind.
        for entry in fs::read_dir(folder)?.flatten() {
            if UnixStream::connect(entry.path())
                .await
                .is_err_and(|it| it.kind() == ErrorKind::ConnectionRefused)
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        let listener = UnixListener::bind(&path)?;
        let (letters, received) = mpsc::channel(16);
        let accepting = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (letters, mut stream) = (letters.clone(), BufReader::new(stream));
                tokio::spawn(async move {
                    if let Some(letter) = read_line(&mut stream).await {
                        let _ = letters.send((letter, Sender(stream))).await;
                    }
                });
            }
        });
        Ok(Letters { path, received, _accepting: AbortOnDropHandle::new(accepting) })
    }

    pub(super) async fn is_open(&self) -> bool {
        self.connect().await.is_some()
    }

    /// The reply, unless nobody has the mailbox open or they gave none.
    pub(super) async fn send<R: DeserializeOwned>(&self, letter: &impl Serialize) -> Option<R> {
        let mut stream = BufReader::new(self.connect().await?);
        write_line(&mut stream, letter).await.ok()?;
        read_line(&mut stream).await
    }

    async fn connect(&self) -> Option<UnixStream> {
        UnixStream::connect(self.0.as_ref()?).await.ok()
    }
}

impl<T> Letters<T> {
    /// Safe to cancel.
    pub(super) async fn next(&mut self) -> (T, Sender) {
        match self.received.recv().await {
            Some(letter) => letter,
            None => std::future::pending().await,
        }
    }
}

impl<T> Drop for Letters<T> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Sender {
    pub(super) async fn reply(mut self, reply: &impl Serialize) {
        // The sender may have left.
        let _ = write_line(&mut self.0, reply).await;
    }

    /// Completes when the sender no longer waits.
    pub(super) async fn left(&mut self) {
        let _ = self.0.read_u8().await;
    }
}

async fn read_line<T: DeserializeOwned>(stream: &mut BufReader<UnixStream>) -> Option<T> {
    let mut line = String::new();
    stream.take(LONGEST_LINE).read_line(&mut line).await.ok()?;
    serde_json::from_str(&line).ok()
}

async fn write_line(stream: &mut BufReader<UnixStream>, value: &impl Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(value)? + "\n").as_bytes()).await
}
