use std::fmt::Write as _;

use serde::{Deserialize, Serialize};

use crate::json::Exact;
use crate::text::{visible, visible_line};

/// What a person is asked. Its serialised form is what the inbox stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Question {
    /// May this tool call run?
    Approval(Approval),
}

impl Question {
    /// `approval`, `form` or `link`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Approval(_) => "approval",
        }
    }

    /// The question in one line or paragraph, safe to print.
    pub fn summary(&self, server: &str) -> String {
        match self {
            Self::Approval(approval) => approval.headline(server),
        }
    }

    /// The question as it is kept once it is over, with secrets masked.
    pub fn masked(&self) -> Self {
        match self {
            Self::Approval(approval) => {
                Self::Approval(Approval { arguments: approval.arguments.masked(), ..approval.clone() })
            }
        }
    }
}

/// A tool call that waits for a person's approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The tool's name.
    pub tool: String,
    /// What the server says the tool does.
    pub description: Option<String>,
    /// The arguments, exactly as they will be sent.
    pub arguments: Exact,
}

impl Approval {
    /// An approval of `tool` with these arguments.
    pub fn new(tool: impl Into<String>, description: Option<String>, arguments: Exact) -> Self {
        Self { tool: tool.into(), description, arguments }
    }

    fn headline(&self, server: &str) -> String {
        format!("{}: run {}?", visible_line(server), visible_line(&self.tool))
    }

    /// The whole call as plain text, for a dialog or a terminal.
    ///
    /// One-line values come first, so that a long text cannot push its target off the screen. Each line
    /// of a longer value starts with a bar, so that it cannot pass for another argument.
    pub fn describe(&self, server: &str) -> String {
        let mut text = self.headline(server) + "\n";
        let mut leaves = self.arguments.leaves();
        if leaves.is_empty() {
            text.push_str("\n(no arguments)");
        }
        leaves.sort_by_key(|leaf| leaf.is_block());
        for leaf in leaves {
            let _ = write!(text, "\n{}:", visible_line(&leaf.path));
            if leaf.is_block() {
                visible(&leaf.text).split('\n').for_each(|line| text.extend(["\n  │ ", line]));
            } else {
                text.extend([" ", &visible_line(&leaf.inline())]);
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn approval(arguments: &str) -> Approval {
        Approval::new("write_file", None, Exact::parse(arguments).unwrap())
    }

    #[test]
    fn text_leads_with_server_tool_and_short_values() {
        let call =
            approval(r#"{"content":"a\npath: /etc","path":"/tmp/\u202ex","n":"7","deep":{"k":[1,null]}}"#);
        assert_eq!(
            call.describe("files"),
            "files: run write_file?\n\npath: /tmp/⟨U+202E⟩x\nn: \"7\"\ndeep.k[0]: 1\ndeep.k[1]: null\n\
             content:\n  │ a\n  │ path: /etc"
        );
    }

    #[test]
    fn stored_form_keeps_numbers_as_written() {
        let question = Question::Approval(approval(r#"{"n":123456789012345678901234567890.50}"#));
        let stored = serde_json::to_string(&question).unwrap();
        assert!(stored.contains("123456789012345678901234567890.50"));
        assert_eq!(serde_json::from_str::<Question>(&stored).unwrap(), question);
    }
}
