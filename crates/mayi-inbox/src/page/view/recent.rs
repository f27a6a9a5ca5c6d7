//! What stands below the cards: the yeses not yet used, the questions for others, and the calls that went wrong.

use maud::{Markup, html};

use super::{View, card, ending};
use crate::page::viewer::Waiting;

impl View<'_> {
    pub(super) fn recent(&self, Waiting { unused, followed, troubles, .. }: &Waiting) -> Markup {
        html! {
            #recent {
                @if !unused.is_empty() {
                    h2 { "Decided, and not yet used" }
                    ol.calls.card {
                        @for entry in unused {
                            li data-id=(entry.id) {
                                p { (card::title(entry)) }
                                (ending::badge(entry))
                                (card::summary(entry))
                                p.origin { (entry.status().sentences()) }
                                (self.take_back(entry))
                            }
                        }
                    }
                }
                @if !followed.is_empty() {
                    h2 { "For others to decide" }
                    ol.calls.card {
                        @for entry in followed {
                            li data-id=(entry.id) {
                                p { a href=(self.urls.question(&entry.id)) { (card::title(entry)) } }
                                (ending::badge(entry))
                                (card::summary(entry))
                                @if let Some(approvers) = &entry.approvers {
                                    p.origin { "Approvals: " (entry.votes.len()) " of " (approvers.required()) }
                                }
                            }
                        }
                    }
                }
                @if !troubles.is_empty() {
                    h2 { "Blocked or failed in the last five minutes" }
                    ol.calls.card { @for row in troubles { (self.call(row)) } }
                }
            }
        }
    }
}
