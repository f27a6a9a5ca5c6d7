//! What the hub says about itself.

use serde_json::{Value, json};

use crate::call::Call;
use crate::context::Context;
use crate::wire::protocol::{LATEST_LEGACY, LEGACY, MODERN, SERVER_INFO};

/// The result of `initialize` or `server/discover`.
pub(super) fn result(call: &Call) -> Value {
    let mut said = introduction(call);
    if !call.is_modern {
        return said;
    }
    json!({
        "supportedVersions": [MODERN],
        "capabilities": said["capabilities"].take(),
        "ttlMs": 0,
        "cacheScope": "private",
        "_meta": {SERVER_INFO: said["serverInfo"].take()},
    })
}

/// The revision, capabilities and name that the host behind `call` is served with.
pub(super) fn introduction(call: &Call) -> Value {
    let (context, host) = (&call.host.context, call.profile());
    let legacy = LEGACY.into_iter().find(|known| *known == host.revision).unwrap_or(LATEST_LEGACY);
    json!({
        "protocolVersion": if call.is_modern { MODERN } else { legacy },
        "capabilities": capabilities(context),
        "serverInfo": {"name": context.settings.own_name(), "version": env!("CARGO_PKG_VERSION")},
    })
}

/// The servers start later and may change, so it declares whatever any of them might offer.
pub(super) fn capabilities(context: &Context) -> Value {
    if !context.config.can_change() {
        return json!({"tools": {"listChanged": true}, "resources": {}});
    }
    json!({
        "tools": {"listChanged": true},
        "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true},
        "completions": {},
        "logging": {},
    })
}
