//! A modern host's requests, for a legacy server.

use std::sync::Arc;

use serde_json::json;

use super::rounds;
use crate::call::Call;
use crate::gate::Cleared;
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::Greeting;
use crate::wire::protocol::{
    CLIENT_CAPABILITIES, CLIENT_INFO, INVALID_PARAMS, LOG_LEVEL, LOG_LEVELS, MODERN, RESOURCE_NOT_FOUND,
    SERVER_INFO, VERSION, is_cacheable,
};
use crate::wire::{Edit as _, Message};

/// The result of `server/discover`.
pub(super) fn describe(call: &Call, server: &Greeting) -> Message {
    let mut capabilities = server.capabilities.clone();
    // The modern Tasks extension is another protocol.
    capabilities.as_object_mut().map(|capabilities| capabilities.shift_remove("tasks"));
    let mut result = json!({"supportedVersions": [MODERN], "capabilities": capabilities});
    if let Some(instructions) = &server.instructions {
        result["instructions"] = json!(instructions);
    }
    call.unsupported_revision().unwrap_or_else(|| as_modern(call, server, Message::result(&call.id, result)))
}

pub(super) async fn forward(
    relay: &Arc<Relay>,
    cleared: &Cleared<'_>,
    request: Message,
    server: &Greeting,
) -> Message {
    let call = cleared.call;
    if let Some(refusal) = call.unsupported_revision() {
        return refusal;
    }
    if call.method() == "subscriptions/listen" {
        let watch = |uri, wanted| relay.watch_resource(call.profile(), uri, wanted);
        return as_modern(call, server, call.subscribe(&server.capabilities, watch).await);
    }
    if server.capabilities["logging"].is_object() {
        call.cancelled.run_until_cancelled(lower_log_level(relay, call)).await;
    }
    let request =
        request.edited(|params| params.remove_meta(&[VERSION, CLIENT_INFO, CLIENT_CAPABILITIES, LOG_LEVEL]));
    as_modern(call, server, rounds::run(relay, cleared, request).await)
}

fn as_modern(call: &Call, server: &Greeting, response: Message) -> Message {
    if response.is_error() {
        let is_missing = response.body().read("code") == Some(RESOURCE_NOT_FOUND);
        return if is_missing {
            response.edited(|error| error.set("code", INVALID_PARAMS))
        } else {
            response
        };
    }
    response.edited(|result| {
        result.set("resultType", json!("complete"));
        // Legacy clients stop at an empty cursor, and servers rely on that. A modern client would follow it.
        if result.get("nextCursor") == Some(r#""""#) {
            result.remove("nextCursor");
        }
        // A legacy server has not said that anything may be kept or shared.
        for (key, value) in [("ttlMs", json!(0)), ("cacheScope", json!("private"))] {
            if is_cacheable(call.method()) && result.get(key).is_none() {
                result.set(key, value);
            }
        }
        if server.info.is_object() {
            result.edit("_meta", |meta| meta.set(SERVER_INFO, &server.info));
        }
    })
}

fn severity(level: &str) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| *known == level)
}

pub(super) fn wanted_level(call: &Call) -> Option<String> {
    call.request.body().child("_meta").read::<String>(LOG_LEVEL).filter(|level| severity(level).is_some())
}

/// A legacy server has one level for all calls, so it gets the lowest that any has wanted.
async fn lower_log_level(relay: &Relay, call: &Call) {
    let Some(wanted) = wanted_level(call) else { return };
    if lock(&relay.bridge.log_level).as_deref().is_some_and(|set| severity(set) <= severity(&wanted)) {
        return;
    }
    relay.set_log_level(&call.profile(), wanted).await;
}

/// Returns the notification if the host should get it as it is. A modern host gets only what it asked for.
pub(super) fn on_notice(relay: &Relay, notice: Message) -> Option<Message> {
    if notice.method() != Some("notifications/message") {
        return relay.host.publish(notice);
    }
    let level = notice.body().read("level").and_then(severity)?;
    let wants = |call: &Arc<Call>| wanted_level(call).is_some_and(|wanted| severity(&wanted) <= Some(level));
    relay.upstream.calls().iter().any(wants).then_some(notice)
}
