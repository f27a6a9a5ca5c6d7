//! Showing other people's text so that it cannot hide or forge anything.

use std::borrow::Cow;
use std::fmt::Write as _;

/// Whether `c` is invisible, or changes how the text around it is shown. Line feed and tab are not.
pub fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{3164}'
            | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2060}'..='\u{206F}'
            | '\u{FE00}'..='\u{FE0D}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}'
            | '\u{E0000}'..='\u{E0FFF}')
}

/// `text` with each hidden character spelled out.
///
/// ```
/// assert_eq!(mayi_core::text::visible("a\u{202E}b\n"), "a⟨U+202E⟩b\n");
/// ```
pub fn visible(text: &str) -> Cow<'_, str> {
    spell_out(text, false)
}

/// Like [`visible`], for a place that holds one line: line feeds and tabs are spelled out too.
pub fn visible_line(text: &str) -> Cow<'_, str> {
    spell_out(text, true)
}

/// The same JSON value, with its hidden characters escaped.
pub fn printable_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_hidden(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(escaped, "\\u{unit:04x}");
            }
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// The characters of `text` that must be spelled out, each with its place. In a `line` they include line
/// feeds and tabs.
#[doc(hidden)]
pub fn misleading(text: &str, line: bool) -> impl Iterator<Item = (usize, char)> {
    text.char_indices().filter(move |&(at, c)| {
        let is_suspect = is_hidden(c) || (line && c.is_control());
        is_suspect && !is_needed(text[..at].chars().next_back(), c, text[at + c.len_utf8()..].chars().next())
    })
}

/// Whether a joiner is part of how its neighbours are written, and so has an effect that can be seen.
fn is_needed(before: Option<char>, c: char, after: Option<char>) -> bool {
    let (Some(before), Some(after)) = (before, after) else { return false };
    let is_emoji = |c| matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{1F300}'..='\u{1FAFF}');
    // The Arabic and the Indic scripts.
    let joins = |c: char| matches!(c, '\u{620}'..='\u{6D3}' | '\u{900}'..='\u{DFF}') && !c.is_numeric();
    let in_a_word = joins(before) && joins(after);
    match c {
        '\u{200C}' => in_a_word,
        '\u{200D}' => in_a_word || ((is_emoji(before) || before == '\u{FE0F}') && is_emoji(after)),
        _ => false,
    }
}

fn spell_out(text: &str, line: bool) -> Cow<'_, str> {
    let (mut shown, mut done) = (String::new(), 0);
    for (at, c) in misleading(text, line) {
        let _ = write!(shown, "{}⟨U+{:04X}⟩", &text[done..at], u32::from(c));
        done = at + c.len_utf8();
    }
    if done == 0 { text.into() } else { (shown + &text[done..]).into() }
}

/// The lower-case words of a name in any style: `APIKey`, `api_key` and `api key` are the same two.
#[doc(hidden)]
pub fn words(name: &str) -> Vec<String> {
    let chars: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &c) in chars.iter().enumerate() {
        let after_lower = at > 0 && !chars[at - 1].is_uppercase();
        let before_lower = chars.get(at + 1).is_some_and(|next| next.is_lowercase());
        if c.is_uppercase() && (after_lower || before_lower) {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
