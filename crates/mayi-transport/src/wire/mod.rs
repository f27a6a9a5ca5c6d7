//! JSON-RPC messages as text. Only the envelope is read; the rest stays as the peer wrote it.

mod edit;
mod id;
mod lines;
mod message;
pub mod mirror;
mod outbox;
pub mod protocol;
mod skim;
pub mod sse;

pub use edit::Edit;
pub use id::{Id, OwnIds};
pub use lines::{Lines, write_lines};
pub use message::{Frame, Message, Unreadable};
pub use outbox::{Drain, Outbox};
