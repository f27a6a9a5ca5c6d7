//! The gate's risk step.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use mayi_core::Digest;
use tokio::time::Instant;

use super::approval::Case;
use super::decide::{Decision, Facts};
use crate::lock;
use crate::risk::{Assessment, Level, Subject};

/// The worst that the rules' risk checks find, if that is more than to proceed.
pub(super) async fn assess(
    case: &Case<'_>,
    facts: &Facts<'_>,
    decision: &Decision<'_>,
) -> Result<Option<Assessment>, String> {
    let Case { gateway, call, request, .. } = *case;
    let (mut worst, server) = (None::<Assessment>, gateway.server_name());
    for check in decision.rules.iter().filter_map(|rule| rule.risk.as_ref()) {
        let (arguments, scope) = (facts.arguments()?, facts.scope()?);
        let subject = Subject { server: &server, tool: facts.tool, arguments, scope, gateway: Some(gateway) };
        let found = check.assess(facts.config, &subject, call).await;
        if found.level > worst.as_ref().map_or(Level::Proceed, |worst| worst.level) {
            worst = Some(found);
        }
    }
    if worst.as_ref().is_some_and(|worst| worst.level == Level::Block) {
        return Ok(worst);
    }
    Ok(gateway.warnings.steady(request, worst, decision.expire().unwrap_or(gateway.options.expire)))
}

/// The warnings whose questions are open, by call.
///
/// Each leg of a call is scored again, and a scorer need not repeat itself. Without this, a lower score would
/// run a call that a person has just declined, and reworded reasons would ask them for ever.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<HashMap<Digest, (Assessment, Instant)>>);

impl Warnings {
    /// The warning that was shown, unless the new one is worse.
    fn steady(&self, call: Digest, new: Option<Assessment>, lifetime: Duration) -> Option<Assessment> {
        let (mut shown, now) = (lock(&self.0), Instant::now());
        shown.retain(|_, (_, until)| *until > now);
        // An unknown risk is not lower than any score.
        let rank = |it: &Assessment| it.risk.score.unwrap_or(f64::INFINITY);
        match (shown.get(&call), new) {
            (Some((old, _)), new) if new.as_ref().is_none_or(|new| rank(new) <= rank(old)) => {
                Some(old.clone())
            }
            (_, new) => new.inspect(|new| {
                shown.insert(call, (new.clone(), now + lifetime));
            }),
        }
    }

    pub(super) fn forget(&self, call: &Digest) {
        lock(&self.0).remove(call);
    }
}
