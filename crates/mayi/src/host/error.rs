use rmcp::service::ClientInitializeError;
use rmcp::{ErrorData, ServiceError};

use super::transport::failure::Kind;

/// Why a connection or a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No server was added under this name.
    #[error("there is no server named {0:?}")]
    UnknownServer(String),
    /// The server could not be started, reached or greeted.
    #[error("cannot connect to {server}: {cause}")]
    #[non_exhaustive]
    Connect {
        /// The server's name.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// The server answered with an error.
    #[error("the server replied with error {}: {}", .0.code.0, .0.message)]
    Server(ErrorData),
    /// The server asked for something that cannot be served: a mode that was not advertised, or a broken form.
    #[error("the server's request was refused with error {}: {}", .0.code.0, .0.message)]
    Refused(ErrorData),
    /// The server needs a link to be followed, and the person declined or nobody consented.
    #[error("the server needs a link to be opened first, and that was not agreed to")]
    LinkNotOpened,
    /// The server kept asking.
    #[error("the server asked for input more than {0} times (limit rounds)")]
    TooManyRounds(usize),
    /// The connection failed, or the server's result was not valid.
    #[error("{0}")]
    Protocol(String),
}

impl Error {
    /// A request ended with `error`, which is the server's or the transport's.
    fn replied(error: ErrorData) -> Self {
        match Kind::of(&error) {
            Some(_) => Self::Protocol(error.message.into()),
            None => Self::Server(error),
        }
    }
}

impl From<ServiceError> for Error {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::replied(error),
            ServiceError::TransportClosed => Self::Protocol("the connection to the server has ended".into()),
            ServiceError::TransportSend(error) => Self::Protocol(error.error.to_string()),
            other => Self::Protocol(other.to_string()),
        }
    }
}

/// Why a greeting failed, without the names of rmcp's types.
pub(super) fn greeting_failure(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => greeting_failure(fallback),
        ClientInitializeError::TransportError { error, .. } => error.error.to_string(),
        ClientInitializeError::JsonRpcError(error) => Error::replied(error.clone()).to_string(),
        ClientInitializeError::ConnectionClosed(_) => "the server ended without a greeting".into(),
        other => other.to_string(),
    }
}

/// Whether the server itself answered a greeting with an error.
pub(super) fn is_refusal(error: &ClientInitializeError) -> bool {
    matches!(error, ClientInitializeError::JsonRpcError(error) if Kind::of(error).is_none())
}

/// Whether a greeting failed because the server did not let the host in.
pub(super) fn lacks_credentials(error: &ClientInitializeError) -> bool {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => lacks_credentials(fallback),
        ClientInitializeError::JsonRpcError(error) => Kind::of(error) == Some(Kind::Credentials),
        _ => false,
    }
}
