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

/// The edits whose own questions are open, by the model's request. Its approval is used up by then, and the
/// identical call must not start again from the model's arguments, in this process or another.
const SHELF: &str = "edit";

/// The edit of this call that waits for a second yes, if there is one.
pub(super) async fn in_progress(case: &Case<'_>) -> Option<Exact> {
    case.approval.extras.edit.as_ref()?;
    let kept = case.gate.context.store.shelf(SHELF).get(&case.request.to_string()).await;
    Exact::parse(&kept.ok()??.value).ok()
}

/// Clears the arguments `after` in place of those of `shown`, or refuses them. Without `approved`, they were
/// found [`in_progress`].
pub(super) async fn clear(
    shown: Case<'_>,
    approved: Option<Approved>,
    after: Exact,
) -> Result<(Reason, Edit), Message> {
    let (gate, key) = (shown.gate, shown.request.to_string());
    let mut is_kept = approved.is_none();
    let cleared = settle(shown, approved, after, (&key, &mut is_kept)).await;
    if is_kept && let Err(error) = gate.context.store.shelf(SHELF).remove(&key).await {
        tracing::warn!("could not forget an edit, so the identical call will ask about it again: {error}");
    }
    cleared
}

async fn settle(
    mut shown: Case<'_>,
    mut approved: Option<Approved>,
    after: Exact,
    (key, is_kept): (&str, &mut bool),
) -> Result<(Reason, Edit), Message> {
    let Case { gate, call, .. } = shown;
    let tool = shown.approval.tool.clone();
    let mut edit = Edit { before: shown.approval.arguments.clone(), after };
    loop {
        let config = gate.context.config.current();
        let texts = [shown.approval.arguments.to_string(), edit.after.to_string()];
        let [old, facts] = texts.each_ref().map(|arguments| gate.facts(&config, &tool, arguments));
        let (before, after) = (decide(gate, call, &old).await, decide(gate, call, &facts).await);
        let mut case = Case::new(gate, call, "edited", Approval::new(&tool, None, edit.after.clone()));
        if let Err(why) = screen(&mut case, &facts, &after).await {
            if let Some(approved) = &approved {
                case.overrule(approved, &format!("as edited, {}", why.bare())).await;
            }
            return Err(edit.told(case.block(why).await));
        }
        if let Some(approved) = &approved {
            let why = card::must_ask_again([&shown, &case], [&before, &after]);
            let other_approvers =
                || (!after.is_met_by(approved)).then(|| Block::ApproversChanged.to_string());
            let Some(why) = why.map(String::from).or_else(other_approvers) else {
                gate.warnings.forget(&case.request);
                return Ok((Reason::Approval(approved.entry().id.clone()), edit));
            };
            // Its question's outcome waits as long again as the question does.
            let lifetime = 2 * after.expire().unwrap_or(gate.context.settings.expire);
            *is_kept = true;
            if gate.context.store.shelf(SHELF).put(key, &texts[1], lifetime).await.is_err() {
                call.hold();
            }
            case.overrule(approved, &why).await;
        }
        if let Some(tool) = present(&mut case, &facts, &after).await {
            case.approval.extras.edit = card::offer_edit(&case, &after, &tool);
        }
        card::attach_preview(&mut case, &facts, &after).await;
        let yes = case.ask(&after).await.map_err(|refusal| edit.told(refusal))?;
        if let Some(again) = yes.edited() {
            edit.after = again.clone();
        }
        (shown, approved) = (case, Some(yes));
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
