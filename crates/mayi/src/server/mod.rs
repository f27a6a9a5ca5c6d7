//! For server authors: take an [`Ask`] in a handler, and serve it through [`AskingExt::asking`].
//!
//! On a legacy request a question goes out on the call's own stream, and the handler waits. On a modern
//! one the handler is dropped at its first unanswered question, and runs again from the top when the
//! answer comes. So put effects after the last question, or inside [`Ask::remember`].
//!
//! While a handler waits, mayi reports progress with values far below 1. Progress must rise, so report your
//! own only after the last question.
//!
//! On legacy Streamable HTTP, rmcp sends a question's withdrawal and a link's completion on the session's
//! GET stream, so a client that has not opened that stream may miss them.

mod answer;
mod ask;
mod delegate;
mod error;
mod forms;
mod handler;
mod input;
mod journal;
mod ledger;
mod link;
mod live;
mod memo;
mod question;
mod search;
mod session;
mod settings;
mod state;

pub use self::answer::{Answer, Values};
pub use self::ask::Ask;
pub use self::error::{Error, ErrorKind};
pub use self::handler::{Asking, AskingExt};
pub use self::input::Input;
pub use self::ledger::{Ledger, LedgerError, MemoryLedger};
pub use self::link::Visit;
pub use self::question::Question;
pub use self::search::ToolSearch;
pub use self::settings::Settings;
