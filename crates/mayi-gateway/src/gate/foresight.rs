//! What the gate will make of a call that a hook tells of, before the host makes it.

use std::sync::Arc;

use mayi_core::Question;
use mayi_core::text::{visible, visible_line};
use mayi_inbox::NewQuestion;

use super::check::{Prepared, decide, prepare};
use super::{Gate, card};
use crate::ask::Terms;
use crate::call::{Call, Target};
use crate::config::{Action, Via};
use crate::wire::Message;

/// What the rules alone say. It takes no store and no scorer to tell.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Position {
    NoRule,
    Allow,
    /// It depends on a person, a grant or a risk check.
    Examine,
    /// The same, and no answer in the host counts.
    ExamineInInbox,
    Deny,
}

/// The question that a call will bring.
pub(crate) struct Foreseen {
    pub(super) new: NewQuestion,
    pub(super) terms: Terms,
}

impl Gate {
    pub(crate) async fn position(&self, call: &Call) -> Position {
        let Ok(target) = call.target() else { return Position::Deny };
        let config = self.context.config.current();
        let decision = decide(self, call, &self.facts(&config, &target.name, target.raw_arguments())).await;
        match decision.action {
            _ if decision.rules.is_empty() => Position::NoRule,
            Action::Deny => Position::Deny,
            _ if decision.simply_allows() => Position::Allow,
            _ if decision.names_approvers() || decision.via() == Some(Via::Inbox) => Position::ExamineInInbox,
            _ => Position::Examine,
        }
    }

    /// The question that `request` will bring, if it is a new one and the host's word may decide it.
    ///
    /// In any doubt there is none. The call itself then meets the gate, which fails closed.
    pub(crate) async fn foresee(&self, call: &Arc<Call>, request: &Message) -> Option<Foreseen> {
        let target = Target::of(request).ok()?;
        let config = self.context.config.current();
        let facts = self.facts(&config, &target.name, target.raw_arguments());
        let decision = decide(self, call, &facts).await;
        if decision.simply_allows() {
            return None;
        }
        let Ok(Prepared::Asks(mut case)) = prepare(self, call, "", &facts, &decision).await else {
            return None;
        };
        if case.via(&decision) == Via::Inbox {
            return None;
        }
        let (store, new) = (&self.context.store, case.question(&decision).ok()?.new);
        if store.is_asked(&new.fingerprint).await.ok()?
            || store.has_grant(&new, &self.host.connection).await.ok()?
        {
            return None;
        }
        card::attach_preview(&mut case, &facts, &decision).await;
        let prompt = case.question(&decision).ok()?;
        Some(Foreseen { new: prompt.new, terms: prompt.terms })
    }
}

impl Foreseen {
    /// What the host's prompt must show besides the call: the rule's message, and any warning.
    pub(crate) fn reason(&self) -> String {
        let mut lines = Vec::new();
        if let Question::Approval(approval) = &self.new.question {
            lines.extend(approval.risk.iter().map(|risk| format!("⚠ {}", visible_line(&risk.to_string()))));
            lines.extend(approval.extras.redefinition.iter().map(|change| change.describe()));
            lines.extend(approval.message.iter().map(|message| visible(message.trim()).into_owned()));
        }
        let place = if self.terms.via == Via::Host { "here" } else { "here or in the inbox" };
        lines.push(format!("mayi asks about this call. Answer {place}."));
        lines.join("\n")
    }
}
