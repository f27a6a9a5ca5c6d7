//! A call whose arguments a person edited meets the rules and the risk check again.

use mayi_core::Approval;
use mayi_core::json::Exact;
use mayi_inbox::Approved;

use super::approval::Case;
use super::card::{self, Edit};
use super::decide::{Decision, Facts};
use super::{Action, OTHER_APPROVERS, decide, present, scoring};
use crate::config::Config;
use crate::risk::Level;
use crate::wire::Message;

/// Clears the arguments `after`, which `approved` gives in place of those of `shown`, or refuses them.
pub(super) async fn clear(
    mut shown: Case<'_>,
    mut approved: Approved,
    after: Exact,
) -> Result<Edit, Message> {
    let Case { gateway, call, .. } = shown;
    // The approval is used up, so a next leg must not start again from the model's arguments.
    call.hold();
    let tool = shown.approval.tool.clone();
    let mut edit = Edit { before: shown.approval.arguments.clone(), after };
    loop {
        let config = gateway.options.config.current();
        let texts = [shown.approval.arguments.to_string(), edit.after.to_string()];
        let [old, facts] = texts.each_ref().map(|arguments| facts_of(&shown, &config, &tool, arguments));
        let (before, after) = (decide(gateway, call, &old).await, decide(gateway, call, &facts).await);
        let mut case = Case::new(gateway, call, "edited", Approval::new(&tool, None, edit.after.clone()));
        if let Err(why) = screen(&mut case, &facts, &after).await {
            case.overrule(&approved, "the edited call was blocked, and the audit says why").await;
            return Err(edit.told(case.block(why).await));
        }
        let why = card::must_ask_again([&shown, &case], [&before, &after]);
        let Some(why) = why.or((!after.is_met_by(&approved)).then_some(OTHER_APPROVERS)) else {
            gateway.warnings.forget(&case.request);
            return Ok(edit);
        };
        case.overrule(&approved, why).await;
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

fn facts_of<'a>(case: &Case<'a>, config: &'a Config, tool: &'a str, arguments: &'a str) -> Facts<'a> {
    Facts::new(config, case.gateway.name.as_deref(), [tool, &case.gateway.host.caller.name, arguments])
}

/// Fails with why the call is blocked. A warning is added to the case.
async fn screen(case: &mut Case<'_>, facts: &Facts<'_>, decision: &Decision<'_>) -> Result<(), String> {
    if decision.action == Action::Deny {
        return Err(decision.denial(facts));
    }
    match scoring::assess(case, facts, decision).await? {
        Some(found) if found.level == Level::Block => return Err(found.why()),
        found => case.approval.risk = found.map(|found| found.risk),
    }
    Ok(())
}
