//! The steps by which a request is cleared or refused.

use std::sync::Arc;

use mayi_core::Approval;
use mayi_core::json::Object;
use mayi_inbox::Channel;

use super::approval::Case;
use super::budget::Use;
use super::card::{self, Edit};
use super::cleared::{Cleared, Reason};
use super::decide::{Decision, Facts, KnownHints};
use super::risk::Level;
use super::{Gate, edited, scoring, vetting};
use crate::call::{Block, Call, Host, Target};
use crate::config::{Action, Config, Hints, Via};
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
        let mut cleared = Cleared::new(self, call, request, reason, edit);
        cleared.is_a_step = !step.is_empty();
        Ok(cleared)
    }

    pub(super) fn facts<'a>(&'a self, config: &'a Config, tool: &'a str, arguments: &'a str) -> Facts<'a> {
        let mut facts = facts_of(&self.host, config, self.guarded.name(), tool, arguments);
        facts.is_hosts_own = self.guarded.host_tool().is_some();
        facts
    }

    /// Whether the rules take an entry of the server's list of tools out of the caller's.
    pub(crate) fn hides(&self, entry: &str) -> bool {
        let config = self.context.config.current();
        if !config.rules.iter().any(|rule| rule.hides()) {
            return false;
        }
        let entry = Object::parse(entry).unwrap_or_default();
        let name: String = entry.read("name").unwrap_or_default();
        self.facts(&config, &name, "{}")
            .is_hidden(KnownHints::Found(Hints::read(&entry.child("annotations"))))
    }
}

/// Whether the rules hide a tool from a caller, where its server has not started and so has no gate.
pub(crate) fn hides(host: &Host, server: &str, tool: &str) -> bool {
    let config = host.context.config.current();
    facts_of(host, &config, Some(server), tool, "{}").is_hidden(KnownHints::Missing)
}

fn facts_of<'a>(
    host: &'a Host,
    config: &'a Config,
    server: Option<&'a str>,
    tool: &'a str,
    arguments: &'a str,
) -> Facts<'a> {
    let mut facts = Facts::new(config, server, [tool, &host.caller.name, arguments]);
    (facts.person, facts.people) = (host.caller.person.as_deref(), Some(&*host.context.people));
    facts
}

async fn check_tool(
    gate: &Gate,
    call: &Arc<Call>,
    request: &Message,
    step: &str,
) -> Result<(Reason, Option<Box<Edit>>), Message> {
    let target = Target::of(request).map_err(|why| invalid(call, why))?;
    let mut overspent = None;
    loop {
        let config = gate.context.config.current();
        let facts = gate.facts(&config, &target.name, target.raw_arguments());
        let mut decision = decide(gate, call, &facts).await;
        // The host may bring a person's no, to a question that was asked under other rules or another score.
        if step.is_empty() && call.brings_reply() {
            decision.action = decision.action.max(Action::Ask);
        }
        decision.overspent = overspent.take();
        if decision.simply_allows() {
            return Ok((gate.unasked(|| decision.why_allowed()), None));
        }
        // Boxed, so that a call which is simply allowed does not pay for its size.
        match Box::pin(examine(gate, call, step, &target, &facts, &decision)).await? {
            Verdict::Run(reason, edit) => {
                let arguments = edit.as_ref().map(|edit| edit.after.to_string());
                let arguments = arguments.as_deref().unwrap_or(target.raw_arguments());
                Box::pin(charge(gate, call, step, (&target.name, arguments), &reason)).await?;
                return Ok((reason, edit));
            }
            Verdict::AskAgain => {}
            Verdict::Overspent(why) => overspent = Some(why),
        }
    }
}

/// Counts a call that is about to run against the limits that deny. Others may have used them up meanwhile.
async fn charge(
    gate: &Gate,
    call: &Arc<Call>,
    step: &str,
    (tool, arguments): (&str, &str),
    reason: &Reason,
) -> Result<(), Message> {
    let config = gate.context.config.current();
    if config.rules_for(tool).all(|rule| rule.limit.is_none()) {
        return Ok(());
    }
    let facts = gate.facts(&config, tool, arguments);
    let decision = decide(gate, call, &facts).await;
    let Err(why) = gate.within_budget((&facts, &decision), Action::Deny, Use::Charge).await else {
        return Ok(());
    };
    if let Reason::Approval(id) = reason {
        gate.overrule(id, &why).await;
    }
    let arguments = facts.arguments().map_err(|why| invalid(call, why))?;
    let case = Case::new(gate, call, step, Approval::new(tool, None, arguments.clone()));
    Err(case.block(Block::OverLimit(why)).await)
}

enum Verdict {
    Run(Reason, Option<Box<Edit>>),
    /// A yes was given on terms that no longer hold.
    AskAgain,
    /// It would have run unasked, but could not be counted.
    Overspent(String),
}

pub(super) enum Prepared<'a> {
    /// Its risk check found nothing, and its budget has room.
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
    if let Err(why) = gate.within_budget((facts, decision), Action::Deny, Use::Look).await {
        return Ok(Prepared::Blocked(case, Block::OverLimit(why)));
    }
    let overspent = gate.within_budget((facts, decision), Action::Ask, Use::Look).await.err();
    let overspent = overspent.or(decision.overspent.clone());

    match scoring::assess(&case, facts, decision).await.map_err(|why| invalid(call, why))? {
        Some(found) if found.level == Level::Block => return Ok(Prepared::Blocked(case, found.why())),
        Some(found) => case.approval.risk = Some(found.risk),
        None if decision.action == Action::Allow
            && overspent.is_none()
            && !awaits_a_person(&case, decision).await =>
        {
            return Ok(Prepared::Runs);
        }
        None => {}
    }

    if let Some(tool) = present(&mut case, facts, decision).await {
        if overspent.is_none() {
            case.approval.extras.grant = card::offer_grant(&case, decision, &tool);
        }
        // A flow's later blocks rely on what it sent, and a task has no result yet to tell the model in.
        let is_whole_call = step.is_empty() && call.request.body().get("task").is_none();
        if is_whole_call && case.via(decision) != Via::Host {
            case.approval.extras.edit = card::offer_edit(&case, decision, &tool);
        }
    }
    if let Some(why) = overspent {
        let own = case.approval.message.take().map(|message| format!("\n{message}")).unwrap_or_default();
        case.approval.message = Some(format!("mayi asks because {why}.{own}"));
    }
    Ok(Prepared::Asks(case))
}

/// A call that was asked about for being over its budget is decided by that question, even if there is room now.
async fn awaits_a_person(case: &Case<'_>, decision: &Decision<'_>) -> bool {
    decision.rules.iter().any(|rule| rule.limit.is_some())
        && case.gate.context.store.is_asked(&case.fingerprint(decision)).await.unwrap_or(true)
}

/// Lets a call run unasked, unless others have used up its budget since it was looked at.
async fn run_unasked(gate: &Gate, facts: &Facts<'_>, decision: &Decision<'_>, reason: Reason) -> Verdict {
    match gate.within_budget((facts, decision), Action::Ask, Use::Charge).await {
        Ok(()) => Verdict::Run(reason, None),
        Err(why) => Verdict::Overspent(why),
    }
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
        Prepared::Runs => {
            return Ok(run_unasked(gate, facts, decision, gate.unasked(|| decision.why_allowed())).await);
        }
        Prepared::Blocked(case, why) => return Err(case.block(why).await),
        Prepared::Asks(case) => case,
    };
    if let Some(arguments) = edited::in_progress(&case).await {
        let (reason, edit) = edited::clear(case, None, arguments).await?;
        return Ok(Verdict::Run(reason, Some(edit.into())));
    }
    if let Some(grant) = card::use_grant(&case, decision).await {
        return Ok(run_unasked(gate, facts, decision, Reason::Grant(grant)).await);
    }
    card::attach_preview(&mut case, facts, decision).await;
    let approved = case.ask(decision).await?;
    if !gate.accept_definition(call, &approved).await {
        case.overrule(&approved, "the tool's definition has changed since it was shown").await;
        return Ok(Verdict::AskAgain);
    }
    if let Some(arguments) = approved.edited().cloned() {
        let (reason, edit) = edited::clear(case, Some(approved), arguments).await?;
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
    if card::is_by_grant(&approved) {
        if !card::is_still_granted(&mut case, &decision).await {
            case.overrule(&approved, "the grant that settled it no longer covers it").await;
            return Ok(Verdict::AskAgain);
        }
        return Ok(run_unasked(gate, &facts, &decision, reason).await);
    }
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
    case.approval.extras.rules = vetting::source(facts, tool.as_deref());
    case.approval.extras.server_hint = case.gate.guarded.hint();
    if let Some(tool) = &tool {
        case.approval.extras.redefinition = case.gate.redefinition(facts.tool, tool).await;
    }
    tool
}

/// Reads the server's list of tools only if the decision depends on it.
pub(super) async fn decide<'a>(gate: &Gate, call: &Call, facts: &Facts<'a>) -> Decision<'a> {
    let (mut known, mut is_redefined) = (KnownHints::NotRead, false);
    loop {
        if let Ok(mut decision) = facts.decide(&gate.context.settings.policy, known) {
            if gate.guarded.must_ask() || (is_redefined && decision.rests_on_hints()) {
                decision.action = decision.action.max(Action::Ask);
            }
            return decision;
        }
        let tool = gate.guarded.find_tool(call, facts.tool).await;
        if let Some(tool) = &tool {
            is_redefined = gate.guarded.is_redefined(facts.tool, tool).await;
        }
        known = tool.map_or(KnownHints::Missing, |tool| KnownHints::Found(tool.hints));
    }
}

fn invalid(call: &Call, why: String) -> Message {
    call.error(INVALID_PARAMS, format!("mayi refused the call: {why}"))
}
