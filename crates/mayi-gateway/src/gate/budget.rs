//! The gate's step for a rule's `limit`.

use mayi_core::Digest;
use mayi_inbox::Spending;

use super::Gate;
use super::decide::{Decision, Facts};
use crate::config::{Action, Limit, Rule};

/// Whether to use the budget, or only to look at it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Look,
    Charge,
}

impl Gate {
    /// Goes through the limits that lead to `over`, and says why the call is over one. If the store or the
    /// amount cannot be read, it is.
    pub(super) async fn within_budget(
        &self,
        (facts, decision): (&Facts<'_>, &Decision<'_>),
        over: Action,
        usage: Use,
    ) -> Result<(), String> {
        for rule in &decision.rules {
            let Some(limit) = rule.limit.as_ref().filter(|limit| limit.over(rule.action) == over) else {
                continue;
            };
            let unclear = |why: String| format!("the limit of {rule} cannot be checked: {why}");
            let spending = spending(rule, limit, facts).map_err(unclear)?;
            let has_room = match usage {
                Use::Look => self.context.store.can_afford(&spending).await,
                Use::Charge => self.context.store.charge(&spending).await,
            };
            if !has_room.map_err(|error| unclear(error.to_string()))? {
                return Err(format!("it is over the limit of {rule}, which is {limit}"));
            }
        }
        Ok(())
    }
}

fn spending(rule: &Rule, limit: &Limit, facts: &Facts<'_>) -> Result<Spending, String> {
    // A rule with an id keeps its count when its keys are edited.
    let name = rule.id.clone().unwrap_or_else(|| rule.criteria());
    let caller = if limit.shared { "" } else { facts.caller };
    Ok(Spending {
        budget: Digest::of(&[&name, &limit.measure(), caller]),
        amount: limit.amount(|| facts.scope().cloned())?,
        most: limit.most(),
        period: limit.per.0,
    })
}
