//! Adding `mayi hook` to a host's config, and taking it out. All three hosts list their hooks alike.

use anyhow::Context as _;
use serde_json::{Value, json};

use super::entry::MARK;
use super::hosts::Host;
use super::limit::{RAISED_SECONDS, TOLD};
use super::plan::Step;

/// What the step is called where it is shown.
pub(super) const NAME: &str = "hooks";
const STATUS: &str = "mayi checks this, or waits for you in its inbox";
/// Codex and Gemini CLI go on when a hook fails, unless it exits with 2. This shell does that in its place.
const REFUSE_ON_FAILURE: &str = r#"/bin/sh -c '"$0" "$@" --host-pid=$PPID || { echo "mayi hook failed, so this does not run" >&2; exit 2; }'"#;

/// The events on which something depends, and those that only report.
fn events(host: Host) -> (&'static [&'static str], &'static [&'static str]) {
    match host {
        Host::ClaudeCode => (
            &["PreToolUse", "PermissionRequest", "Elicitation"],
            &["PostToolUse", "PostToolUseFailure", "Stop", "SubagentStop"],
        ),
        Host::Codex => (&["PreToolUse", "PermissionRequest"], &[]),
        Host::GeminiCli => (&["BeforeTool"], &[]),
        Host::ClaudeDesktop | Host::Cursor | Host::Vscode => (&[], &[]),
    }
}

/// Adds what is missing. Of a hook that is there already, only the binary's path is renewed.
pub(super) fn add(host: Host, binary: &str, config: &mut Value) -> anyhow::Result<Option<Step>> {
    let (deciding, reporting) = events(host);
    let hooks = config.as_object_mut().map(|config| config.entry(NAME).or_insert_with(|| json!({})));
    let hooks = hooks.and_then(Value::as_object_mut).context("`hooks` is not a table")?;
    let (words, start) = (words(host), start(host, binary));
    let mut changed = Vec::new();
    for event in deciding.iter().chain(reporting) {
        let groups = hooks.entry(*event).or_insert_with(|| json!([])).as_array_mut();
        let groups = groups.with_context(|| format!("`hooks.{event}` is not a list"))?;
        let before = groups.clone();
        let found = groups
            .iter_mut()
            .flat_map(handlers)
            .filter_map(|handler| handler.get_mut("command"))
            .find(|command| command.as_str().is_some_and(|text| text.contains(&words)));
        match found {
            Some(command) if is_installed(host, command) => {
                let flags = command.as_str().and_then(|text| text.split_once(&words)).unwrap_or_default().1;
                *command = format!("{start}{words}{flags}").into();
            }
            // The user wrote it, and a second one would ask twice.
            Some(_) => {}
            // At the end, since Codex trusts a hook by its place in the list.
            None => groups.push(json!({"hooks": [handler(host, binary, deciding.contains(event))]})),
        }
        if *groups != before {
            changed.push(*event);
        }
    }
    let command = format!("{binary}{words}");
    Ok((!changed.is_empty()).then_some(Step::Hooks { added: Some(command), events: changed.join(", ") }))
}

/// Takes out what [`add`] put in, with the lists and tables that are then empty.
pub(super) fn remove(host: Host, config: &mut Value) -> Option<Step> {
    let hooks = config.get_mut(NAME)?.as_object_mut()?;
    let mut changed = Vec::new();
    hooks.retain(|event, groups| {
        let Some(groups) = groups.as_array_mut() else { return true };
        let before = groups.clone();
        groups.retain_mut(|group| {
            let Some(handlers) = group.get_mut(NAME).and_then(Value::as_array_mut) else { return true };
            let count = handlers.len();
            handlers.retain(|handler| !is_installed(host, &handler["command"]));
            handlers.len() == count || !handlers.is_empty()
        });
        if *groups == before {
            return true;
        }
        changed.push(event.clone());
        !groups.is_empty()
    });
    if changed.is_empty() {
        return None;
    }
    if hooks.is_empty() {
        config.as_object_mut()?.shift_remove(NAME);
    }
    Some(Step::Hooks { added: None, events: changed.join(", ") })
}

/// What a person must know before they agree.
pub(super) fn consequences(host: Host) -> String {
    let title = host.title();
    let skipped = format!(
        "{title} will not ask about a call that mayi's rules allow. That includes the tools that a wrapped \
         server marks read-only.\n"
    );
    let killed = format!(
        "If the hook is killed together with its shell, {title} goes on, and rules on its own tools do not hold. \
         Wrapped servers keep their gate.\n"
    );
    let own_tools = format!("{title}'s own tools will meet the rules that have `server = \"@host\"`.\n");
    let particular = match host {
        Host::ClaudeCode => skipped,
        Host::Codex => skipped + "Codex skips these hooks until you trust them in /hooks.\n" + &killed,
        _ => format!("A hook cannot skip {title}'s own prompt.\n") + &killed,
    };
    own_tools + &particular + "--no-hooks leaves the hooks out.\n"
}

fn handlers(group: &mut Value) -> impl Iterator<Item = &mut Value> {
    group.get_mut(NAME).and_then(Value::as_array_mut).into_iter().flatten()
}

fn handler(host: Host, binary: &str, decides: bool) -> Value {
    let command = format!("{}{} {MARK}", start(host, binary), words(host));
    if !decides {
        return json!({"type": "command", "command": command});
    }
    let command = format!("{command} {TOLD}{RAISED_SECONDS}");
    match host {
        Host::ClaudeCode => json!({
            "type": "command",
            "command": command,
            "timeout": RAISED_SECONDS,
            "onFailure": "block",
            "statusMessage": STATUS,
        }),
        Host::GeminiCli => json!({"type": "command", "command": command, "timeout": RAISED_SECONDS * 1_000}),
        _ => {
            json!({"type": "command", "command": command, "timeout": RAISED_SECONDS, "statusMessage": STATUS})
        }
    }
}

/// The command up to the binary. With `exec`, the user's shell does not stand between the host and its hook.
fn start(host: Host, binary: &str) -> String {
    let is_plain = binary.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c));
    let binary = if is_plain { binary.into() } else { format!("'{}'", binary.replace('\'', r"'\''")) };
    if host == Host::ClaudeCode {
        format!("exec {binary}")
    } else {
        format!("exec {REFUSE_ON_FAILURE} {binary}")
    }
}

/// What follows the binary in any hook of mayi's for this host.
fn words(host: Host) -> String {
    format!(" hook {}", host.name())
}

fn is_installed(host: Host, command: &Value) -> bool {
    let flags = command.as_str().and_then(|text| text.split_once(&words(host)));
    flags.is_some_and(|(_, flags)| flags.split_whitespace().any(|flag| flag == MARK))
}
