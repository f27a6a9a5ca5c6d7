//! How a question ended.

use maud::{Markup, html};
use mayi_core::{Outcome, Silence};

use super::{View, text};
use crate::{Entry, State};

/// Only a result, or an answer that has arrived, is green.
pub(super) fn badge(entry: &Entry) -> Markup {
    let status = entry.status();
    let tone = match status.state {
        State::Succeeded => "yes",
        State::Delivered if entry.question.kind() != "approval" => "yes",
        State::Failed | State::Unused | State::Declined => "no",
        State::Uncollected => "soon",
        _ => "",
    };
    html! { span class={ "badge " (tone) } { (status.label) } }
}

pub(super) fn sentence(entry: &Entry) -> Markup {
    let gave_up = Outcome::Unanswered(Silence::ServerGaveUp);
    let has_given_up = entry.settlement.as_ref().is_some_and(|it| it.outcome == gave_up);
    let status = entry.status();
    html! {
        p.ending.gave-up[has_given_up] {
            (text::line(&status.decision)) " " span.outcome { (text::line(&status.consequence)) }
        }
    }
}

impl View<'_> {
    pub(super) fn take_back(&self, entry: &Entry) -> Markup {
        html! {
            @if entry.has_unused_yes() && !entry.host_only && self.visitor.reader.may_act_on(entry) {
                form.plain.undo method="post" action=(self.urls.question(&entry.id)) {
                    input type="hidden" name="csrf" value=(self.visitor.csrf);
                    button name="decision" value="cancel" data-done="Taken back." { "Take back" }
                }
            }
        }
    }
}
