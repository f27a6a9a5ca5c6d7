//! mayi's gateway: it stands between an MCP host and a server, and asks a person when it must.
//!
//! The `mayi` binary is the way to use it. Only what that binary needs is public.

mod ask;
mod bridge;
mod expr;
mod files;
mod gate;
mod host;
mod options;
mod upstream;
mod wire;
mod wrap;

pub use files::Problem;
pub use gate::Policy;
pub use options::{Options, Via};
pub use upstream::{InvalidRemote, OAuthClient, Remote, Server};
pub use wrap::{Error, wrap};

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
