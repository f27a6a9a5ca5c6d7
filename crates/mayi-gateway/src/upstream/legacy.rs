//! A modern server's response, as a legacy host can read it.

use mayi_core::json::Object;
use serde_json::json;

use crate::wire::protocol::{INVALID_PARAMS, RESOURCE_NOT_FOUND, SERVER_INFO};
use crate::wire::{Edit as _, Message};

pub(crate) fn as_legacy(method: &str, revision: &str, response: Message) -> Message {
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
