//! A call whose arguments a person edited meets the rules and the risk check again.

use mayi_core::Approval;
use mayi_core::json::Exact;
use mayi_inbox::Approved;

use super::approval::Case;
use super::card::{self, Edit};
use super::check::{decide, present};
use super::cleared::Reason;
use super::decide::{Decision, Facts};
use super::risk::Level;
use super::scoring;
use crate::call::Block;
use crate::config::Action;
use crate::wire::Message;

/// Clears the arguments `after`, which `approved` gives in place of those of `shown`, or refuses them.
pub(super) async fn clear(
    mut shown: Case<'_>,
    mut approved: Approved,
    after: Exact,
) -> Result<(Reason, Edit), Message> {
    let Case { gate, call, .. } = shown;
    // The approval is used up, so the identical call must not start again from the model's arguments.
    call.hold();
    let tool = shown.approval.tool.clone();
    let mut edit = Edit { before: shown.approval.arguments.clone(), after };
    loop {
        let config = gate.context.config.current();
        let texts = [shown.approval.arguments.to_string(), edit.after.to_string()];
        let [old, facts] = texts.each_ref().map(|arguments| gate.facts(&config, &tool, arguments));
        let (before, after) = (decide(gate, call, &old).await, decide(gate, call, &facts).await);
        let mut case = Case::new(gate, call, "edited", Approval::new(&tool, None, edit.after.clone()));
        if let Err(why) = screen(&mut case, &facts, &after).await {
            case.overrule(&approved, "the edited call was blocked, and the audit says why").await;
            return Err(edit.told(case.block(why).await));
        }
        let why = card::must_ask_again([&shown, &case], [&before, &after]);
        let other_approvers = || (!after.is_met_by(&approved)).then(|| Block::ApproversChanged.to_string());
        let Some(why) = why.map(String::from).or_else(other_approvers) else {
            gate.warnings.forget(&case.request);
            return Ok((Reason::Approval(approved.entry().id.clone()), edit));
        };
        case.overrule(&approved, &why).await;
        if let Some(tool) = present(&mut case, &facts, &after).await {
            case.approval.extras.edit = card::offer_edit(&case, &after, &tool);
        }
        card::attach_preview(&mut case, &facts, &after).await;
        approved = case.ask(&after).await.map_err(|refusal| edit.told(refusal))?;
        if let Some(again) = approved.edited() {
            edit.after = again.clone();
        }
        shown = case;
    }
}

/// Fails with why the call is blocked. A warning is added to the case.
async fn screen(case: &mut Case<'_>, facts: &Facts<'_>, decision: &Decision<'_>) -> Result<(), Block> {
    if decision.action == Action::Deny {
        return Err(decision.denial(facts));
    }
    match scoring::assess(case, facts, decision).await.map_err(Block::Unreadable)? {
        Some(found) if found.level == Level::Block => return Err(found.why()),
        found => case.approval.risk = found.map(|found| found.risk),
    }
    Ok(())
}
