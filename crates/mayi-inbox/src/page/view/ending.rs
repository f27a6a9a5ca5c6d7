//! How a question ended, in the words that fit its kind.

use maud::{Markup, html};
use mayi_core::{Outcome, Question, Silence, Stage};

use super::text;
use crate::{Channel, Entry, Settlement};

struct Words {
    /// The badge of a yes.
    yes: &'static str,
    delivered: &'static str,
    uncollected: &'static str,
    unused: &'static str,
    /// What any other outcome means.
    otherwise: &'static str,
}

fn words(question: &Question) -> Words {
    match question {
        // The host runs its own tools, and may have had its answer in its own prompt.
        Question::Approval(call) if call.extras.host_call.as_ref().is_some_and(|own| own.has_prompt) => {
            Words {
                yes: "Approved",
                delivered: "The host has the approval.",
                uncollected: "The host has not been told yet.",
                unused: "The approval never reached the host.",
                otherwise: "mayi gave the host no approval.",
            }
        }
        Question::Approval(_) => Words {
            yes: "Approved",
            delivered: "The call was forwarded.",
            uncollected: "The call runs when the agent repeats it.",
            unused: "The approval was never used, and nothing ran.",
            otherwise: "Nothing ran.",
        },
        Question::Link(_) if is_follow_up(question) => Words {
            yes: "Retried",
            delivered: "The server was asked again.",
            uncollected: "The server is asked again when the agent repeats its call.",
            unused: "The server was not asked again.",
            otherwise: "mayi stopped waiting for this step.",
        },
        Question::Link(_) => Words {
            yes: "Agreed",
            delivered: "The consent to open the link was passed on.",
            uncollected: "The consent is passed on when the agent repeats its call.",
            unused: "The consent was never passed on.",
            otherwise: "mayi did not open the link.",
        },
        Question::Review(_) => Words {
            yes: "Submitted",
            delivered: "The agent has read the result.",
            uncollected: "The agent has not read the result yet.",
            unused: "The agent never read the result, and it is erased.",
            otherwise: "Nothing was approved.",
        },
        _ => Words {
            yes: "Answered",
            delivered: "The answer was passed on, and mayi keeps no copy.",
            uncollected: "The answer is passed on when the agent repeats its call.",
            unused: "The answer was never passed on, and is erased.",
            otherwise: "No values were sent.",
        },
    }
}

fn is_follow_up(question: &Question) -> bool {
    matches!(question, Question::Link(link) if !matches!(link.stage, Stage::Consent))
}

/// A link's follow-up is withdrawn when its step is over. That is its usual end, and nobody missed it.
fn is_step_over(entry: &Entry, outcome: &Outcome) -> bool {
    is_follow_up(&entry.question) && *outcome == Outcome::Unanswered(Silence::Withdrawn)
}

pub(super) fn badge(entry: &Entry, outcome: &Outcome) -> Markup {
    match outcome {
        _ if matches!(entry.question, Question::Display(_)) => html! { span.badge { "Closed" } },
        Outcome::Accepted(_) => html! { span.badge.yes { (words(&entry.question).yes) } },
        Outcome::Declined(_) => html! { span.badge.no { "Declined" } },
        Outcome::Cancelled => html! { span.badge { "Cancelled" } },
        _ if is_step_over(entry, outcome) => html! { span.badge { "Closed" } },
        _ => html! { span.badge { "Unanswered" } },
    }
}

pub(super) fn sentence(entry: &Entry, settlement: &Settlement) -> Markup {
    if matches!(entry.question, Question::Display(_)) {
        return html! { p.ending { @if settlement.by.is_some() { "Dismissed." } @else { "Nobody dismissed it." } } };
    }
    let took = settlement.at.duration_since(entry.asked_at).unwrap_or_default().as_secs();
    let words = words(&entry.question);
    html! {
        p.ending.gave-up[settlement.outcome == Outcome::Unanswered(Silence::ServerGaveUp)] {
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
                Outcome::Accepted(_) if settlement.delivered => (words.delivered),
                _ if is_uncollected(entry) => (words.uncollected),
                Outcome::Accepted(_) => (words.unused),
                Outcome::Declined(Some(reason)) => { (words.otherwise) " Reason: " q { (text::line(reason)) } }
                outcome if is_step_over(entry, outcome) => (words.otherwise),
                Outcome::Unanswered(why) => { "Nobody answered: " (why) ". " (words.otherwise) }
                _ => (words.otherwise),
            }
            @if let Question::Approval(call) = &entry.question { (super::extras::ending(call)) }
        }
    }
}

/// Accepted, and still waiting for its call.
pub(super) fn is_uncollected(entry: &Entry) -> bool {
    let unused = |it: &Settlement| matches!(it.outcome, Outcome::Accepted(_)) && !it.delivered;
    entry.settlement.as_ref().is_some_and(unused) && entry.is_live()
}
