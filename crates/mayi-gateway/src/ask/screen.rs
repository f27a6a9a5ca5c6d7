//! Writing a message so that a host's dialog shows all of it, and as the text that it is.

use mayi_core::hosts::{DialogFacts, Room};

use crate::context::TerminalSize;

/// One host's dialog, as it is now.
#[derive(Clone, Copy)]
pub(super) struct Screen {
    pub(super) facts: DialogFacts,
    pub(super) size: TerminalSize,
}

impl Screen {
    /// A call, whose lines must stay as they are. `None` if the host would cut it.
    pub(super) fn write_call(&self, text: &str) -> Option<String> {
        if self.fits(text) {
            return Some(self.as_text(text));
        }
        // A value's own empty lines have a bar in front, so only spacing goes.
        let compact = text.split('\n').filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        self.fits(&compact).then(|| self.as_text(&compact))
    }

    /// Sentences, which may be broken between words. `None` if the host would cut them even so.
    pub(super) fn write_prose(&self, text: &str) -> Option<String> {
        self.write_call(&self.broken(text))
    }

    /// A call, and a sentence below it.
    pub(super) fn write_call_with_note(&self, call: &str, note: &str) -> Option<String> {
        self.write_call(&format!("{call}\n\n{}", self.broken(note)))
    }

    /// Broken between words, for a host that would cut long lines.
    fn broken(&self, text: &str) -> String {
        let Room::Lines { margin, .. } = self.facts.room else { return text.into() };
        let columns = self.size.columns.saturating_sub(margin);
        text.split('\n').map(|line| wrapped(line, columns)).collect::<Vec<_>>().join("\n")
    }

    /// `text`, such that the host shows each of its characters.
    pub(super) fn as_text(&self, text: &str) -> String {
        if self.facts.renders_markdown { escape_markdown(text) } else { text.into() }
    }

    fn fits(&self, text: &str) -> bool {
        let widths = text.split('\n').map(width);
        match self.facts.room {
            Room::Unlimited => true,
            Room::Lines { lines, margin } => {
                widths.clone().count() <= lines && widths.max().unwrap_or(0) + margin <= self.size.columns
            }
            Room::Screen { frame, margin } => {
                let columns = self.size.columns.saturating_sub(margin).max(1);
                // Wrapping between words can leave every other row almost empty.
                let rows_of = |width: usize| if width <= columns { 1 } else { 2 * width.div_ceil(columns) };
                widths.map(rows_of).sum::<usize>() + frame <= self.size.rows
            }
        }
    }
}

/// The most columns that a line can take. Terminals disagree about all but ASCII.
fn width(line: &str) -> usize {
    let of = |c: char| match c {
        '\t' => 8,
        _ if c.is_ascii() => 1,
        _ => 2,
    };
    line.chars().map(of).sum()
}

fn wrapped(line: &str, columns: usize) -> String {
    let mut text = String::new();
    let mut used = 0;
    for (index, word) in line.split(' ').enumerate() {
        if index > 0 && used + 1 + width(word) > columns {
            text.push('\n');
            used = 0;
        } else if index > 0 {
            text.push(' ');
            used += 1;
        }
        text.push_str(word);
        used += width(word);
    }
    text
}

/// Not a code block: that would scroll sideways, and the end of a long line would be out of sight.
fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() * 2);
    let mut previous = '\n';
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("  \n"),
            // Markdown would drop these, or take them for the start of a code block.
            ' ' | '\t' if previous.is_whitespace() => escaped.push_str("&nbsp;"),
            _ if c.is_ascii_punctuation() => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        previous = c;
    }
    escaped
}

#[cfg(test)]
mod tests {
    use mayi_core::hosts::{CLAUDE_CODE, CODEX};

    use super::*;

    fn screen(facts: DialogFacts) -> Screen {
        Screen { facts, size: TerminalSize::assumed() }
    }

    #[test]
    fn a_few_lines_take_a_call_only_if_each_is_whole() {
        let screen = screen(CLAUDE_CODE.dialog);
        assert_eq!(screen.write_call("run?\n\na: 1\nb: 2\nc: 3").unwrap(), "run?\na: 1\nb: 2\nc: 3");
        assert_eq!(screen.write_call("run?\na: 1\nb: 2\nc: 3\nd: 4"), None);
        assert!(screen.write_call(&"x".repeat(73)).is_some());
        assert_eq!(screen.write_call(&"x".repeat(74)), None);
        assert_eq!(screen.write_call(&"漢".repeat(37)), None);
    }

    #[test]
    fn prose_is_broken_between_words() {
        let screen = screen(CLAUDE_CODE.dialog);
        let written = screen.write_prose("word ".repeat(40).trim_end()).unwrap();
        assert_eq!(written.lines().map(str::len).collect::<Vec<_>>(), [69, 69, 59]);
        assert_eq!(screen.write_prose(&"word ".repeat(70)), None);
    }

    #[test]
    fn a_screen_counts_the_rows_that_wrapping_may_take() {
        let screen = screen(CODEX.dialog);
        assert!(screen.write_call(&["line"; 13].join("\n")).is_some());
        assert_eq!(screen.write_call(&["line"; 14].join("\n")), None);
        assert_eq!(screen.write_call(&"word ".repeat(120)), None);
    }
}
