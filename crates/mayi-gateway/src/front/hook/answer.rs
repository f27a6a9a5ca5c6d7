//! A verdict, as each host's hook must print it. To print nothing is to take no position.

use std::fmt::Display;

use mayi_core::json::Object;
use serde_json::{Value, json};

use super::ask_user;
use super::event::{Event, HookHost, Kind, ToolUse};
use crate::serve::hooks::{APPROVE_PLAN, Verdict};

impl Event {
    /// The output that refuses what the host asks about, because of a failure of mayi's.
    pub fn refusal(&self, why: impl Display) -> String {
        self.output(&Verdict::failure(why))
    }

    pub(super) fn output(&self, verdict: &Verdict) -> String {
        let output = match (&self.kind, self.host) {
            (Kind::Before(_), HookHost::GeminiCli) => {
                denial(verdict).map(|reason| json!({"decision": "deny", "reason": reason}).to_string())
            }
            (Kind::Before(call), host) => before(call, host, verdict).map(|it| about("PreToolUse", it)),
            (Kind::Prompt(call), _) => prompt(call, verdict).map(|it| about("PermissionRequest", it)),
            (Kind::Elicitation { .. }, _) => elicitation(verdict).map(|it| about("Elicitation", it)),
            _ => None,
        };
        output.unwrap_or_default()
    }
}

fn about(event: &str, mut output: Object<'_>) -> String {
    output.set("hookEventName", json!(event));
    format!(r#"{{"hookSpecificOutput":{output}}}"#)
}

/// Why the call must not run, unless it may.
fn denial(verdict: &Verdict) -> Option<&str> {
    match verdict {
        Verdict::NoPosition | Verdict::Allowed | Verdict::Answered { .. } => None,
        Verdict::Pending { message, .. }
        | Verdict::Blocked { message }
        | Verdict::Declined { message }
        | Verdict::Cancelled { message }
        | Verdict::Unanswered { message } => Some(message),
        Verdict::Gated { .. } | Verdict::Prompt { .. } => {
            Some("This call did not run: nobody has approved it.")
        }
    }
}

/// Claude Code takes a yes to these two tools only together with their input.
fn answered_input(call: &ToolUse, verdict: &Verdict) -> Option<String> {
    match verdict {
        Verdict::Answered { content } => Some(ask_user::with_answers(call.input.get(), content)),
        Verdict::Allowed if call.tool == APPROVE_PLAN => Some(call.input.get().into()),
        _ => None,
    }
}

fn before(call: &ToolUse, host: HookHost, verdict: &Verdict) -> Option<Object<'static>> {
    let (decision, reason) = match (verdict, denial(verdict)) {
        (Verdict::Prompt { reason }, _) if host == HookHost::ClaudeCode => ("ask", reason.as_str()),
        (_, Some(reason)) => ("deny", reason),
        // Codex takes `allow` here for a failure. Its prompt is skipped by the next hook.
        _ if *verdict == Verdict::NoPosition || host == HookHost::Codex => return None,
        _ => ("allow", "mayi needs no prompt of the host's for this call."),
    };
    let mut output = Object::default();
    output.set("permissionDecision", json!(decision));
    output.set("permissionDecisionReason", json!(reason));
    if let Some(input) = answered_input(call, verdict) {
        output.set("updatedInput", input);
    }
    Some(output)
}

fn prompt(call: &ToolUse, verdict: &Verdict) -> Option<Object<'static>> {
    if *verdict == Verdict::NoPosition {
        return None;
    }
    let mut decision = Object::default();
    decision.set("behavior", json!(if denial(verdict).is_some() { "deny" } else { "allow" }));
    if let Some(message) = denial(verdict) {
        decision.set("message", json!(message));
    }
    if let Some(input) = answered_input(call, verdict) {
        decision.set("updatedInput", input);
    }
    let mut output = Object::default();
    output.set("decision", decision);
    Some(output)
}

/// MCP has no word for "nobody answered", and `cancel` claims the least.
fn elicitation(verdict: &Verdict) -> Option<Object<'static>> {
    let mut output = Object::default();
    match verdict {
        Verdict::NoPosition => return None,
        Verdict::Answered { content } => {
            output.set("action", json!("accept"));
            output.set("content", Value::from(content.clone()));
        }
        Verdict::Declined { .. } => output.set("action", json!("decline")),
        _ => output.set("action", json!("cancel")),
    }
    Some(output)
}
