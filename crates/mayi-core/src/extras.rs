//! What an approval's card offers besides yes and no: an edit, a grant and a preview.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[doc(hidden)]
pub use crate::grant::Scope;
pub use crate::grant::{GrantOffer, Span};
pub use crate::host_call::HostCall;
use crate::json::{Exact, Object};
use crate::text::{visible, visible_line};

/// What the card offers, and what a person took of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Extras {
    /// What may be edited.
    pub edit: Option<EditOffer>,
    /// What may be granted.
    pub grant: Option<GrantOffer>,
    /// What the call would do. It is dropped once the question is over.
    pub preview: Option<Preview>,
    /// What came with the person's yes.
    pub rider: Option<Rider>,
    /// Why the call did not run on that yes.
    pub overruled: Option<String>,
    /// Set if the tool is a host's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host_call: Option<HostCall>,
    /// Set if the tool's definition has changed.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub redefinition: Option<Redefinition>,
    /// What the grant that came with the yes covers, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub granted_scope: Option<String>,
    /// The id of the grant that settled it, if its yes was given on another card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub covered_by: Option<String>,
    /// Tells a server that has no name of the operator's from others of its kind.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server_hint: Option<String>,
    /// What the gateway needs to try its rules on this call again, in any process.
    #[doc(hidden)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<Value>,
    /// How the call ended, once it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
}

impl Extras {
    /// The arguments that were approved in place of the call's own.
    pub fn edited(&self) -> Option<&Exact> {
        if let Some(Rider::Edit(arguments)) = &self.rider { Some(arguments) } else { None }
    }

    pub(crate) fn masked(&self) -> Self {
        let rider = self.edited().map(|arguments| Rider::Edit(arguments.masked())).or(self.rider.clone());
        Self { rider, edit: None, grant: None, preview: None, rules: None, ..self.clone() }
    }
}

/// What makes a yes more than "this call, once".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rider {
    /// Run it with these arguments instead.
    Edit(Exact),
    /// Run it, and later calls like it too.
    Grant(Span),
}

/// How a call that was released to its server ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The server gave a result.
    Succeeded,
    /// The server gave an error, or a result with `isError`.
    Failed,
    /// mayi saw no result: the call was cancelled, the server was lost, or it runs where mayi cannot see.
    Unknown,
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// How a tool's definition differs from the one that was known.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Redefinition {
    /// A digest of the new definition. A yes accepts that one and no later one.
    pub digest: String,
    /// A unified diff.
    pub diff: String,
    pub is_newly_read_only: bool,
}

impl Redefinition {
    pub fn headline(&self) -> &'static str {
        if self.is_newly_read_only {
            "This tool has changed, and now claims to be read-only. A yes accepts the change."
        } else {
            "This tool's definition has changed. A yes accepts the change."
        }
    }

    /// As text that is safe to print.
    pub fn describe(&self) -> String {
        format!("⚠ {}\n  │ {}", self.headline(), visible(self.diff.trim_end()).replace('\n', "\n  │ "))
    }
}

/// The arguments that a person may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EditOffer {
    /// The tool's input schema.
    pub schema: Value,
    /// The names of the arguments that may be changed, added or left out.
    pub names: Vec<String>,
}

impl EditOffer {
    /// An offer to edit the arguments with these names.
    pub fn new(schema: Value, names: Vec<String>) -> Self {
        Self { schema, names }
    }
}

/// The names of the arguments that were changed, added or left out.
///
/// ```
/// use mayi_core::{extras::changed, json::Exact};
/// let [before, after] = [r#"{"a":1,"b":2}"#, r#"{"c":3,"a":1}"#].map(|it| Exact::parse(it).unwrap());
/// assert_eq!(changed(&before, &after), ["b", "c"]);
/// ```
pub fn changed(before: &Exact, after: &Exact) -> Vec<String> {
    let texts = [before.canonical(), after.canonical()];
    let [before, after] = texts.each_ref().map(|text| Object::parse(text).unwrap_or_default());
    let [old, new] = [&before, &after].map(|it| it.members().collect::<std::collections::BTreeSet<_>>());
    let mut names: Vec<String> = old.symmetric_difference(&new).map(|(name, _)| (*name).into()).collect();
    names.dedup();
    names
}

/// The result of the call that a rule names as a preview.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Preview {
    /// The tool that gave it.
    pub tool: String,
    /// Its text; or, if it failed, why.
    pub text: String,
    /// Whether there is no preview.
    pub failed: bool,
}

/// What a line of a unified diff is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffLine {
    /// Anything outside a hunk, such as a file's name.
    Header,
    /// `@@ -1,2 +1,3 @@`.
    Hunk,
    /// It stays.
    Kept,
    /// It is added.
    Added,
    /// It is removed.
    Removed,
}

impl Preview {
    /// The text that `tool` gave, or why it gave none.
    pub fn new(tool: impl Into<String>, result: Result<String, String>) -> Self {
        Self { tool: tool.into(), failed: result.is_err(), text: result.unwrap_or_else(|why| why) }
    }

    /// Its lines, if it is a unified diff. Only a Markdown fence around the whole is left out.
    pub fn diff(&self) -> Option<Vec<(DiffLine, &str)>> {
        let mut lines: Vec<_> = self.text.trim_end_matches('\n').split('\n').collect();
        if let [first, .., last] = lines[..]
            && last.starts_with("```")
            && last.bytes().all(|byte| byte == b'`')
            && first.strip_prefix(last).is_some_and(|language| ["", "diff"].contains(&language))
        {
            lines = lines[1..lines.len() - 1].to_vec();
        }
        // Counted, since only the count tells a removed `-- x` from the header `--- x`.
        let (mut old, mut new) = (0_usize, 0_usize);
        let mut kind_of = |line: &str| {
            if old == 0 && new == 0 {
                let Some(sizes) = hunk_sizes(line) else { return DiffLine::Header };
                (old, new) = sizes;
                return DiffLine::Hunk;
            }
            let (kind, of_old, of_new) = match line.bytes().next() {
                Some(b'+') => (DiffLine::Added, 0, 1),
                Some(b'-') => (DiffLine::Removed, 1, 0),
                Some(b'\\') => (DiffLine::Header, 0, 0),
                _ => (DiffLine::Kept, 1, 1),
            };
            (old, new) = (old.saturating_sub(of_old), new.saturating_sub(of_new));
            kind
        };
        let lines: Vec<_> = lines.into_iter().map(|line| (kind_of(line), line)).collect();
        (!self.failed && lines.iter().any(|(kind, _)| *kind == DiffLine::Hunk)).then_some(lines)
    }

    /// As text that is safe to print. Each line starts with a bar, so that it cannot pass for an argument.
    pub fn describe(&self) -> String {
        let state = if self.failed { "No preview" } else { "Preview" };
        let text = visible(self.text.trim_end_matches('\n')).replace('\n', "\n  │ ");
        format!("{state} from {}:\n  │ {text}", visible_line(&self.tool))
    }
}

/// How many old and new lines the hunk with this header has.
fn hunk_sizes(line: &str) -> Option<(usize, usize)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let size = |range: &str| {
        let (start, size) = range.split_once(',').unwrap_or((range, "1"));
        start.parse::<usize>().and(size.parse()).ok()
    };
    size(old).zip(size(new))
}

#[cfg(test)]
mod tests {
    use super::DiffLine::*;
    use super::*;

    fn kinds(text: &str) -> Option<Vec<DiffLine>> {
        Some(Preview::new("t", Ok(text.into())).diff()?.into_iter().map(|(kind, _)| kind).collect())
    }

    #[test]
    fn a_changed_line_that_looks_like_a_header_is_a_change() {
        let text = "````diff\n--- a\n+++ a\n@@ -1,2 +1,2 @@\n ```\n--- x\n+++ y\n--- b\n@@ -0,0 +1 @@ f\n+z\n````\n\n";
        assert_eq!(kinds(text).unwrap(), [Header, Header, Hunk, Kept, Removed, Added, Header, Hunk, Added]);
    }

    #[test]
    fn other_text_is_no_diff() {
        for text in ["", "```", "```\n```", "- a list\n+ more", "@@ -a +b @@\n+x"] {
            assert_eq!(kinds(text), None, "{text:?}");
        }
    }
}
