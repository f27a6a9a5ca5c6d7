//! The one path by which the gateway asks a person: the host's dialog, the inbox, or both.

mod confirmation;
mod consult;
mod dialog;
mod prompt;
mod purpose;
mod screen;
mod show;

pub(crate) use self::prompt::{Answered, Prompt, Terms};
pub(crate) use self::purpose::Purpose;
