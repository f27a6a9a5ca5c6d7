//! The transports by which mayi's gateway and its library's host reach an MCP server.
//!
//! This crate is private to mayi. It is published only because the others depend on it, and any release may
//! change any part of it.
//!
//! A client puts messages in an [`Outbox`](wire::Outbox), and gives its [`Drain`](wire::Drain) to a transport.
//! What the server says comes back through the [`Transport`].

pub mod body;
mod failure;
#[cfg(feature = "remote")]
pub mod http;
#[cfg(feature = "remote")]
pub mod oauth;
#[cfg(feature = "remote")]
pub mod outbound;
pub mod pager;
pub mod process;
#[allow(missing_docs, clippy::new_without_default, reason = "these are public only for mayi's own crates")]
pub mod wire;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

pub use self::failure::Failure;
use self::wire::{Id, Message, Unreadable};

/// What a transport read.
pub struct Incoming {
    /// The message, or what could be made out of it.
    pub message: Result<Message, Unreadable>,
    /// The request on whose own stream it came, where the transport can tell.
    pub origin: Option<Id>,
    /// Set if `message` is the transport's own error for the request `origin`, and not the server's.
    pub failure: Option<Failure>,
}

impl Incoming {
    /// Something that the server sent.
    pub fn new(message: Result<Message, Unreadable>, origin: Option<Id>) -> Self {
        Self { message, origin, failure: None }
    }

    /// The end of the request `id`, which the server did not answer.
    pub fn failed(id: Id, failure: Failure) -> Self {
        Self { message: Ok(failure.to_error(&id)), origin: Some(id), failure: Some(failure) }
    }
}

/// A running transport. It ends by itself after its outbox is closed, and at once on `hurry`.
pub struct Transport {
    /// Closes when the transport has ended.
    pub incoming: mpsc::Receiver<Incoming>,
    /// Yields how the server ended, in words.
    pub ending: JoinHandle<String>,
}

/// Locks a mutex whose data stays sound even if a holder panicked.
#[cfg(feature = "remote")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
