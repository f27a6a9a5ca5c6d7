//! The parts of mayi that need no I/O: questions, forms, outcomes, exact JSON, and sealed state.
//!
//! Nothing here reads a clock or starts a task. Time is passed in.

mod arguments;
mod consent;
mod digest;
pub mod extras;
pub mod form;
mod grant;
mod host_call;
#[doc(hidden)]
pub mod hosts;
mod html;
#[doc(hidden)]
pub mod http;
pub mod json;
mod limits;
mod link;
pub mod liquid;
mod outcome;
mod question;
pub mod review;
mod risk;
pub mod seal;
mod secret;
pub mod text;

pub use arguments::{Arguments, Mistake};
pub use consent::Consent;
pub use digest::{Digest, random_id};
pub use limits::{Limits, UnknownLimit};
pub use link::{Link, Stage, Warning};
pub use outcome::{Content, Outcome, Silence};
pub use question::{Approval, FormQuestion, Question};
pub use risk::Risk;
