//! The steps by which a request is cleared or refused.

use std::sync::Arc;

use mayi_core::Approval;
use mayi_inbox::Channel;

use super::approval::Case;
use super::card::{self, Edit};
use super::cleared::{Cleared, Reason};
use super::decide::{Decision, Facts, KnownHints};
use super::risk::Level;
use super::{Gate, edited, scoring};
use crate::call::{Block, Call, Target};
use crate::config::{Action, Config, Via};
use crate::upstream::{Tool, is_tool_call};
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;

impl Gate {
    /// Clears a request that `call` makes, or returns the response that takes its place.
    pub(crate) async fn check<'a>(
        &'a self,
        call: &'a Arc<Call>,
        request: Message,
        step: &str,
    ) -> Result<Cleared<'a>, Message> {
        if !is_tool_call(call.method()) {
            return Ok(Cleared::new(self, call, request, Reason::NotATool, None));
        }
        let (reason, edit) = check_tool(self, call, &request, step).await?;
        Ok(Cleared::new(self, call, request, reason, edit))
    }

    pub(super) fn facts<'a>(&'a self, config: &'a Config, tool: &'a str, arguments: &'a str) -> Facts<'a> {
        let mut facts = Facts::new(config, self.guarded.name(), [tool, &self.host.caller.name, arguments]);
        facts.is_hosts_own = self.guarded.host_tool().is_some();
        facts
    }
}

async fn check_tool(
    gate: &Gate,
    call: &Arc<Call>,
    request: &Message,
    step: &str,
) -> Result<(Reason, Option<Box<Edit>>), Message> {
    let target = Target::of(request).map_err(|why| invalid(call, why))?;
    loop {
        let config = gate.context.config.current();
        let facts = gate.facts(&config, &target.name, target.raw_arguments());
        let mut decision = decide(gate, call, &facts).await;
        // The host may bring a person's no, to a question that was asked under other rules or another score.
        if step.is_empty() && call.brings_reply() {
            decision.action = decision.action.max(Action::Ask);
        }
        if decision.simply_allows() {
            return Ok((Reason::Rule, None));
        }
        // Boxed, so that a call which is simply allowed does not pay for its size.
        match Box::pin(examine(gate, call, step, &target, &facts, &decision)).await? {
            Verdict::Run(reason, edit) => return Ok((reason, edit)),
            Verdict::AskAgain => {}
        }
    }
}

enum Verdict {
    Run(Reason, Option<Box<Edit>>),
    /// A yes was given on terms that no longer hold.
    AskAgain,
}

pub(super) enum Prepared<'a> {
    /// Its risk check found nothing.
    Runs,
    Blocked(Case<'a>, Block),
    /// Unless a grant covers it.
    Asks(Case<'a>),
}

/// The first steps for a call that is not simply allowed. They leave nothing in the store.
pub(super) async fn prepare<'a>(
    gate: &'a Gate,
    call: &'a Arc<Call>,
    step: &str,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Result<Prepared<'a>, Message> {
    let arguments = facts.arguments().map_err(|why| invalid(call, why))?;
    let mut case = Case::new(gate, call, step, Approval::new(facts.tool, None, arguments.clone()));
    if decision.action == Action::Deny {
        return Ok(Prepared::Blocked(case, decision.denial(facts)));
    }

    match scoring::assess(&case, facts, decision).await.map_err(|why| invalid(call, why))? {
        Some(found) if found.level == Level::Block => return Ok(Prepared::Blocked(case, found.why())),
        Some(found) => case.approval.risk = Some(found.risk),
        None if decision.action == Action::Allow => return Ok(Prepared::Runs),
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
    Ok(Prepared::Asks(case))
}

/// All the steps for a call that is not simply allowed.
async fn examine(
    gate: &Gate,
    call: &Arc<Call>,
    step: &str,
    target: &Target<'_>,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Result<Verdict, Message> {
    let mut case = match prepare(gate, call, step, facts, decision).await? {
        Prepared::Runs => return Ok(Verdict::Run(Reason::Rule, None)),
        Prepared::Blocked(case, why) => return Err(case.block(why).await),
        Prepared::Asks(case) => case,
    };
    if card::is_granted(&case, decision).await {
        return Ok(Verdict::Run(Reason::Grant, None));
    }
    card::attach_preview(&mut case, facts, decision).await;
    let approved = case.ask(decision).await?;
    if let Some(arguments) = approved.edited().cloned() {
        let (reason, edit) = edited::clear(case, approved, arguments).await?;
        return Ok(Verdict::Run(reason, Some(edit.into())));
    }

    // While the person thought, the rules may have changed, or where a path leads.
    let (asked_via, asked_under) = (case.via(decision), facts.config);
    let config = gate.context.config.current();
    let facts = gate.facts(&config, &target.name, target.raw_arguments());
    let decision = decide(gate, call, &facts).await;
    if decision.action == Action::Deny {
        case.overrule(&approved, "a rule now denies the call").await;
        return Err(case.block(decision.denial(&facts)).await);
    }
    if !decision.is_met_by(&approved) {
        case.overrule(&approved, &Block::ApproversChanged.to_string()).await;
        return Err(case.block(Block::ApproversChanged).await);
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
        gate.warnings.forget(&case.request);
    }
    let reason = Reason::Approval(approved.entry().id.clone());
    card::start_grant(&case, approved).await;
    Ok(Verdict::Run(reason, None))
}

/// Adds what the server and the rule say of a call. Returns its tool, if the server lists it.
pub(super) async fn present(
    case: &mut Case<'_>,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Option<Arc<Tool>> {
    let tool = case.gate.guarded.find_tool(case.call, facts.tool).await;
    case.approval.description = tool.as_ref().and_then(|tool| tool.description.clone());
    case.approval.message = decision.message(facts);
    tool
}

/// Reads the server's list of tools only if the decision depends on it.
pub(super) async fn decide<'a>(gate: &Gate, call: &Call, facts: &Facts<'a>) -> Decision<'a> {
    let mut known = KnownHints::NotRead;
    loop {
        if let Ok(mut decision) = facts.decide(&gate.context.settings.policy, known) {
            if gate.guarded.must_ask() {
                decision.action = decision.action.max(Action::Ask);
            }
            return decision;
        }
        let tool = gate.guarded.find_tool(call, facts.tool).await;
        known = tool.map_or(KnownHints::Missing, |tool| KnownHints::Found(tool.hints));
    }
}

fn invalid(call: &Call, why: String) -> Message {
    call.error(INVALID_PARAMS, format!("mayi refused the call: {why}"))
}
