//! The ways in which one exchange can go wrong, before it is known whether to try again.

use std::fmt;

use super::reply::Refusal;
use crate::Failure;
use crate::wire::{Id, Message};

pub(super) enum Failed {
    /// The server does not know the session, so it ran nothing.
    Expired(Refusal),
    Refused(Refusal),
    Lost(Failure),
}

impl Failed {
    /// The server's own error as the response to `id`, if it gave one.
    pub(super) fn into_response(self, id: &Id) -> Result<Message, Failure> {
        match self {
            Self::Expired(refusal) | Self::Refused(refusal) => match refusal.error {
                Some(error) => Ok(Message::raw_error(Some(id), error.raw_body())),
                None => Err(Failure::Status(refusal.status)),
            },
            Self::Lost(failure) => Err(failure),
        }
    }
}

impl From<Failure> for Failed {
    fn from(failure: Failure) -> Self {
        Self::Lost(failure)
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Expired(_) => f.write_str("the server has ended the session"),
            Self::Refused(refusal) => Failure::Status(refusal.status).fmt(f),
            Self::Lost(failure) => failure.fmt(f),
        }
    }
}
