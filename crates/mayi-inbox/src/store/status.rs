//! The one account of where a question stands. The card, the toast, History, the terminal, the API and the
//! chats all tell this one. "Approved", "ran" and "succeeded" are three facts, and it claims only those it has.

use mayi_core::extras::{Ending, Rider};
use mayi_core::text::visible_line;
use mayi_core::{Approval, Outcome, Question, Silence, Stage};
use serde::Serialize;

use super::{Channel, Entry, Settlement};

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Open,
    /// A person said yes, and whoever asked has not come for it.
    Uncollected,
    /// The yes was handed over. For a call, no result is known.
    Delivered,
    Succeeded,
    Failed,
    /// A person said yes, and that lapsed or was overruled.
    Unused,
    Declined,
    Cancelled,
    Unanswered,
}

/// Its texts are safe to print.
#[doc(hidden)]
#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: State,
    /// A word or two, for a badge.
    pub label: &'static str,
    /// Who decided what, and where. Empty if nobody did.
    pub decision: String,
    /// What has come of it.
    pub consequence: String,
}

impl Status {
    pub fn sentences(&self) -> String {
        format!("{} {}", self.decision, self.consequence).trim().into()
    }
}

struct Words {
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
        Question::Approval(call) if call.extras.host_call.is_some() => Words {
            yes: "Approved",
            delivered: "The host has the approval. mayi does not see the result.",
            uncollected: "The host has not been told yet.",
            unused: "The approval never reached the host.",
            otherwise: "mayi gave the host no approval.",
        },
        Question::Approval(_) => Words {
            yes: "Approved",
            delivered: "The call was forwarded, and mayi has seen no result.",
            uncollected: "It has not run yet. If the agent has stopped waiting, the call runs when the agent repeats it.",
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
        Question::Form(asked) if asked.form.is_confirmation() => Words {
            yes: "Answered",
            delivered: "The answer was passed on.",
            uncollected: "The answer is passed on when the agent repeats its call.",
            unused: "The answer was never passed on.",
            otherwise: "No answer was sent.",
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
    matches!(question, Question::Link(link) if link.stage != Stage::Consent)
}

impl Entry {
    #[doc(hidden)]
    pub fn status(&self) -> Status {
        let Some(settlement) = &self.settlement else {
            return Status {
                state: State::Open,
                label: "Open",
                decision: String::new(),
                consequence: String::new(),
            };
        };
        let words = words(&self.question);
        let (state, verb, consequence) = match (&settlement.outcome, &self.question) {
            (Outcome::Unanswered(_), Question::Display(_)) => {
                (State::Unanswered, "Closed", "Nobody dismissed it.".into())
            }
            (_, Question::Display(_)) => (State::Cancelled, "Dismissed", String::new()),
            (Outcome::Accepted(_), _) => {
                let (state, consequence) = self.after_yes(settlement, &words);
                (state, words.yes, consequence)
            }
            (Outcome::Declined(None), _) => (State::Declined, "Declined", words.otherwise.into()),
            (Outcome::Declined(Some(reason)), _) => {
                (State::Declined, "Declined", format!("{} Reason: “{reason}”", words.otherwise))
            }
            (Outcome::Cancelled, _) => (State::Cancelled, "Cancelled", words.otherwise.into()),
            // A link's follow-up is withdrawn when its step is over. That is its usual end, and nobody missed it.
            (Outcome::Unanswered(Silence::Withdrawn), question) if is_follow_up(question) => {
                (State::Unanswered, "Closed", words.otherwise.into())
            }
            (Outcome::Unanswered(why), _) => {
                (State::Unanswered, "Unanswered", format!("Nobody answered: {why}. {}", words.otherwise))
            }
            _ => (State::Unanswered, "Unanswered", words.otherwise.into()),
        };
        let is_a_call = matches!(self.question, Question::Approval(_));
        let label = match state {
            State::Uncollected if is_a_call => "Not run yet",
            State::Succeeded => "Succeeded",
            State::Failed => "Failed",
            State::Unused if is_a_call => "Not run",
            State::Unused => "Not delivered",
            _ => verb,
        };
        let decision = visible_line(&self.decision(settlement, verb)).into();
        Status { state, label, decision, consequence: visible_line(&consequence).into() }
    }

    fn after_yes(&self, settlement: &Settlement, words: &Words) -> (State, String) {
        let call = if let Question::Approval(call) = &self.question { Some(call) } else { None };
        let overruled = call.and_then(|call| call.extras.overruled.as_ref());
        let (state, text) = match (overruled, call.and_then(|call| call.extras.ending)) {
            (Some(why), _) => (State::Unused, format!("The call did not run on this approval: {why}.")),
            (_, Some(Ending::Succeeded)) => (State::Succeeded, "The call ran, and succeeded.".into()),
            (_, Some(Ending::Failed)) => {
                (State::Failed, "The call was forwarded, and the server reported an error.".into())
            }
            _ if settlement.delivered => (State::Delivered, words.delivered.into()),
            _ if self.is_live() => (State::Uncollected, words.uncollected.into()),
            _ => (State::Unused, words.unused.into()),
        };
        (state, text + &call.map(riders).unwrap_or_default())
    }

    fn decision(&self, settlement: &Settlement, verb: &str) -> String {
        let Some(by) = &settlement.by else { return String::new() };
        let place = match by.channel {
            Channel::Host => "in the host's dialog",
            Channel::Page => "in the browser",
            Channel::Terminal => "at a terminal",
            Channel::Script => "from a script",
            Channel::Ntfy => "through ntfy",
            Channel::Telegram => "on Telegram",
            Channel::Slack => "in Slack",
        };
        let seconds = settlement.at.duration_since(self.asked_at).unwrap_or_default().as_secs();
        let took = if seconds < 120 { format!("{seconds} s") } else { format!("{} min", seconds / 60) };
        let answer = settlement.answer.as_ref().map(|answer| format!(" “{answer}”")).unwrap_or_default();
        format!("{verb}{answer} by {} {place}, after {took}.", by.name)
    }
}

/// What came with the yes.
fn riders(call: &Approval) -> String {
    match (&call.extras.rider, &call.extras.granted_scope) {
        (Some(Rider::Edit(_)), _) => " The arguments were edited.".into(),
        (Some(Rider::Grant(span)), Some(scope)) => format!(" Granted {span}: {scope}."),
        (Some(Rider::Grant(span)), None) => format!(" Granted {span}."),
        _ if call.extras.covered_by.is_some() => " A grant given on another card covered it.".into(),
        _ => String::new(),
    }
}
