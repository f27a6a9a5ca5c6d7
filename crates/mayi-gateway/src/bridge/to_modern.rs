//! A legacy host's requests, for a modern server.

use std::sync::Arc;

use mayi_core::json::Object;
use serde_json::{Value, json};

use super::handshake::Greeting;
use super::{listen, rounds};
use crate::Gateway;
use crate::host::Call;
use crate::lock;
use crate::wire::protocol::{INVALID_PARAMS, LEGACY, LOG_LEVEL, LOG_LEVELS, RESOURCE_NOT_FOUND, SERVER_INFO};
use crate::wire::{Edit as _, Message};

/// The result of `initialize`, in the host's revision if that is known and no later than `newest`.
pub(super) fn welcome(gateway: &Gateway, call: &Call, server: &Greeting, newest: &str) -> Message {
    let host = call.profile();
    let revision = LEGACY.into_iter().find(|known| *known == host.revision && *known <= newest);
    let info = Some(server.info.clone()).filter(Value::is_object);
    let mut result = json!({
        "protocolVersion": revision.unwrap_or(newest),
        "capabilities": server.capabilities,
        "serverInfo": info.unwrap_or_else(|| json!({"name": gateway.server_name(), "version": "unknown"})),
    });
    if let Some(instructions) = &server.instructions {
        result["instructions"] = json!(instructions);
    }
    Message::result(&call.id, result)
}

pub(super) async fn forward(gateway: &Arc<Gateway>, call: &Arc<Call>, request: Message) -> Message {
    let (host, params) = (call.profile(), request.body());
    match call.method() {
        "ping" => {}
        "logging/setLevel" => match params.read::<String>("level").filter(|it| LOG_LEVELS.contains(&&**it)) {
            Some(level) => *lock(&gateway.bridge.log_level) = Some(level),
            None => {
                return call.error(INVALID_PARAMS, format!("level must be one of {}", LOG_LEVELS.join(", ")));
            }
        },
        method @ ("resources/subscribe" | "resources/unsubscribe") => match params.read("uri") {
            Some(uri) => listen::set_resource(gateway, host, uri, method == "resources/subscribe").await,
            None => return call.error(INVALID_PARAMS, "params.uri must be a string"),
        },
        _ => {
            let request = request.edited(|params| {
                gateway.introduce(&host, params);
                if let Some(level) = &*lock(&gateway.bridge.log_level) {
                    params.edit("_meta", |meta| meta.set(LOG_LEVEL, json!(level)));
                }
            });
            return as_legacy(call.method(), &host.revision, rounds::run(gateway, call, request).await);
        }
    }
    call.result(json!({}))
}

pub(super) fn as_legacy(method: &str, revision: &str, response: Message) -> Message {
    if response.is_error() {
        let error = response.body();
        let is_missing = method == "resources/read"
            && error.read("code") == Some(INVALID_PARAMS)
            && (error.child("data").get("uri").is_some()
                || error.read::<String>("message").is_some_and(|text| {
                    ["not found", "unknown resource"].iter().any(|words| text.to_lowercase().contains(words))
                }));
        return if is_missing {
            response.edited(|error| error.set("code", RESOURCE_NOT_FOUND))
        } else {
            response
        };
    }
    response.edited(|result| {
        ["resultType", "ttlMs", "cacheScope"].into_iter().for_each(|key| result.remove(key));
        result.remove_meta(&[SERVER_INFO]);
        match method {
            // Legacy revisions allow only an object here, and hosts refuse the whole list otherwise.
            "tools/list" => result.edit_each("tools", |tool| {
                if tool.child("outputSchema").read("type") != Some("object") {
                    tool.remove("outputSchema");
                }
            }),
            "tools/call" => {
                if let Some(value) = result.get("structuredContent").filter(|value| !value.starts_with('{')) {
                    result.set("structuredContent", format!(r#"{{"result":{value}}}"#));
                }
                if revision < RESOURCE_LINKS {
                    result.edit_each("content", |block| downgrade(block, revision));
                }
            }
            "prompts/get" if revision < RESOURCE_LINKS => result
                .edit_each("messages", |message| message.edit("content", |block| downgrade(block, revision))),
            _ => {}
        }
    })
}

/// The revisions that brought these kinds of content.
const AUDIO: &str = "2025-03-26";
const RESOURCE_LINKS: &str = "2025-06-18";

/// Turns a block that the host's revision lacks into text.
fn downgrade(block: &mut Object<'_>, revision: &str) {
    let text = match block.read("type") {
        Some("resource_link") => format!("Resource: {}", block.read::<String>("uri").unwrap_or_default()),
        Some("audio") if revision < AUDIO => {
            "[Audio was left out: this host's MCP revision has none.]".into()
        }
        _ => return,
    };
    *block = Object::default();
    block.set("type", json!("text"));
    block.set("text", json!(text));
}
