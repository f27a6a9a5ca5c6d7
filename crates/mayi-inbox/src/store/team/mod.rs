//! Named people, and which of them may see and decide a question.

mod audience;
mod people;
mod person;
mod sessions;
#[cfg(test)]
pub(super) mod tests;
pub(super) mod votes;

pub(super) use self::audience::Addressees;
pub use self::audience::Approvers;
pub(crate) use self::audience::Reader;
pub use self::person::{Account, Person};
pub use self::votes::Vote;
