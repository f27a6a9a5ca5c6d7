//! The parts of a card that belong to a call of a host's own tool.

use maud::{Markup, html};
use mayi_core::Approval;
use mayi_core::extras::HostCall;

use super::{approval, extras, fold, text};

/// The name of this tool of Claude Code's tells a person nothing.
const APPROVE_PLAN: &str = "ExitPlanMode";

pub(super) fn title(call: &Approval, own: &HostCall) -> Markup {
    let name = own.project.rsplit(['/', '\\']).find(|part| !part.is_empty());
    html! {
        @if call.tool == APPROVE_PLAN { "Go ahead with this plan" }
        @else { "Run " code { (text::line(&call.tool)) } }
        @if let Some(name) = name { " in " (text::line(name)) }
        "?"
    }
}

/// A command comes first, and an edit after the name of its file.
pub(super) fn arguments(call: &Approval, own: &HostCall) -> Markup {
    html! {
        p.description.place {
            "Project " b { (text::line(&own.project)) }
            @if let Some(folder) = &own.folder { " · In the folder " b { (text::line(folder)) } }
            " · Conversation " b { (text::line(&own.conversation)) }
        }
        @if let Some(command) = &own.command {
            figure.preview.command {
                figcaption { b { "Command" } }
                .lines { div { (fold::block(command)) } }
            }
        }
        (approval::values_without(&call.arguments, &own.shown_apart))
        @if let Some(lines) = own.diff_lines() {
            (extras::diff(html! { b { "Change" } }, &lines))
        }
    }
}

pub(super) fn note(own: &HostCall) -> Markup {
    html! {
        @if own.has_prompt {
            p.consequence.whole { "The host asks this too, in its own prompt. The first answer counts." }
        }
    }
}
