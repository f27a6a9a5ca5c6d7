//! JSON-RPC messages as text. Only the envelope is read; the rest stays as the peer wrote it.

mod edit;
mod id;
mod lines;
mod message;
pub(crate) mod mirror;
mod outbox;
pub(crate) mod protocol;
mod skim;
pub(crate) mod sse;

pub(crate) use edit::Edit;
pub(crate) use id::{Id, OwnIds};
pub(crate) use lines::{Lines, write_lines};
pub(crate) use message::{Frame, Message, Unreadable};
pub(crate) use outbox::{Drain, Outbox};
