//! What a receiver may learn of a question, and how others' text is made harmless in a chat.

use mayi_core::text::visible_line;
use mayi_core::{Approval, Question};
use mayi_inbox::Entry;

const NAME_CHARS: usize = 80;
const VALUE_CHARS: usize = 200;
/// Slack takes 3,000 characters in a section, and ntfy 4,096 bytes in a message.
pub(super) const DETAILS_BYTES: usize = 2_800;

pub(super) struct Notice<'a> {
    /// The same for every attempt.
    pub(super) id: &'a str,
    pub(super) entry: &'a Entry,
    pub(super) link: Option<String>,
    /// The call with its secrets masked, for a receiver that gets arguments.
    pub(super) call: Option<Approval>,
}

impl<'a> Notice<'a> {
    pub(super) fn new(id: &'a str, entry: &'a Entry, link: Option<String>, with_arguments: bool) -> Self {
        let call = match with_arguments.then(|| entry.question.masked()) {
            Some(Question::Approval(call)) => Some(call),
            _ => None,
        };
        Self { id, entry, link, call }
    }

    /// Names only. A rule's message can quote arguments, and a form's or a link's is for one person.
    pub(super) fn summary(&self) -> String {
        let server = inert(&self.entry.server, NAME_CHARS);
        match &self.entry.question {
            Question::Approval(call) => format!("{server}: run {}?", inert(&call.tool, NAME_CHARS)),
            Question::Link(_) => format!("{server} asks to open a link"),
            Question::Review(_) => format!("{server} asks for a review"),
            Question::Display(_) => format!("{server} has something to show"),
            _ => format!("{server} has a question"),
        }
    }

    /// The lines under the summary, each passed through `escape`.
    pub(super) fn details(&self, escape: fn(&str) -> String) -> String {
        let caller = inert(&self.entry.caller, NAME_CHARS);
        let mut text = escape(&format!("Question {}, from {caller}", self.entry.id));
        let Some(call) = &self.call else { return text };
        let message =
            call.message.iter().map(|message| format!("Why: {}", inert(message.trim(), VALUE_CHARS)));
        let mut leaves = call.arguments.leaves();
        leaves.sort_by_key(|leaf| leaf.is_block());
        let arguments = leaves.iter().map(|leaf| {
            format!("• {}: {}", inert(&leaf.path, NAME_CHARS), inert(&leaf.inline(), VALUE_CHARS))
        });
        for line in message.chain(arguments).map(|line| escape(&line)) {
            if text.len() + line.len() > DETAILS_BYTES {
                return text + "\n… and more, in the inbox";
            }
            text.extend(["\n", &line]);
        }
        text
    }
}

/// A name for a field of JSON.
pub(super) fn name(text: &str) -> String {
    clipped(text, VALUE_CHARS)
}

fn clipped(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// One line in which no app finds a URL, a domain, an address or a mention: `a.com` becomes `a[.]com`.
pub(super) fn inert(text: &str, most: usize) -> String {
    let line = clipped(&visible_line(&clipped(text, most)), most);
    let mut shown = String::new();
    for word in line.split_inclusive(' ') {
        let is_number = word.trim_end().parse::<f64>().is_ok();
        let mut chars = word.chars().peekable();
        while let Some(c) = chars.next() {
            // Browsers take the wide dots for a domain's too.
            let joins = matches!(c, '.' | '。' | '．' | '｡' | ':' | '@');
            if joins && !is_number && chars.peek().is_some_and(|next| *next != ' ') {
                shown.extend(['[', c, ']']);
            } else {
                shown.push(c);
            }
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_to_link_or_mention() {
        for (text, shown) in [
            ("see https://a.example/x now.", "see https[:]//a[.]example/x now."),
            ("@here me@a。example", "[@]here me[@]a[。]example"),
            ("pay 12.50 at 10.0.0.1", "pay 12.50 at 10[.]0[.]0[.]1"),
            ("a\nb\u{202E}", "a⟨U+000A⟩b⟨U+202E⟩"),
        ] {
            assert_eq!(inert(text, 80), shown);
        }
        assert_eq!(inert("ééééé", 3), "ééé…");
    }
}
