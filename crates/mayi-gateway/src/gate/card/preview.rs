//! The one call that mayi makes unasked, to show what another would do.

use std::collections::BTreeMap;
use std::time::Duration;

use mayi_core::extras::Preview;
use mayi_core::json::{Exact, Object};
use mayi_inbox::check_arguments;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Via;
use crate::config::{Config, Seconds, check_reads};
use crate::expr::JsonTemplate;
use crate::files::{Node, Problem};
use crate::gate::approval::Case;
use crate::gate::catalog::Tool;
use crate::gate::decide::{Decision, Facts};
use crate::gate::{Action, decide};
use crate::wire::Message;

/// With the default `--wait`, a call still returns within a host's 60 s.
const PATIENCE: Duration = Duration::from_secs(5);

/// A call to the same server whose result the card shows. It is read-only, or a dry run.
#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(rename = "Preview")]
pub(in crate::gate) struct PreviewCall {
    /// The tool to call. By default, the one that is asked about.
    tool: Option<String>,
    /// Its arguments, as templates. By default, the call's own.
    arguments: Option<BTreeMap<String, JsonTemplate>>,
    /// The fixed arguments that make it a dry run. They replace any others of the same name.
    #[serde(default)]
    dry_run: BTreeMap<String, Value>,
    /// How long it may take. The default is 5.
    timeout: Option<Seconds>,
}

/// Adds the rule's preview to a call that is about to be asked for the first time.
pub(in crate::gate) async fn attach(case: &mut Case<'_>, facts: &Facts<'_>, decision: &Decision<'_>) {
    let rule = decision.rule().filter(|_| decision.doubt.is_none() && case.via(decision) != Via::Host);
    let Some(preview) = rule.and_then(|rule| rule.preview.as_ref()) else { return };
    let (tool, limit) =
        (preview.tool.as_deref().unwrap_or(facts.tool), preview.timeout.map_or(PATIENCE, |it| it.0));
    let result = match case.gateway.options.store.is_asked(&case.fingerprint(decision)).await {
        // Seen only if that question ends, and this call then needs its own.
        Ok(true) => Err("an identical call was waiting when this one came".into()),
        Ok(false) => tokio::select! {
            biased;
            () = case.gateway.unwanted(case.call) => Err("the call was cancelled".into()),
            result = preview.run(tool, case, facts) => result,
            () = tokio::time::sleep(limit) => Err(format!("it took longer than {limit:?}")),
        },
        Err(error) => Err(error.to_string()),
    };
    case.approval.extras.preview = Some(Preview::new(tool, result));
}

impl PreviewCall {
    pub(in crate::gate) fn validate(&self, config: &Config, node: &Node) -> Result<(), Problem> {
        if self.tool.is_none() && self.dry_run.is_empty() {
            let advice =
                "name a read-only `tool`, or the argument for a dry run: `dry_run = { dryRun = true }`";
            return Err(node.problem(format!("this preview would run the call itself: {advice}")));
        }
        for (name, value) in &self.dry_run {
            let is_fixed = !value.as_str().is_some_and(|text| text.contains("{{") || text.contains("{%"));
            if !is_fixed || value.is_null() || value.is_array() || value.is_object() {
                return Err(
                    node.problem(format!("`{name}` of `dry_run` must be a fixed flag, number or text"))
                );
            }
            if *value == false && folded(name).contains("dry") {
                return Err(node.problem(format!("`{name} = false` turns the dry run off")));
            }
        }
        let reads = self.arguments.iter().flatten().flat_map(|(_, template)| template.reads());
        check_reads(reads, config, node.at("arguments"))
    }

    async fn run(&self, name: &str, case: &Case<'_>, facts: &Facts<'_>) -> Result<String, String> {
        let (gateway, call) = (case.gateway, case.call);
        let tool =
            gateway.catalog.find(gateway, call, name).await.ok_or("the server does not list that tool")?;
        let arguments = self.arguments(facts)?;
        self.check_harmless(&tool, &arguments)?;
        let arguments = arguments.to_string();
        let own = Facts::new(facts.config, facts.server, [name, facts.caller, &arguments]);
        let decision = decide(gateway, call, &own).await;
        if decision.action == Action::Deny {
            return Err(decision.denial(&own));
        }
        let mut params = Object::default();
        params.set("name", json!(name));
        params.set("arguments", &arguments);
        text_of(
            &gateway.query(&call.profile(), "tools/call", params).await,
            gateway.options.limits.text_bytes,
        )
    }

    fn arguments(&self, facts: &Facts<'_>) -> Result<Exact, String> {
        let own = if self.arguments.is_some() { "{}".into() } else { facts.arguments()?.to_string() };
        let mut arguments = Object::parse(&own).map_err(|_| "the call's arguments are not an object")?;
        for (name, template) in self.arguments.iter().flatten() {
            let value = template.evaluate(facts.scope()?).map_err(|why| format!("in `{name}`, {why}"))?;
            arguments.set(name, value);
        }
        // A lenient server may read `dry_run` as `dryRun`.
        let is_switch = |name: &&str| self.dry_run.keys().any(|switch| folded(switch) == folded(name));
        let rivals: Vec<_> =
            arguments.members().map(|(name, _)| name).filter(is_switch).map(String::from).collect();
        rivals.iter().for_each(|name| arguments.remove(name));
        self.dry_run.iter().for_each(|(name, value)| arguments.set(name, value));
        Exact::parse(&arguments.to_string()).map_err(|error| format!("in its arguments, {error}"))
    }

    /// A server ignores an argument that it does not know, and then runs in earnest.
    fn check_harmless(&self, tool: &Tool, arguments: &Exact) -> Result<(), String> {
        if tool.hints.read_only {
            return Ok(());
        }
        if self.dry_run.is_empty() {
            return Err("the tool is not read-only, and the rule gives no `dry_run`".into());
        }
        let schema = tool.input_schema().ok_or("the tool has no clear input schema")?;
        if let Some(name) = self.dry_run.keys().find(|name| schema["properties"].get(name).is_none()) {
            return Err(format!("the tool has no argument `{name}`, so this would not be a dry run"));
        }
        check_arguments(&schema, arguments).map_err(|faults| {
            let faults: Vec<_> = faults.iter().map(|(name, what)| format!("{name} ({what})")).collect();
            format!("its arguments do not fit the tool's schema: {}", faults.join(", ").trim_start())
        })
    }
}

fn folded(name: &str) -> String {
    name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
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
