//! The gate's risk step.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::Digest;

use super::approval::Case;
use super::decide::{Decision, Facts};
use super::risk::{self, Assessment, Level, Subject};
use crate::context::Expiring;

/// The worst that the rules' risk checks find, if that is more than to proceed.
pub(super) async fn assess(
    case: &Case<'_>,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Result<Option<Assessment>, String> {
    let Case { gate, call, request, .. } = *case;
    let (mut worst, server) = (None::<Assessment>, gate.guarded.server_name());
    for check in decision.rules.iter().filter_map(|rule| rule.risk.as_ref()) {
        let (arguments, scope) = (facts.arguments()?, facts.scope()?);
        let subject = Subject {
            server: &server,
            tool: facts.tool,
            arguments,
            scope,
            own: Some(gate),
            others: gate.others.clone(),
        };
        let found = risk::assess(check, facts.config, &subject, call).await;
        if found.level > worst.as_ref().map_or(Level::Proceed, |worst| worst.level) {
            worst = Some(found);
        }
    }
    if worst.as_ref().is_some_and(|worst| worst.level == Level::Block) {
        return Ok(worst);
    }
    Ok(gate.warnings.steady(request, worst, decision.expire().unwrap_or(gate.context.settings.expire)))
}

/// The warnings whose questions are open, by call.
///
/// Each request of a call is scored again, and a scorer need not repeat itself. Without this, a lower score would
/// run a call that a person has just declined, and reworded reasons would ask them for ever.
#[derive(Clone, Default)]
pub(crate) struct Warnings(Arc<Expiring<Digest, Assessment>>);

impl Warnings {
    /// The warning that was shown, unless the new one is worse.
    fn steady(&self, call: Digest, new: Option<Assessment>, lifetime: Duration) -> Option<Assessment> {
        // An unknown risk is not lower than any score.
        let rank = |it: &Assessment| it.risk.score.unwrap_or(f64::INFINITY);
        match (self.0.get(&call), new) {
            (Some(shown), Some(new)) if rank(&new) <= rank(&shown) => Some(shown),
            (shown, None) => shown,
            (_, Some(new)) => {
                self.0.insert(call, new.clone(), lifetime);
                Some(new)
            }
        }
    }

    pub(super) fn forget(&self, call: &Digest) {
        self.0.remove(call);
    }
}
