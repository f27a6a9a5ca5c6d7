//! One question: who asks, what, and then the controls or how it ended.

use std::time::SystemTime;

use jiff::Timestamp;
use maud::{Markup, html};
use mayi_core::{Outcome, Question};

use super::{View, approval, text};
use crate::{Channel, Entry, Settlement};

impl View<'_> {
    pub(super) fn card(&self, entry: &Entry) -> Markup {
        let decidable = entry.settlement.is_none() && !entry.host_only;
        html! {
            article.card.open[decidable].uncollected[is_uncollected(entry)]
                data-id=(entry.id) data-seq=(entry.seq) aria-labelledby={ "title-" (entry.id) } {
                (heading(entry))
                (body(entry))
                @if let Some(settlement) = &entry.settlement {
                    (ending(entry, settlement))
                } @else if decidable {
                    form method="post" action=(self.urls.question(&entry.id)) {
                        input type="hidden" name="csrf" value=(self.visitor.csrf);
                        // Enter in a field presses the form's first button, and this one does nothing.
                        button type="submit" disabled hidden {}
                        (approval::controls(&entry.id))
                    }
                } @else {
                    p.ending { "This question can only be answered in the host's dialog." }
                }
            }
        }
    }
}

/// A card of the history, with its body behind a disclosure.
pub(super) fn folded(entry: &Entry) -> Markup {
    html! {
        article.card.past data-id=(entry.id) aria-labelledby={ "title-" (entry.id) } {
            (heading(entry))
            details { summary { "Details" } (body(entry)) }
            @if let Some(settlement) = &entry.settlement { (ending(entry, settlement)) }
        }
    }
}

fn heading(entry: &Entry) -> Markup {
    html! {
        .heading {
            h2 id={ "title-" (entry.id) } {
                @match &entry.question {
                    Question::Approval(call) => (approval::title(call, &entry.server)),
                    other => (other.summary(&entry.server)),
                }
            }
            p.origin {
                @if !entry.host.is_empty() { "Asked by " b { (text::line(&entry.host)) } " · " }
                (moment(entry.asked_at)) " · " span.id { (entry.id) }
            }
            @match &entry.settlement {
                Some(settlement) => (badge(&settlement.outcome)),
                None => {
                    @let expires = timestamp(entry.expires_at);
                    time.badge.left datetime=(format!("{expires:.3}")) { "until " (expires.strftime("%H:%M UTC")) }
                }
            }
        }
    }
}

fn body(entry: &Entry) -> Markup {
    html! { @if let Question::Approval(call) = &entry.question { (approval::body(call)) } }
}

fn badge(outcome: &Outcome) -> Markup {
    match outcome {
        Outcome::Accepted(_) => html! { span.badge.yes { "Approved" } },
        Outcome::Declined(_) => html! { span.badge.no { "Declined" } },
        Outcome::Cancelled => html! { span.badge { "Cancelled" } },
        _ => html! { span.badge { "Unanswered" } },
    }
}

fn ending(entry: &Entry, settlement: &Settlement) -> Markup {
    let took = settlement.at.duration_since(entry.asked_at).unwrap_or_default().as_secs();
    html! {
        p.ending {
            @if let Some(by) = &settlement.by {
                "Decided by " b { (text::line(&by.name)) }
                @match by.channel {
                    Channel::Host => " in the host's dialog",
                    Channel::Page => " in the browser",
                    Channel::Terminal => " at a terminal",
                    Channel::Script => " from a script",
                }
                ", after " @if took < 120 { (took) " s. " } @else { (took / 60) " min. " }
            }
            @match &settlement.outcome {
                Outcome::Accepted(_) if settlement.delivered => "The call was forwarded.",
                _ if is_uncollected(entry) => "The call runs when the agent repeats it.",
                Outcome::Accepted(_) => "The approval was never used, and nothing ran.",
                Outcome::Declined(Some(reason)) => { "Nothing ran. Reason: " q { (text::line(reason)) } }
                Outcome::Unanswered(why) => { "Nobody answered: " (why) ". Nothing ran." }
                _ => "Nothing ran.",
            }
        }
    }
}

/// Approved, and still waiting for its call.
fn is_uncollected(entry: &Entry) -> bool {
    let unused = |it: &Settlement| matches!(it.outcome, Outcome::Accepted(_)) && !it.delivered;
    entry.settlement.as_ref().is_some_and(unused) && entry.is_live()
}

/// The script rewrites it in the visitor's time zone.
fn moment(time: SystemTime) -> Markup {
    let time = timestamp(time);
    html! { time.moment datetime=(format!("{time:.3}")) { (time.strftime("%Y-%m-%d %H:%M UTC")) } }
}

fn timestamp(time: SystemTime) -> Timestamp {
    Timestamp::try_from(time).unwrap_or(Timestamp::MAX)
}
