//! What a card says of a call to one of a host's own tools.

use serde::{Deserialize, Serialize};

use crate::extras::DiffLine;

/// Where a call to one of a host's own tools comes from, and how it is best read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct HostCall {
    /// The project's folder.
    pub project: String,
    /// The folder in which the call runs, if that is another.
    pub folder: Option<String>,
    /// The host's id for the conversation.
    pub conversation: String,
    /// Whether the host asks about it too, in a prompt of its own.
    pub has_prompt: bool,
    /// The shell command, if it runs one.
    pub command: Option<String>,
    /// The change, if it is an edit. Each line starts with `+`, `-` or a space, or else is a heading.
    pub diff: Option<String>,
    /// The names of the arguments that `command` and `diff` show whole.
    pub shown_apart: Vec<String>,
}

impl HostCall {
    /// The lines of `diff`.
    pub fn diff_lines(&self) -> Option<Vec<(DiffLine, &str)>> {
        let kind_of = |line: &str| match line.bytes().next() {
            Some(b'+') => DiffLine::Added,
            Some(b'-') => DiffLine::Removed,
            Some(b' ') | None => DiffLine::Kept,
            Some(_) => DiffLine::Header,
        };
        Some(self.diff.as_ref()?.split_terminator('\n').map(|line| (kind_of(line), line)).collect())
    }
}
