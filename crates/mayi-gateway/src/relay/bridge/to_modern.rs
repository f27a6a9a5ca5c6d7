//! A legacy host's requests, for a modern server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{listen, rounds};
use crate::call::Call;
use crate::gate::Cleared;
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::{Greeting, as_legacy};
use crate::wire::Message;
use crate::wire::protocol::{INVALID_PARAMS, LEGACY, LOG_LEVEL, LOG_LEVELS};

/// The result of `initialize`, in the host's revision if that is known and no later than `newest`.
pub(super) fn welcome(relay: &Relay, call: &Call, server: &Greeting, newest: &str) -> Message {
    let host = call.profile();
    let revision = LEGACY.into_iter().find(|known| *known == host.revision && *known <= newest);
    let info = Some(server.info.clone()).filter(Value::is_object);
    let mut result = json!({
        "protocolVersion": revision.unwrap_or(newest),
        "capabilities": server.capabilities,
        "serverInfo": info.unwrap_or_else(|| json!({"name": relay.upstream.server_name(), "version": "unknown"})),
    });
    if let Some(instructions) = &server.instructions {
        result["instructions"] = json!(instructions);
    }
    Message::result(&call.id, result)
}

pub(super) async fn forward(relay: &Arc<Relay>, cleared: &Cleared<'_>, request: Message) -> Message {
    let call = cleared.call;
    let (host, params) = (call.profile(), request.body());
    match call.method() {
        "ping" => {}
        "logging/setLevel" => match params.read::<String>("level").filter(|it| LOG_LEVELS.contains(&&**it)) {
            Some(level) => *lock(&relay.bridge.log_level) = Some(level),
            None => {
                return call.error(INVALID_PARAMS, format!("level must be one of {}", LOG_LEVELS.join(", ")));
            }
        },
        method @ ("resources/subscribe" | "resources/unsubscribe") => match params.read("uri") {
            Some(uri) => listen::set_resource(relay, host, uri, method == "resources/subscribe").await,
            None => return call.error(INVALID_PARAMS, "params.uri must be a string"),
        },
        _ => {
            let request = request.edited(|params| {
                relay.upstream.introduce(&host, params);
                if let Some(level) = &*lock(&relay.bridge.log_level) {
                    params.edit("_meta", |meta| meta.set(LOG_LEVEL, json!(level)));
                }
            });
            return as_legacy(call.method(), &host.revision, rounds::run(relay, cleared, request).await);
        }
    }
    call.result(json!({}))
}
