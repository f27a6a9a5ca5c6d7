//! The step that allows a tool call, denies it, or asks first.

mod catalog;
mod policy;

use std::sync::Arc;

use mayi_core::{Approval, Digest, Question};

pub(crate) use self::catalog::Catalog;
pub use self::policy::Policy;
use self::policy::Verdict;
use crate::Gateway;
use crate::ask::NotRun;
use crate::host::{Call, Target};
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;

/// Proof that a request may go to the server. Only [`check`] makes one.
pub(crate) struct Cleared<'a> {
    call: &'a Arc<Call>,
    request: Message,
}

impl<'a> Cleared<'a> {
    pub(crate) fn into_parts(self) -> (&'a Arc<Call>, Message) {
        (self.call, self.request)
    }
}

/// Whether a server might take this for `tools/call`.
pub(crate) fn is_tool_call(method: &str) -> bool {
    method.trim_matches(|c: char| c.is_whitespace() || c.is_control()).eq_ignore_ascii_case("tools/call")
}

/// Clears a request that `call` makes, or returns the response that takes its place.
pub(crate) async fn check<'a>(
    gateway: &Gateway,
    call: &'a Arc<Call>,
    request: Message,
    step: &str,
) -> Result<Cleared<'a>, Message> {
    if is_tool_call(call.method()) {
        check_tool(gateway, call, &request, step).await?;
    }
    Ok(Cleared { call, request })
}

async fn check_tool(
    gateway: &Gateway,
    call: &Arc<Call>,
    request: &Message,
    step: &str,
) -> Result<(), Message> {
    let invalid = |why| call.error(INVALID_PARAMS, format!("mayi refused the call: {why}"));
    let target = Target::of(request).map_err(invalid)?;
    let verdict = gateway.options.policy.verdict(&target.name);
    let tool = match verdict {
        Some(Verdict::Allow) => return Ok(()),
        Some(Verdict::Deny) => None,
        Some(Verdict::Ask) | None => gateway.catalog.find(gateway, call, &target.name).await,
    };
    if verdict.is_none() && tool.as_ref().is_some_and(|tool| tool.read_only) {
        return Ok(());
    }

    let arguments = target.arguments().map_err(|error| invalid(format!("in the arguments, {error}")))?;
    let whole = call.fingerprint().to_string();
    let fingerprint = Digest::of(&[&whole, step, &gateway.identity, &target.name, &arguments.canonical()]);
    let approval = Approval::new(&target.name, tool.and_then(|tool| tool.description.clone()), arguments);
    let asker = &gateway.host.asker;
    let prompt =
        asker.prompt(Question::Approval(approval), gateway.server_name(), call.profile().name(), fingerprint);
    if verdict == Some(Verdict::Deny) {
        let why = format!("a rule denies the tool {:?}", target.name);
        let noted = gateway.options.store.note_blocked(&prompt.new, &why).await;
        let id = noted.inspect_err(|error| tracing::warn!("could not audit a blocked call: {error}")).ok();
        return Err(NotRun::blocked(id, why).respond(call));
    }

    // Boxed, so that a call which needs no approval does not pay for its size.
    let answered = Box::pin(asker.ask(prompt.within(call, "approval"), gateway.unwanted(call))).await;
    let answered = answered.map_err(|error| NotRun::failed(&error).respond(call))?;
    match answered.approved {
        Some(approved) if approved.covers(&fingerprint) => Ok(()),
        _ => Err(gateway
            .upstream
            .ended(&call.id)
            .unwrap_or_else(|| NotRun::after(answered.id, &answered.outcome).respond(call))),
    }
}
