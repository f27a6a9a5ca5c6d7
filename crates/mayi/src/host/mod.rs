//! For host builders: register [`Handlers`], and they serve every server's questions on every revision.
//!
//! ```no_run
//! use mayi::host::{Handlers, Host, Outcome, Server};
//!
//! # async fn run() -> anyhow::Result<()> {
//! let handlers = Handlers::new().form(async |request| {
//!     println!("{} asks: {}", request.server, request.question.message);
//!     Ok(Outcome::Declined(None))
//! });
//! let host = Host::new(()).with_handlers(handlers);
//! host.add("notes", Server::command("notes-server", ["--stdio"]));
//! let notes = host.connect("notes").await?;
//! let result = notes.call_tool("clear", serde_json::Map::new()).await?;
//! # Ok(()) }
//! ```

mod answerer;
#[cfg(feature = "inbox")]
pub mod browser;
mod card;
mod connection;
mod error;
mod handlers;
mod registry;
mod rounds;
mod server;
mod service;
mod transport;

pub use mayi_core::{Consent, Content, FormQuestion, Link, Outcome, Stage, form};

pub use self::card::{Button, Card, Cards, UnknownRequest};
pub use self::connection::Connection;
pub use self::error::Error;
pub use self::handlers::{HandlerError, Handlers, Modes, Request};
pub use self::registry::{Host, Saved};
pub use self::server::{Era, Server};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/guides/rust-host.md")]
#[doc = include_str!("../../../../docs/reference/host-library.md")]
struct Manual;
