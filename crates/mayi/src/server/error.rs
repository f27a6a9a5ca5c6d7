use std::fmt::Display;

use rmcp::ErrorData;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolResponse, ErrorCode};

/// Why a handler cannot go on.
///
/// Returned from a tool, it becomes a result with `isError`, or a JSON-RPC error where the protocol
/// prescribes one. In a prompt or resource handler, `?` turns it into rmcp's [`ErrorData`].
///
/// ```
/// let parsed: Result<u8, _> = "x".parse::<u8>().map_err(mayi::Error::new);
/// assert_eq!(parsed.unwrap_err().kind(), mayi::server::ErrorKind::Other);
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", data.message)]
pub struct Error {
    kind: ErrorKind,
    data: Box<ErrorData>,
    /// Whether a tool too reports it as a JSON-RPC error.
    is_protocol: bool,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The client did not declare what the question needs, or its revision cannot show it.
    Unsupported,
    /// The question is not one that MCP allows. This is the server's mistake.
    InvalidQuestion,
    /// The client's answers did not fit the question.
    InvalidAnswer,
    /// The client gave no result for sampling or roots, or a link's step was not finished in time.
    Unanswered,
    /// The request's state was tampered with, expired, foreign or used.
    InvalidState,
    /// The request is over. Only a task that outlives its handler sees this.
    Ended,
    /// Anything else.
    Other,
}

impl Error {
    /// An error of the handler's own.
    pub fn new(message: impl Display) -> Self {
        Self::of(ErrorKind::Other, message)
    }

    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn of(kind: ErrorKind, message: impl Display) -> Self {
        let data = ErrorData::new(ErrorCode::INTERNAL_ERROR, message.to_string(), None);
        Self { kind, data: data.into(), is_protocol: false }
    }

    pub(super) fn ended() -> Self {
        Self::of(ErrorKind::Ended, "The request is over, so it can neither ask nor remember")
    }

    pub(super) fn protocol(kind: ErrorKind, data: ErrorData) -> Self {
        Self { kind, data: data.into(), is_protocol: true }
    }
}

impl From<ErrorData> for Error {
    fn from(data: ErrorData) -> Self {
        Self::protocol(ErrorKind::Other, data)
    }
}

impl From<Error> for ErrorData {
    fn from(error: Error) -> Self {
        *error.data
    }
}

impl IntoCallToolResult for Error {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        if self.is_protocol {
            return Err(self.into());
        }
        Err::<String, _>(self.to_string()).into_call_tool_result()
    }
}
