//! What a question is for, and which answers to it are a no.

use mayi_core::Outcome;

use super::confirmation::Confirmation;

/// What a question is for, which decides how far the host is trusted with it.
pub(crate) enum Purpose<'a> {
    /// The gate asks whether a call may run.
    Gate,
    /// mayi asks for another kind of yes. For a form, this tells which answers are a no.
    Confirmation(Option<Confirmation>),
    /// mayi asks for values.
    Data,
    /// A server asks, with these params of `elicitation/create`.
    Relayed(&'a str),
}

impl Purpose<'_> {
    /// For a form of mayi's own. The fields named in `data` give no consent.
    pub(crate) fn of_form(form: &mayi_core::form::Form, data: &[String]) -> Self {
        Confirmation::of(form, data).map_or(Self::Data, |it| Self::Confirmation(Some(it)))
    }

    /// The no that `outcome` amounts to, if it is one.
    pub(crate) fn refusal_in(&self, outcome: &Outcome) -> Option<Outcome> {
        match (outcome, self) {
            (Outcome::Declined(_) | Outcome::Cancelled, _) => Some(outcome.clone()),
            (Outcome::Accepted(answer), Self::Confirmation(Some(it))) if it.is_refused_by(answer) => {
                Some(Outcome::Declined(None))
            }
            _ => None,
        }
    }
}
