//! What the rules say of a script's question. They see it as a call of the read-only tool `ask`.

use std::time::Duration;

use mayi_core::json::Object;
use mayi_inbox::Approvers;
use serde_json::json;

use super::decide::{Facts, KnownHints};
use crate::call::{Block, Caller};
use crate::config::{Action, Hints, Policy, SCRIPTS};
use crate::context::Context;

pub(crate) struct ScriptTerms {
    pub(crate) approvers: Option<Approvers>,
    /// How long it may stay open.
    pub(crate) expire: Option<Duration>,
    pub(crate) allows_phone: bool,
}

/// A rule that allows lets it be asked, and answers nothing.
pub(crate) fn terms_for_script(
    context: &Context,
    caller: &Caller,
    arguments: &str,
) -> Result<ScriptTerms, Block> {
    let mut annotations = Object::default();
    annotations.set("readOnlyHint", json!(true));
    let config = context.config.current();
    let mut facts = Facts::new(&config, Some(SCRIPTS), ["ask", &caller.name, arguments]);
    (facts.person, facts.people) = (caller.person.as_deref(), Some(&*context.people));
    let decision = facts.decide(&Policy::default(), KnownHints::Found(Hints::read(&annotations)));
    let decision = decision.map_err(|_| Block::Unreadable("the rules cannot be evaluated".into()))?;
    if decision.action == Action::Deny {
        return Err(decision.denial(&facts));
    }
    match decision.approvers()? {
        Some(approvers) if approvers.excludes_requester() && caller.person.is_none() => {
            Err(Block::UnknownRequester)
        }
        approvers => {
            Ok(ScriptTerms { approvers, expire: decision.expire(), allows_phone: decision.allows_phone() })
        }
    }
}
