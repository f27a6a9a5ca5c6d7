//! Why a request got no response from its server.

use std::fmt;

use http::StatusCode;

use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message, Unreadable};

pub(crate) const MAY_HAVE_RUN: &str = "the request may have run, and was not sent again";

/// Why a transport answers a request in the server's place. It quotes no URL and no header.
#[derive(Debug)]
pub enum Failure {
    /// No connection could be made, so nothing ran.
    Unreachable {
        /// The server's host and port.
        server: String,
        /// What the system said.
        cause: String,
    },
    /// The server wants a token, and none could be had.
    SignIn(String),
    /// The server refused with this status, and gave no JSON-RPC error.
    Status(StatusCode),
    /// The reply ended, in this way, before its response.
    Cut(String),
    /// The server opened an HTTP+SSE stream in place of a response, as some do for any method.
    HttpSse,
    /// The response came, and is not a message.
    Unreadable(Box<Unreadable>),
    /// Anything else, in words.
    Other(String),
}

impl Failure {
    /// The error that stands in for the response to `id`.
    pub fn to_error(&self, id: &Id) -> Message {
        match self {
            // Its text names mayi already.
            Self::Unreadable(_) => Message::error(Some(id), INTERNAL_ERROR, self),
            _ => Message::error(Some(id), INTERNAL_ERROR, format!("mayi: {self}")),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable { server, cause } => write!(f, "cannot connect to {server}: {cause}"),
            Self::SignIn(why) | Self::Other(why) => f.write_str(why),
            // The body is left out: an error page may echo the URL or a header.
            Self::Status(status) => {
                let hint = match status.as_u16() {
                    300..=399 => {
                        "; only a 307 or 308 within the same origin is followed, so give the final URL"
                    }
                    401 | 403 => "; it wants other credentials",
                    404 | 405 => "; check the URL",
                    500.. => &format!("; {MAY_HAVE_RUN}"),
                    _ => "",
                };
                write!(f, "the server answered HTTP {status}{hint}")
            }
            Self::HttpSse => f.write_str("the server opened an HTTP+SSE stream in place of a response"),
            Self::Cut(how) => write!(f, "{how}; {MAY_HAVE_RUN}"),
            Self::Unreadable(bad) => write!(f, "mayi could not read the server's message: {}", bad.reason),
        }
    }
}
