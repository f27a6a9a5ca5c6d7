//! The one call that mayi makes unasked, to show what another would do.

use std::time::Duration;

use mayi_core::extras::Preview;
use mayi_core::json::{Exact, Object};
use mayi_inbox::check_arguments;
use serde_json::Value;

use crate::config::{Action, PreviewCall, Via, folded};
use crate::gate::approval::Case;
use crate::gate::check::decide;
use crate::gate::cleared::Reason;
use crate::gate::decide::{Decision, Facts};
use crate::upstream::Tool;
use crate::wire::Message;

/// With the default `--wait`, a call still returns within a host's 60 s.
const PATIENCE: Duration = Duration::from_secs(5);

/// Adds the rule's preview to a call that is about to be asked for the first time.
pub(in crate::gate) async fn attach(case: &mut Case<'_>, facts: &Facts<'_>, decision: &Decision<'_>) {
    let rule = decision.rule().filter(|_| decision.doubt.is_none() && case.via(decision) != Via::Host);
    let Some(preview) = rule.and_then(|rule| rule.preview.as_ref()) else { return };
    let (tool, limit) =
        (preview.tool.as_deref().unwrap_or(facts.tool), preview.timeout.map_or(PATIENCE, |it| it.0));
    let result = match case.gate.context.store.is_asked(&case.fingerprint(decision)).await {
        // Seen only if that question ends, and this call then needs its own.
        Ok(true) => Err("an identical call was waiting when this one came".into()),
        Ok(false) => tokio::select! {
            biased;
            () = case.gate.guarded.unwanted(case.call) => Err("the call was cancelled".into()),
            result = run(preview, tool, case, facts) => result,
            () = tokio::time::sleep(limit) => Err(format!("it took longer than {limit:?}")),
        },
        Err(error) => Err(error.to_string()),
    };
    case.approval.extras.preview = Some(Preview::new(tool, result));
}

async fn run(
    preview: &PreviewCall,
    name: &str,
    case: &Case<'_>,
    facts: &Facts<'_>,
) -> Result<String, String> {
    let (gate, call) = (case.gate, case.call);
    let tool = gate.guarded.find_tool(call, name).await.ok_or("the server does not list that tool")?;
    if gate.guarded.is_redefined(name, &tool).await {
        return Err("that tool's definition has changed".into());
    }
    let arguments = arguments_of(preview, facts)?;
    check_harmless(preview, &tool, &arguments)?;
    let arguments = arguments.to_string();
    let own = gate.facts(facts.config, name, &arguments);
    let decision = decide(gate, call, &own).await;
    if decision.action == Action::Deny {
        return Err(decision.denial(&own).to_string());
    }
    let response = gate.call_own_tool(call, name, &arguments, Reason::Preview).await;
    text_of(&response, gate.context.settings.limits.text_bytes)
}

fn arguments_of(preview: &PreviewCall, facts: &Facts<'_>) -> Result<Exact, String> {
    let own = if preview.arguments.is_some() { "{}".into() } else { facts.arguments()?.to_string() };
    let mut arguments = Object::parse(&own).map_err(|_| "the call's arguments are not an object")?;
    for (name, template) in preview.arguments.iter().flatten() {
        let value = template.evaluate(facts.scope()?).map_err(|why| format!("in `{name}`, {why}"))?;
        arguments.set(name, value);
    }
    // A lenient server may read `dry_run` as `dryRun`.
    let is_switch = |name: &&str| preview.dry_run.keys().any(|switch| folded(switch) == folded(name));
    let rivals: Vec<_> =
        arguments.members().map(|(name, _)| name).filter(is_switch).map(String::from).collect();
    rivals.iter().for_each(|name| arguments.remove(name));
    preview.dry_run.iter().for_each(|(name, value)| arguments.set(name, value));
    Exact::parse(&arguments.to_string()).map_err(|error| format!("in its arguments, {error}"))
}

/// A server ignores an argument that it does not know, and then runs in earnest.
fn check_harmless(preview: &PreviewCall, tool: &Tool, arguments: &Exact) -> Result<(), String> {
    if tool.hints.read_only {
        return Ok(());
    }
    if preview.dry_run.is_empty() {
        return Err("the tool is not read-only, and the rule gives no `dry_run`".into());
    }
    let schema = tool.input_schema().ok_or("the tool has no clear input schema")?;
    if let Some(name) = preview.dry_run.keys().find(|name| schema["properties"].get(name).is_none()) {
        return Err(format!("the tool has no argument `{name}`, so this would not be a dry run"));
    }
    check_arguments(&schema, arguments).map_err(|faults| {
        let faults: Vec<_> = faults.iter().map(|(name, what)| format!("{name} ({what})")).collect();
        format!("its arguments do not fit the tool's schema: {}", faults.join(", ").trim_start())
    })
}

/// A result that is too long is refused, not cut: half a diff would pass for the whole.
fn text_of(response: &Message, most: usize) -> Result<String, String> {
    let body = response.body();
    if body.read::<String>("resultType").is_some_and(|kind| kind != "complete") {
        return Err("the tool did not finish in one step".into());
    }
    let part = |part: &Value| match (part["text"].as_str(), part["type"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, kind) => format!("[{} content, which is not shown]", kind.unwrap_or("unknown")),
    };
    let parts: Vec<_> = body.read::<Vec<Value>>("content").iter().flatten().map(part).collect();
    let text = match body.get("structuredContent") {
        _ if response.is_error() => body.read("message").unwrap_or_default(),
        Some(data) if parts.is_empty() => data.into(),
        _ => parts.join("\n"),
    };
    if text.len() > most {
        return Err(format!("its result is longer than {most} bytes (limit text-bytes)"));
    }
    if response.is_error() || body.read("isError") == Some(true) {
        return Err(format!("the server answered with an error: {text}"));
    }
    Ok(text)
}
