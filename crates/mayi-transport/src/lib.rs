//! The transports by which mayi's gateway and its library's host reach an MCP server.
//!
//! This crate is private to mayi. It is published only because the others depend on it, and any release may
//! change any part of it.
//!
//! A client puts messages in an [`Outbox`](wire::Outbox), and gives its [`Drain`](wire::Drain) to a transport.
//! What the server says comes back through the [`Transport`].

#[cfg(feature = "remote")]
pub mod http;
#[cfg(feature = "remote")]
pub mod oauth;
#[cfg(feature = "remote")]
pub mod outbound;
pub mod process;
#[allow(missing_docs, clippy::new_without_default, reason = "these are public only for mayi's own crates")]
pub mod wire;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use self::wire::{Id, Message, Unreadable};

/// What a transport read.
pub struct Incoming {
    /// The message, or what could be made out of it.
    pub message: Result<Message, Unreadable>,
    /// The request on whose own stream it came, where the transport can tell.
    pub origin: Option<Id>,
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
