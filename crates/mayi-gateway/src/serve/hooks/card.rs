//! How a call of a host's own tool is shown: a command as a command, and an edit as a diff.

use diffy::{DiffOptions, Line};
use mayi_core::extras::HostCall;
use mayi_core::json::Object;

use super::HookRequest;

/// The shells of Claude Code, Codex and Gemini CLI.
const SHELLS: [&str; 3] = ["Bash", "PowerShell", "run_shell_command"];
/// Claude Code's and Gemini CLI's tools that replace one text with another.
const EDITORS: [&str; 2] = ["Edit", "replace"];
/// Codex's, whose `command` is a diff already.
const PATCHER: &str = "apply_patch";
/// The time that a diff takes grows with the square of its lines. Longer texts are shown one after the other.
const MOST_LINES: usize = 2_000;

pub(super) fn of(request: &HookRequest, tool: &str, arguments: &str) -> HostCall {
    let mut card = HostCall::default();
    card.project.clone_from(&request.project);
    card.folder = Some(request.folder.clone()).filter(|folder| *folder != request.project);
    card.conversation.clone_from(&request.conversation);
    card.has_prompt = request.prompt.is_some();

    let arguments = Object::parse(arguments).unwrap_or_default();
    let text = |name| arguments.read::<String>(name);
    if SHELLS.contains(&tool) && text("command").is_some() {
        card.command = text("command");
        card.shown_apart = vec!["command".into()];
    } else if tool == PATCHER && text("command").is_some() {
        card.diff = text("command");
        card.shown_apart = vec!["command".into()];
    } else if EDITORS.contains(&tool)
        && let (Some(old), Some(new)) = (text("old_string"), text("new_string"))
        && let Some(diff) = diff(old, new)
    {
        card.diff = Some(diff);
        card.shown_apart = vec!["old_string".into(), "new_string".into()];
    }
    card
}

/// Every line of both texts, so that the diff hides nothing of either.
fn diff(mut old: String, mut new: String) -> Option<String> {
    if old == new || old.lines().count() + new.lines().count() > MOST_LINES {
        return None;
    }
    // They are parts of a file, whose last lines need not end. One that only one of them ends is a change.
    if !(old.ends_with('\n') && new.ends_with('\n')) {
        for text in [&mut old, &mut new].into_iter().filter(|text| !text.is_empty()) {
            text.push('\n');
        }
    }
    let patch = DiffOptions::new().set_context_len(MOST_LINES).create_patch(&old, &new);
    let mut diff = String::new();
    for line in patch.hunks().iter().flat_map(|hunk| hunk.lines()) {
        diff.extend(match line {
            Line::Context(text) => [" ", text],
            Line::Delete(text) => ["-", text],
            Line::Insert(text) => ["+", text],
        });
    }
    Some(diff)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_diff_holds_both_texts_whole() {
        for (old, new, expected) in [
            ("a\nb\nc", "a\nB\nc", Some(" a\n-b\n+B\n c\n")),
            ("a\n", "b\n", Some("-a\n+b\n")),
            ("a", "a\n", Some(" a\n+\n")),
            ("", "-- x", Some("+-- x\n")),
            ("same", "same", None),
        ] {
            assert_eq!(super::diff(old.into(), new.into()).as_deref(), expected, "{old:?} to {new:?}");
        }
    }
}
