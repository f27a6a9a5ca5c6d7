//! A tool whose definition has changed: showing the difference, and taking a person's yes to it.

use mayi_core::Digest;
use mayi_core::extras::Redefinition;
use mayi_inbox::Approved;
use serde_json::Value;

use super::Gate;
use super::guarded::Guarded;
use crate::call::Call;
use crate::upstream::Tool;

/// The time that a diff takes grows with the square of its lines.
const MOST_LINES: usize = 4_000;

impl Gate {
    pub(super) async fn redefinition(&self, name: &str, tool: &Tool) -> Option<Redefinition> {
        let Guarded::Server { upstream, .. } = &self.guarded else { return None };
        let former = upstream.former_definition(name, tool).await?;
        let [old, new] =
            [&former, &tool.definition].map(|text| serde_json::from_str(text).unwrap_or(Value::Null));
        Some(Redefinition {
            digest: Digest::of(&[&tool.definition]).to_string(),
            diff: diff(&format!("{old:#}\n"), &format!("{new:#}\n")),
            is_newly_read_only: tool.hints.read_only && old["annotations"]["readOnlyHint"] != true,
        })
    }

    /// Accepts the definition that the approved card showed. Returns `false` if the tool has one that it did not.
    pub(super) async fn accept_definition(&self, call: &Call, approved: &Approved) -> bool {
        let (Guarded::Server { upstream, .. }, mayi_core::Question::Approval(shown)) =
            (&self.guarded, &approved.entry().question)
        else {
            return true;
        };
        let Some(tool) = upstream.find_tool(call, &shown.tool).await else { return true };
        let Some(change) = self.redefinition(&shown.tool, &tool).await else { return true };
        let was_shown = shown.extras.redefinition.as_ref().is_some_and(|it| it.digest == change.digest);
        if was_shown {
            upstream.accept_definition(&shown.tool, &tool).await;
        }
        was_shown
    }
}

fn diff(old: &str, new: &str) -> String {
    // All of a huge definition is shown as new.
    let old = if old.lines().count() + new.lines().count() > MOST_LINES { "" } else { old };
    let patch = diffy::DiffOptions::new().set_context_len(2).create_patch(old, new).to_string();
    // Its first two lines would name files.
    patch.splitn(3, '\n').nth(2).unwrap_or_default().into()
}
