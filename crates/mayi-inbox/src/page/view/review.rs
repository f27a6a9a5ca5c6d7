//! The parts of a card that belong to a review or a display.

use maud::{Markup, html};
use mayi_core::Content;
use mayi_core::json::Exact;
use mayi_core::review::{Display, Review, Subject};
use serde_json::json;

use super::{approval, field, proposal, selection, text};
use crate::page::draft::Draft;

pub(super) fn title(review: &Review) -> Markup {
    html! {
        @match review.subject {
            Subject::Selection(_) => "A choice to make",
            Subject::Proposal(_) => "Changes to review",
            _ => "A request for approval",
        }
    }
}

/// A template may leave things out, so the data itself is always within reach.
pub(super) fn body(review: &Review, panel_url: &str, decidable: bool, sent: Option<&Content>) -> Markup {
    let context = review.context.as_ref().map(approval::values);
    html! {
        (text::message(&review.message))
        @if review.panel.is_some() {
            (panel(panel_url))
            @if let Some(context) = context { details.data { summary { "The data behind this view" } (context) } }
        } @else if let Some(context) = context {
            (context)
        }
        // While it can be decided, its controls show these.
        @match &review.subject {
            Subject::Selection(options) if !decidable => (selection::offered(&review.form, options, sent)),
            Subject::Proposal(changes) if !decidable => (proposal::offered(&review.form, changes, sent)),
            _ => @if let Some(values) = sent.filter(|it| !it.is_empty()).and_then(|it| Exact::parse(&json!(it).to_string()).ok()) {
                p.description { b { "Sent" } }
                (approval::values(&values))
            }
        }
    }
}

pub(super) fn controls(id: &str, review: &Review, refused: Option<&Draft>) -> Markup {
    let first = Draft::of_review(review);
    let draft = refused.unwrap_or(&first);
    let [submit, decline] = &review.labels;
    html! {
        @match &review.subject {
            Subject::Selection(options) => (selection::table(id, &review.form, options, draft)),
            Subject::Proposal(changes) => (proposal::grid(id, &review.form, changes, draft)),
            _ if review.form.fields().is_empty() => {}
            _ => (field::all(id, &review.form, draft)),
        }
        (approval::reason(id))
        .choices {
            button.quiet name="decision" value="cancel" formnovalidate title="Close it without a yes or a no." data-done="Dismissed." { "Dismiss" }
            button name="decision" value="decline" formnovalidate title="Say no" { (text::line(decline)) }
            button.primary name="decision" value="approve" data-done="Submitted." title="Say yes" {
                (text::line(submit))
            }
        }
        // The caller words the buttons, and could word them the wrong way round.
        @if review.is_relabelled() {
            p.hint.meaning { q { (text::line(submit)) } " tells the agent yes. " q { (text::line(decline)) } " tells it no." }
        }
    }
}

pub(super) fn display(display: &Display, panel_url: &str) -> Markup {
    html! { (text::message(display.summary.as_deref().unwrap_or_default())) (panel(panel_url)) }
}

pub(super) fn dismiss() -> Markup {
    html! {
        p.consequence { "This is only shown to you. Nothing waits for an answer." }
        .choices { button name="decision" value="cancel" data-done="Dismissed." { "Dismiss" } }
    }
}

fn panel(url: &str) -> Markup {
    html! {
        figure.panel {
            figcaption { "Drawn by the agent" }
            iframe src=(url) sandbox="allow-scripts" loading="lazy" title="The agent's view" {}
            p.followed role="status" {}
        }
    }
}
