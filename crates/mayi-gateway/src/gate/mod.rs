//! The step that allows a tool call, denies it, or asks first.

mod approval;
mod card;
mod catalog;
mod decide;
mod edited;
mod explain;
mod hints;
mod policy;
mod rule;
mod scoring;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use mayi_core::Approval;
use mayi_inbox::Channel;

use self::approval::Case;
use self::card::Edit;
pub(crate) use self::catalog::Catalog;
use self::catalog::Tool;
use self::decide::{Decision, Facts, Listing};
pub use self::explain::{CheckedConfig, Trial};
use self::policy::Action;
pub use self::policy::Policy;
pub(crate) use self::rule::Rule;
pub(crate) use self::scoring::Warnings;
use crate::config::Config;
use crate::host::{Call, Target};
use crate::risk::Level;
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;
use crate::{Gateway, Via};

const OTHER_APPROVERS: &str = "who must approve the call has changed since it was asked";

/// Proof that a request may go to the server. Only [`check`] makes one.
pub(crate) struct Cleared<'a> {
    call: &'a Arc<Call>,
    request: Message,
    /// What a person changed in the request, of which the model must be told.
    pub(crate) edit: Option<Box<Edit>>,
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
    let edit =
        if is_tool_call(call.method()) { check_tool(gateway, call, &request, step).await? } else { None };
    let request = match &edit {
        Some(edit) => request.edited(|params| params.set("arguments", &edit.after)),
        None => request,
    };
    Ok(Cleared { call, request, edit })
}

async fn check_tool(
    gateway: &Gateway,
    call: &Arc<Call>,
    request: &Message,
    step: &str,
) -> Result<Option<Box<Edit>>, Message> {
    let target = Target::of(request).map_err(|why| invalid(call, why))?;
    loop {
        let config = gateway.options.config.current();
        let facts = facts(gateway, &config, &target);
        let mut decision = decide(gateway, call, &facts).await;
        // The host may bring a person's no, to a question that was asked under other rules or another score.
        if step.is_empty() && call.brings_reply() {
            decision.action = decision.action.max(Action::Ask);
        }
        if decision.action == Action::Allow && decision.rules.iter().all(|rule| rule.risk.is_none()) {
            return Ok(None);
        }
        // Boxed, so that a call which is simply allowed does not pay for its size.
        match Box::pin(examine(gateway, call, step, &target, &facts, &decision)).await? {
            Verdict::Run(edit) => return Ok(edit),
            Verdict::AskAgain => {}
        }
    }
}

enum Verdict {
    Run(Option<Box<Edit>>),
    /// A yes was given on terms that no longer hold.
    AskAgain,
}

/// The steps for a call that is not simply allowed.
async fn examine(
    gateway: &Gateway,
    call: &Arc<Call>,
    step: &str,
    target: &Target<'_>,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Result<Verdict, Message> {
    let arguments = facts.arguments().map_err(|why| invalid(call, why))?;
    let mut case = Case::new(gateway, call, step, Approval::new(facts.tool, None, arguments.clone()));
    if decision.action == Action::Deny {
        return Err(case.block(decision.denial(facts)).await);
    }

    match scoring::assess(&case, facts, decision).await.map_err(|why| invalid(call, why))? {
        Some(found) if found.level == Level::Block => return Err(case.block(found.why()).await),
        Some(found) => case.approval.risk = Some(found.risk),
        None if decision.action == Action::Allow => return Ok(Verdict::Run(None)),
        None => {}
    }

    let has_card = case.via(decision) != Via::Host;
    if let Some(tool) = present(&mut case, facts, decision).await.filter(|_| has_card) {
        case.approval.extras.grant = card::offer_grant(&case, decision, &tool);
        // A flow's later blocks rely on what it sent, and a task has no result yet to tell the model in.
        if step.is_empty() && call.request.body().get("task").is_none() {
            case.approval.extras.edit = card::offer_edit(&case, decision, &tool);
        }
    }
    if card::is_granted(&case, decision).await {
        return Ok(Verdict::Run(None));
    }
    card::attach_preview(&mut case, facts, decision).await;
    let approved = case.ask(decision).await?;
    if let Some(arguments) = approved.edited().cloned() {
        return edited::clear(case, approved, arguments).await.map(|edit| Verdict::Run(Some(edit.into())));
    }

    // While the person thought, the rules may have changed, or where a path leads.
    let (asked_via, asked_under) = (case.via(decision), facts.config);
    let config = gateway.options.config.current();
    let facts = self::facts(gateway, &config, target);
    let decision = decide(gateway, call, &facts).await;
    if decision.action == Action::Deny {
        case.overrule(&approved, "a rule now denies the call").await;
        return Err(case.block(decision.denial(&facts)).await);
    }
    if !decision.is_met_by(&approved) {
        case.overrule(&approved, OTHER_APPROVERS).await;
        return Err(case.block(OTHER_APPROVERS.into()).await);
    }
    let in_host = approved
        .entry()
        .settlement
        .as_ref()
        .and_then(|it| it.by.as_ref())
        .is_some_and(|by| by.channel == Channel::Host);
    if in_host && decision.action == Action::Ask && ![asked_via, Via::Host].contains(&case.via(&decision)) {
        case.overrule(&approved, "a rule no longer takes the word of the host's dialog").await;
        return Ok(Verdict::AskAgain);
    }
    // A scorer is not asked twice under the same rules.
    if !std::ptr::eq(asked_under, &*config) {
        let found = scoring::assess(&case, &facts, &decision).await.map_err(|why| invalid(call, why))?;
        let shown = case.approval.risk.as_ref().map(|risk| risk.headline());
        if found.is_some_and(|found| found.level == Level::Block || Some(found.risk.headline()) != shown) {
            case.overrule(&approved, "a risk check now says more than was shown").await;
            return Ok(Verdict::AskAgain);
        }
        gateway.warnings.forget(&case.request);
    }
    card::start_grant(&case, approved).await;
    Ok(Verdict::Run(None))
}

/// Adds what the server and the rule say of a call. Returns its tool, if the server lists it.
async fn present(case: &mut Case<'_>, facts: &Facts<'_>, decision: &Decision<'_>) -> Option<Arc<Tool>> {
    let tool = case.gateway.catalog.find(case.gateway, case.call, facts.tool).await;
    case.approval.description = tool.as_ref().and_then(|tool| tool.description.clone());
    case.approval.message = decision.message(facts);
    tool
}

fn facts<'a>(gateway: &'a Gateway, config: &'a Config, target: &'a Target<'_>) -> Facts<'a> {
    Facts::new(
        config,
        gateway.name.as_deref(),
        [&target.name, &gateway.host.caller.name, target.raw_arguments()],
    )
}

/// Reads the server's list of tools only if the decision depends on it.
async fn decide<'a>(gateway: &Gateway, call: &Call, facts: &Facts<'a>) -> Decision<'a> {
    let mut listing = Listing::NotRead;
    loop {
        if let Ok(decision) = facts.decide(&gateway.options.policy, listing) {
            return decision;
        }
        let tool = gateway.catalog.find(gateway, call, facts.tool).await;
        listing = tool.map_or(Listing::Missing, |tool| Listing::Found(tool.hints));
    }
}

fn invalid(call: &Call, why: String) -> Message {
    call.error(INVALID_PARAMS, format!("mayi refused the call: {why}"))
}
