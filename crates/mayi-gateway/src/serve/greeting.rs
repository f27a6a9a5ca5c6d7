//! What the hub says about itself.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::call::Call;
use crate::config::Named;
use crate::context::Context;
use crate::upstream::Greeting;
use crate::wire::protocol::{LATEST_LEGACY, LEGACY, MODERN, SERVER_INFO};

/// The result of `initialize` or `server/discover`, with what these servers have said.
pub(super) fn result(call: &Call, servers: &[(&Named, Arc<Greeting>)]) -> Value {
    let mut said = introduction(call);
    for (_, server) in servers {
        add_capabilities(call, &mut said["capabilities"], &server.capabilities);
    }
    if call.is_modern {
        said = json!({
            "supportedVersions": [MODERN],
            "capabilities": said["capabilities"].take(),
            "ttlMs": 0,
            "cacheScope": "private",
            "_meta": {SERVER_INFO: said["serverInfo"].take()},
        });
    }
    let instructions: Vec<_> =
        servers.iter().filter_map(|(named, server)| instructions(named, server)).collect();
    if !instructions.is_empty() {
        said["instructions"] = instructions.join("\n\n").into();
    }
    said
}

/// They name the server's tools without the prefix.
fn instructions(Named { name, prefix, .. }: &Named, server: &Greeting) -> Option<String> {
    let text = server.instructions.as_deref().map(str::trim).filter(|text| !text.is_empty())?;
    let names = if prefix.is_empty() {
        String::new()
    } else {
        format!(", whose tools and prompts start with `{prefix}` here")
    };
    Some(format!("# From the server {name}{names}\n\n{text}"))
}

/// Adds what the hub passes on and does not serve itself. Where servers differ, the first one counts.
fn add_capabilities(call: &Call, own: &mut Value, theirs: &Value) {
    for (key, value) in theirs.as_object().into_iter().flatten() {
        // The modern Tasks extension is another protocol than the legacy capability.
        let is_served = ["tools", "prompts", "resources", "completions", "logging"].contains(&key.as_str());
        if !(is_served || (key == "tasks" && call.is_modern)) {
            merge(&mut own[key], value);
        }
    }
}

fn merge(own: &mut Value, theirs: &Value) {
    match (own, theirs) {
        (Value::Object(own), Value::Object(theirs)) => {
            theirs.iter().for_each(|(key, value)| merge(own.entry(key).or_insert(Value::Null), value));
        }
        (own @ Value::Null, _) => *own = theirs.clone(),
        _ => {}
    }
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
