//! The step that allows a tool call, denies it, or asks first.

mod catalog;
mod policy;

use std::sync::Arc;

use mayi_core::{Approval, Question};

pub(crate) use self::catalog::Catalog;
pub use self::policy::Policy;
use self::policy::Verdict;
use crate::ask::{NotRun, Prompt};
use crate::host::Call;
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;
use crate::wrap::Gateway;

/// Proof that a call may go to the server. Only [`check`] makes one.
pub(crate) struct Cleared<'a>(&'a Arc<Call>);

impl<'a> Cleared<'a> {
    pub(crate) fn call(self) -> &'a Arc<Call> {
        self.0
    }
}

/// Whether a server might take this for `tools/call`.
pub(crate) fn is_tool_call(method: &str) -> bool {
    method.trim_matches(|c: char| c.is_whitespace() || c.is_control()).eq_ignore_ascii_case("tools/call")
}

/// Clears the call, or returns the response that the host gets in its place.
pub(crate) async fn check<'a>(gateway: &Gateway, call: &'a Arc<Call>) -> Result<Cleared<'a>, Message> {
    if !is_tool_call(call.method()) {
        return Ok(Cleared(call));
    }
    let invalid = |why| call.error(INVALID_PARAMS, format!("mayi refused the call: {why}"));
    let target = call.target().map_err(invalid)?;
    let verdict = gateway.options.policy.verdict(&target.name);
    let tool = match verdict {
        Some(Verdict::Allow) => return Ok(Cleared(call)),
        Some(Verdict::Deny) => None,
        Some(Verdict::Ask) | None => gateway.catalog.find(gateway, call, &target.name).await,
    };
    if verdict.is_none() && tool.as_ref().is_some_and(|tool| tool.read_only) {
        return Ok(Cleared(call));
    }

    let arguments = target.arguments().map_err(|error| invalid(format!("in the arguments, {error}")))?;
    let approval = Approval::new(&target.name, tool.and_then(|tool| tool.description.clone()), arguments);
    let new = gateway.asker.question(
        Question::Approval(approval),
        gateway.server_name(),
        call.profile().name(),
        call.fingerprint(),
    );
    if verdict == Some(Verdict::Deny) {
        let why = format!("a rule denies the tool {:?}", target.name);
        let noted = gateway.options.store.note_blocked(&new, &why).await;
        let id = noted.inspect_err(|error| tracing::warn!("could not audit a blocked call: {error}")).ok();
        return Err(NotRun::blocked(id, why).respond(call));
    }

    let prompt = Prompt::new(new, Some(call.seat("approval")), std::slice::from_ref(call));
    let answered = gateway
        .asker
        .ask(prompt, call.unwanted())
        .await
        .map_err(|error| NotRun::failed(&error).respond(call))?;
    match answered.approved {
        Some(approved) if approved.covers(&call.fingerprint()) => Ok(Cleared(call)),
        _ => Err(gateway
            .upstream
            .ended(&call.id)
            .unwrap_or_else(|| NotRun::after(answered.id, &answered.outcome).respond(call))),
    }
}
