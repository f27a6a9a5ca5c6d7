//! Folding what is long, so that a card's buttons stay in reach. A fold says how much it holds.

use maud::{Markup, html};

use super::text;

const MOST_LINES: usize = 24;
const MOST_CHARS: usize = 2_400;

/// `rest` is `count` more of `what`.
pub(super) fn folded(count: usize, what: &str, rest: Markup) -> Markup {
    html! {
        details.fold {
            summary { "Show " (count) " more " (what) }
            .rest tabindex="0" role="group" aria-label={ "The other " (what) } { (rest) }
        }
    }
}

/// Others' text, with its end folded if it is long.
pub(super) fn block(whole: &str) -> Markup {
    let is_long = whole.split('\n').nth(MOST_LINES).is_some() || whole.chars().nth(MOST_CHARS).is_some();
    if !is_long {
        return text::block(whole);
    }
    let by_lines = whole.match_indices('\n').nth(MOST_LINES / 2 - 1).map(|(at, _)| at + 1);
    let by_chars = whole.char_indices().nth(MOST_CHARS / 2).map(|(at, _)| at);
    let (start, rest) = whole.split_at(by_lines.into_iter().chain(by_chars).min().unwrap_or(whole.len()));
    let (count, what) = match rest.lines().count() {
        lines if lines > 1 && start.ends_with('\n') => (lines, "lines"),
        _ => (rest.chars().count(), "characters"),
    };
    html! { (text::block(start)) (folded(count, what, text::block(rest))) }
}

/// Items, of which the last are folded if there are many.
pub(super) fn list<T>(items: &[T], what: &str, show: impl Fn(&[T]) -> Markup) -> Markup {
    if items.len() <= 2 * MOST_LINES {
        return show(items);
    }
    let (start, rest) = items.split_at(MOST_LINES);
    html! { (show(start)) (folded(rest.len(), what, show(rest))) }
}
