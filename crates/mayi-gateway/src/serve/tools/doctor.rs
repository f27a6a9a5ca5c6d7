//! `elicit_doctor`: what the host says it can do, and what it really does.

use std::sync::Arc;
use std::time::Duration;

use futures_util::TryFutureExt as _;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Arguments, Mistake, Tool, now};
use crate::call::{Call, HostResponse, Profile};
use crate::config::Via;
use crate::serve::greeting;
use crate::wire::protocol::MODERN;

const PATIENCE: Duration = Duration::from_secs(40);
/// No person reads a dialog and dismisses it this fast.
const REFLEX: Duration = Duration::from_secs(2);
const LONGEST_REASON: usize = 300;

pub(super) const TOOL: Tool = Tool {
    name: "elicit_doctor",
    definition,
    work: |call, arguments| Box::pin(examine(call, arguments).map_ok(Into::into)),
};

fn definition() -> Value {
    let (object, flag) = (json!({"type": "object"}), json!({"type": "boolean"}));
    let place = json!({"type": "string", "enum": ["host", "inbox", "nowhere"]});
    json!({
        "title": "Check how this host can ask the user",
        "description": "Report what this host declares about elicitation, sampling and roots, and where mayi \
            sends its questions. Use it when questions do not seem to reach the user.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "probeElicitation": {"type": "boolean", "description": "Also show a test dialog, for up to 40 seconds."},
            },
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "initialize": {"type": "object", "properties": {"request": object, "response": object}},
                "support": {"type": "object", "additionalProperties": flag},
                "deprecations": {"type": "array", "items": object},
                "routing": {"type": "object", "properties": {"forms": place, "links": place}},
                "probes": {"type": "object", "properties": {"elicitationForm": object}},
            },
            "required": ["initialize", "support", "deprecations", "routing"],
        },
        "annotations": now::annotations(),
    })
}

async fn examine(call: &Arc<Call>, arguments: Arguments) -> Result<Value, Mistake> {
    let host = call.profile();
    let deprecations = [
        ("sampling", "Call a model provider directly instead."),
        ("roots", "Pass folders as tool arguments or settings instead."),
        ("logging", "Write to stderr or use OpenTelemetry instead."),
    ]
    .map(|(feature, note)| {
        json!({"feature": feature, "status": "deprecated", "sinceRevision": MODERN, "sep": "SEP-2577", "note": note})
    });
    let mut report = json!({
        "initialize": {
            "request": {"clientInfo": host.info, "capabilities": host.capabilities},
            "response": greeting::introduction(call),
        },
        "support": {
            "elicitation": host.declares("elicitation"),
            "elicitationForm": host.shows_forms(),
            "elicitationUrl": host.shows_links(),
            "sampling": host.declares("sampling"),
            "roots": host.declares("roots"),
        },
        "deprecations": deprecations,
        "routing": routing(call.host.context.settings.via, &host),
    });
    if arguments.flag("probeElicitation")? {
        report["probes"] = json!({"elicitationForm": probe(call).await});
    }
    Ok(report)
}

fn routing(via: Via, host: &Profile) -> Value {
    let place = |is_shown| match via {
        Via::Auto | Via::Host if is_shown => "host",
        Via::Host => "nowhere",
        Via::Auto | Via::Inbox => "inbox",
    };
    let note = match via {
        Via::Auto => {
            "The inbox lists every question, and keeps one open if the host fails or answers by itself."
        }
        Via::Host => "Only the host's dialog can answer.",
        Via::Inbox => "Only the inbox can answer.",
    };
    json!({"via": via.name(), "forms": place(host.shows_forms()), "links": place(host.shows_links()), "note": note})
}

/// Asks the host alone: the inbox would hide what the host does.
async fn probe(call: &Arc<Call>) -> Value {
    if !call.profile().shows_forms() {
        let reason = "the host did not declare form elicitation";
        return json!({
            "attempted": false, "action": null, "latencyMs": null, "data": null,
            "verdict": "unsupported", "reason": reason,
        });
    }
    let params = json!({
        "message": "This is a test from mayi. If you can read it, choose yes.",
        "requestedSchema": {
            "type": "object",
            "properties": {"seen": {"type": "string", "title": "Can you read this?", "enum": ["yes", "no"]}},
            "required": ["seen"],
        },
    })
    .to_string();
    // Nothing of the probe is in the store, so a modern host's retry must find it here.
    call.hold();
    let mut channel = call.channel("probe");
    let reply = tokio::select! {
        biased;
        reply = timeout(PATIENCE, channel.request("elicitation/create", &params, None)) => reply.ok(),
        () = call.unwanted() => None,
    };
    judge(reply)
}

fn judge(reply: Option<HostResponse>) -> Value {
    let took = reply.as_ref().map_or(PATIENCE, |reply| reply.took);
    let read = |body: &String| serde_json::from_str::<Value>(body).unwrap_or_default();
    let body = reply.map(|reply| reply.body.as_ref().map(read).map_err(read));
    let (action, verdict, reason) = match &body {
        None => ("timeout", "advertised_but_unanswered", Some("no reply came within 40 seconds")),
        Some(Err(error)) => ("error", "unsupported", error["message"].as_str().or(Some("the host failed"))),
        Some(Ok(result)) => match result["action"].as_str() {
            Some("accept") => ("accept", "working", None),
            Some(no @ ("decline" | "cancel")) if took < REFLEX => (no, "advertised_but_autocanceled", None),
            Some(no @ ("decline" | "cancel")) => (no, "user_declined", None),
            _ => ("error", "unsupported", Some("the host's reply has no valid action")),
        },
    };
    let result = body.as_ref().and_then(|body| body.as_ref().ok()).filter(|_| action == "accept");
    let mut probe = json!({
        "attempted": true,
        "action": action,
        "latencyMs": took.as_millis(),
        "data": result.map(|result| &result["content"]),
        "verdict": verdict,
    });
    if let Some(reason) = reason {
        let cut = if reason.chars().count() > LONGEST_REASON { "… (cut)" } else { "" };
        probe["reason"] = format!("{reason:.LONGEST_REASON$}{cut}").into();
    }
    probe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn silence_and_a_slow_no_are_told_from_a_reflex() {
        let after = |ms| {
            Some(HostResponse { body: Ok(r#"{"action":"cancel"}"#.into()), took: Duration::from_millis(ms) })
        };
        let verdicts = [after(1_999), after(2_000), None].map(|reply| judge(reply)["verdict"].clone());
        assert_eq!(verdicts, ["advertised_but_autocanceled", "user_declined", "advertised_but_unanswered"]);
    }
}
