//! Carries a question through rmcp's parser untouched: wrapped in a key that none of its types has.
//! Its own form types drop `pattern` and the like, and an answer must be checked against those.

use rmcp::ErrorData;
use rmcp::model::{ServerJsonRpcMessage, ServerRequest, ServerResult};
use serde_json::{Value, json};

use crate::host::service::ELICIT;

const WRAPPER: &str = "mayi/untyped";

/// The message with its questions wrapped, if it has any.
fn wrap(text: &[u8]) -> Option<String> {
    let mut message: Value = serde_json::from_slice(text).ok()?;
    let place = if message["method"] == ELICIT {
        "params"
    } else if message["result"]["resultType"] == "input_required" {
        "result"
    } else {
        return None;
    };
    message[place] = json!({WRAPPER: message[place].take()});
    Some(message.to_string())
}

pub(super) fn unwrap(mut message: ServerJsonRpcMessage) -> ServerJsonRpcMessage {
    let wrapped = match &mut message {
        ServerJsonRpcMessage::Request(request) => match &mut request.request {
            ServerRequest::CustomRequest(request) => request.params.as_mut(),
            _ => None,
        },
        ServerJsonRpcMessage::Response(response) => match &mut response.result {
            ServerResult::CustomResult(result) => Some(&mut result.0),
            _ => None,
        },
        _ => None,
    };
    if let Some(wrapped) = wrapped
        && let Some(inner) = wrapped.get_mut(WRAPPER)
    {
        *wrapped = inner.take();
    }
    message
}

/// Reads a message and wraps its questions. A broken response becomes an error, so that its call ends.
pub(super) fn parse(text: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
    let wrapped = wrap(text);
    serde_json::from_slice(wrapped.as_ref().map_or(text, String::as_bytes)).or_else(|error| {
        let message: Value = serde_json::from_slice(text)?;
        let is_response = message.get("result").or(message.get("error")).is_some();
        match serde_json::from_value(message["id"].clone()) {
            Ok(id) if is_response => {
                let error = ErrorData::parse_error("the server's response is not valid JSON-RPC", None);
                Ok(ServerJsonRpcMessage::error(error, Some(id)))
            }
            _ => Err(error),
        }
    })
}
