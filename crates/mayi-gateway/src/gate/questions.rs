//! What the rules say of a question that runs nothing. A rule that allows lets it be asked, and answers nothing.

use std::time::Duration;

use mayi_core::json::Object;
use mayi_inbox::Approvers;
use serde_json::json;

use super::decide::{Facts, KnownHints};
use crate::call::{Block, Caller};
use crate::config::{Action, Config, HOST_TOOLS, Hints, Policy, SCRIPTS};

/// Who must answer, and for how long at most.
type QuestionTerms = (Option<Approvers>, Option<Duration>);

/// The rules see a script's question as a call of the read-only tool `ask`.
pub(crate) fn terms_for_script(
    config: &Config,
    caller: &Caller,
    arguments: &str,
) -> Result<QuestionTerms, Block> {
    let mut annotations = Object::default();
    annotations.set("readOnlyHint", json!(true));
    let facts = Facts::new(config, Some(SCRIPTS), ["ask", &caller.name, arguments]);
    terms(&facts, Hints::read(&annotations), caller)
}

/// For the questions that a model asks through a `tool` of its host's.
pub(crate) fn terms_for_model(
    config: &Config,
    caller: &Caller,
    tool: &str,
    arguments: &str,
) -> Result<QuestionTerms, Block> {
    let mut facts = Facts::new(config, Some(HOST_TOOLS), [tool, &caller.name, arguments]);
    facts.is_hosts_own = true;
    terms(&facts, Hints::read(&Object::default()), caller)
}

fn terms(facts: &Facts<'_>, hints: Hints, caller: &Caller) -> Result<QuestionTerms, Block> {
    let decision = facts.decide(&Policy::default(), KnownHints::Found(hints));
    let decision = decision.map_err(|_| Block::Unreadable("the rules cannot be evaluated".into()))?;
    if decision.action == Action::Deny {
        return Err(decision.denial(facts));
    }
    match decision.approvers()? {
        Some(approvers) if approvers.excludes_requester() && caller.person.is_none() => {
            Err(Block::UnknownRequester)
        }
        approvers => Ok((approvers, decision.expire())),
    }
}
