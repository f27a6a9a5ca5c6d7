//! mayi's gateway: it stands between an MCP host and its servers, and asks a person when it must.
//!
//! The `mayi` binary is the way to use it. Only what that binary needs is public.

mod ask;
mod bridge;
mod config;
mod connection;
mod error;
mod expr;
mod files;
mod flow;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gate;
mod gateway;
mod host;
mod hub;
mod listen;
mod nodes;
mod notify;
mod options;
mod risk;
mod stdio;
mod tools;
mod upstream;
mod wire;

pub use config::expand_variables;
pub use connection::Role;
pub use error::Error;
pub use files::Problem;
pub use gate::{CheckedConfig, Policy, Trial};
use gateway::Gateway;
pub use listen::{Listen, PublicUrl, REQUEST_LOG, on_http};
use mayi_transport::outbound;
pub use options::{Options, Via};
pub use stdio::on_stdio;
pub use tools::Listed;
pub use upstream::{InvalidRemote, OAuthClient, Remote, Server};

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
