//! Others' text: escaped, isolated from the direction of ours, and with hidden characters marked.

use maud::{Markup, html};
use mayi_core::text::{is_hidden, visible_line};

pub(super) fn block(text: &str) -> Markup {
    marked(text, is_hidden)
}

pub(super) fn line(text: &str) -> Markup {
    marked(text, |c| c.is_control() || is_hidden(c))
}

/// A server's message. The bar beside it shows where its words end and ours begin.
pub(super) fn message(text: &str) -> Markup {
    html! { @if !text.trim().is_empty() { p.message { (block(text.trim())) } } }
}

/// The mark tells a real hidden character from text that merely reads `⟨U+202E⟩`.
fn marked(text: &str, hidden: fn(char) -> bool) -> Markup {
    html! {
        bdi dir="ltr" {
            @for piece in text.split_inclusive(hidden) {
                @let (plain, rest) = piece.split_at(piece.trim_end_matches(hidden).len());
                (plain)
                @if !rest.is_empty() { mark { (visible_line(rest)) } }
            }
        }
    }
}
