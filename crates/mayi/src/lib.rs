//! Ask a person something from an MCP server, once, for every protocol revision.
//!
//! ```no_run
//! use mayi::{Ask, AskingExt as _};
//! use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};
//!
//! struct Notes;
//!
//! #[tool_router]
//! impl Notes {
//!     #[tool(description = "Delete every note")]
//!     async fn clear(&self, ask: Ask) -> Result<String, mayi::Error> {
//!         let sure = ask.confirm("Delete every note?").await?.is_yes();
//!         Ok(if sure { "Deleted." } else { "Kept." }.into())
//!     }
//! }
//!
//! #[tool_handler]
//! impl ServerHandler for Notes {}
//!
//! # async fn run() -> anyhow::Result<()> {
//! Notes.asking().serve(rmcp::transport::stdio()).await?.waiting().await?;
//! # Ok(()) }
//! ```

pub mod host;
pub mod server;
pub mod testing;

pub use mayi_core::{Limits, Silence};
pub use rmcp;

pub use self::server::{Answer, Ask, AskingExt, Error};

/// Locks a mutex whose data stays sound even if a holder panicked.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// Compiles the manual's examples.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../docs/guides/rust-server.md")]
    struct Servers;
    #[doc = include_str!("../../../docs/reference/server-library.md")]
    struct Reference;
}
