//! JSON that is read without being changed: key order and the spelling of numbers are kept.

mod exact;
mod object;
mod size;
mod unpaired;

pub use exact::{Exact, Leaf};
pub use object::Object;
pub use size::check_size;

/// JSON that two programs could read differently, or not at all.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not JSON, or not of the expected type.
    #[error(transparent)]
    Syntax(#[from] serde_json::Error),
    /// An object has the same key twice.
    #[error("the key {0:?} appears twice")]
    Duplicate(String),
    /// Two keys are one to a reader that ignores case.
    #[error("the keys {0:?} and {1:?} differ only in case")]
    Case(String, String),
    /// It is nested too deep to read.
    #[error("it is nested more than {0} deep")]
    TooDeep(usize),
    /// It has too many values to take apart.
    #[error("there are more than {0} values")]
    TooMany(usize),
    /// Long keys stand over so many values that naming each one would take too much.
    #[error("the paths of the values come to more than {0} bytes")]
    LongPaths(usize),
}
