//! The parts of a card that belong to a tool call.

use maud::{Markup, html};
use mayi_core::Approval;
use mayi_core::json::Exact;

use super::{fold, host_call, text};

pub(super) fn title(call: &Approval, server: &str) -> Markup {
    if let Some(own) = &call.extras.host_call {
        return host_call::title(call, own);
    }
    html! { "Run " code { (text::line(&call.tool)) } " on " (text::line(server)) @if let Some(hint) = &call.extras.server_hint { " in " (text::line(hint)) } "?" }
}

pub(super) fn body(call: &Approval) -> Markup {
    html! {
        @if let Some(risk) = &call.risk {
            .warning.risk {
                b { (risk.headline()) }
                ul { @for reason in &risk.reasons { li { (text::line(reason)) } } }
            }
        }
        @if let Some(message) = &call.message {
            p.description.rule { (text::block(message.trim())) }
        }
        @if let Some(description) = call.description.as_deref().filter(|text| !text.trim().is_empty()) {
            .description { b { "The server says: " } (fold::block(description.trim())) }
        }
        @if let Some(own) = &call.extras.host_call {
            (host_call::arguments(call, own))
        } @else if call.arguments.leaves().is_empty() {
            p.description { "This call has no arguments." }
        } @else {
            (values(&call.arguments))
        }
    }
}

pub(super) fn values(data: &Exact) -> Markup {
    values_without(data, &[])
}

/// `shown_apart` has the paths of the values that the card shows in another way.
pub(super) fn values_without(data: &Exact, shown_apart: &[String]) -> Markup {
    let mut leaves = data.leaves();
    leaves.retain(|leaf| !shown_apart.contains(&leaf.path));
    // Short values come first, so that a long text cannot push its target out of sight.
    leaves.sort_by_key(|leaf| leaf.is_block());
    fold::list(&leaves, "values", |leaves| {
        html! {
            dl.arguments {
                @for leaf in leaves {
                    .argument.block[leaf.is_block()] {
                        dt { (text::line(&leaf.path)) }
                        @if leaf.is_block() {
                            dd { (fold::block(&leaf.text)) }
                        } @else {
                            dd { (text::line(&leaf.inline())) }
                        }
                    }
                }
            }
        }
    })
}

pub(super) fn reason(id: &str) -> Markup {
    html! {
        .reason {
            label for={ "reason-" (id) } { "Reason" }
            input id={ "reason-" (id) } type="text" name="reason" autocomplete="off"
                placeholder="Optional, sent if you decline";
        }
    }
}

pub(super) fn controls(id: &str) -> Markup {
    choices(id, html! { button.primary name="decision" value="approve" { "Approve" } })
}

/// The same, without a yes.
pub(super) fn refusals(id: &str) -> Markup {
    choices(id, html! {})
}

fn choices(id: &str, yes: Markup) -> Markup {
    html! {
        (reason(id))
        .choices {
            button.quiet name="decision" value="cancel" title="Dismiss without deciding. Nothing runs." { "Cancel" }
            button name="decision" value="decline" { "Decline" }
            (yes)
        }
    }
}
