//! Carries a transport's failure through rmcp to the request that it ends.
//!
//! rmcp lets a transport end a request only with a JSON-RPC error, so a key in the error's data tells it
//! from one of the server's. A server that sets the key only changes how its own error is reported.

use http::StatusCode;
use mayi_transport::Failure;
use mayi_transport::wire::Id;
use mayi_transport::wire::protocol::PARSE_ERROR;
use rmcp::ErrorData;
use rmcp::model::ServerJsonRpcMessage;
use serde::{Deserialize, Serialize};
use serde_json::json;

const KEY: &str = "mayi/failure";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(in crate::host) enum Kind {
    /// The server did not let the host in.
    Credentials,
    Other,
}

impl Kind {
    /// `None` for an error of the server's.
    pub(in crate::host) fn of(error: &ErrorData) -> Option<Self> {
        Self::deserialize(error.data.as_ref()?.get(KEY)?).ok()
    }
}

/// The response to the request `id`. `None` if that is no id that rmcp could have made.
pub(super) fn response(id: &Id, failure: &Failure) -> Option<ServerJsonRpcMessage> {
    let id = serde_json::from_str(&id.to_string()).ok()?;
    let kind = match failure {
        Failure::SignIn(_) | Failure::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
            Kind::Credentials
        }
        _ => Kind::Other,
    };
    let error = ErrorData::internal_error(describe(failure), Some(json!({KEY: kind})));
    Some(ServerJsonRpcMessage::error(error, Some(id)))
}

fn describe(failure: &Failure) -> String {
    match failure {
        Failure::Unreachable { cause, .. } => cause.clone(),
        Failure::Status(status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)) => {
            format!("the server replied with HTTP {status}; check its credentials")
        }
        Failure::Status(status) => format!("the server replied with HTTP {status}"),
        Failure::Cut(_) => format!("the connection to the server has ended: {failure}"),
        Failure::Unreadable(reply) if reply.code == PARSE_ERROR => {
            "the server's reply is not an MCP response to the request".into()
        }
        Failure::HttpSse | Failure::Unreadable(_) | Failure::SignIn(_) | Failure::Other(_) => {
            failure.to_string()
        }
    }
}
