//! Who must approve, and who has.

use maud::{Markup, html};

use super::text;
use crate::Entry;

/// `me` is the person looking.
pub(super) fn of(entry: &Entry, me: Option<&str>) -> Markup {
    let Some(approvers) = &entry.approvers else { return html! {} };
    html! {
        .tally.voted[me.is_some_and(|me| entry.has_vote_of(me))] id={ "tally-" (entry.id) } {
            p {
                b { (entry.votes.len()) " of " (approvers.required()) }
                @if approvers.required() == 1 { " approval from " } @else { " approvals from " }
                @for (at, name) in approvers.who().iter().enumerate() {
                    @if at > 0 { ", " }
                    @match name.strip_prefix("group:") {
                        Some(group) => { "the group " (text::line(group)) }
                        None if name == "*" => "anyone signed in",
                        None => (text::line(name)),
                    }
                }
                @if approvers.excludes_requester() { ", other than the requester" }
            }
            // There from the start, so that a vote does not move the buttons.
            p.votes {
                @for vote in &entry.votes {
                    span.badge.yes { "✓ " (text::line(vote.by())) @if me == Some(vote.by()) { " (you)" } }
                }
                @if entry.votes.is_empty() { span.badge { "No approvals" } }
            }
        }
    }
}
