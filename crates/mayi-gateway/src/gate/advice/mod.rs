//! Help with writing rules: warnings, a replay of the record, and suggestions from it. Nothing is started or sent.

mod history;
mod replay;
mod suggest;
mod warnings;

pub use self::history::History;
pub(crate) use self::replay::replay;
pub(crate) use self::suggest::suggest;
pub(crate) use self::warnings::warnings;
