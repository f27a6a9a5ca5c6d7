//! Others' text: escaped, isolated from the direction of ours, and with hidden characters marked.

use maud::{Markup, html};
use mayi_core::text::{misleading, visible_line};

pub(super) fn block(text: &str) -> Markup {
    marked(text, false)
}

pub(super) fn line(text: &str) -> Markup {
    marked(text, true)
}

/// A server's message. The bar beside it shows where its words end and ours begin.
pub(super) fn message(text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { .message { (super::fold::block(text.trim())) } } }
}

/// The mark tells a real hidden character from text that merely reads `⟨U+202E⟩`.
fn marked(text: &str, is_line: bool) -> Markup {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, c) in misleading(text, is_line) {
        pieces.push((&text[done..at], c));
        done = at + c.len_utf8();
    }
    html! {
        bdi dir="ltr" {
            @for (plain, c) in pieces { (plain) mark { (visible_line(&c.to_string())) } }
            (&text[done..])
        }
    }
}
