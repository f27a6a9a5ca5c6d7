//! Named people, and which of them may see and decide a question.

mod accounts;
mod audience;
mod people;
mod person;
mod sessions;
#[cfg(test)]
pub(super) mod tests;
pub(super) mod votes;

pub use self::accounts::Credentials;
pub(super) use self::audience::Addressees;
pub use self::audience::Approvers;
pub(crate) use self::audience::Reader;
pub use self::people::Revoked;
pub use self::person::{Account, Person};
pub use self::votes::Vote;
