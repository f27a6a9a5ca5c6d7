//! The risk check before a write: a scorer gives a score from 0 to 100, and thresholds say what follows.
//!
//! A rule or a flow holds a [`Check`], and runs it with [`assess`].

mod blockaid;
mod endpoint;
mod scorer;

use std::sync::{Arc, Weak};

use mayi_core::Risk;
use mayi_core::json::Exact;
use mayi_core::text::visible_line;

use super::{Gate, Gates};
use crate::call::{Block, Call};
use crate::config::expr::Scope;
use crate::config::{Check, Config, OnFailure, Scorer};

/// What is scored.
pub(crate) struct Subject<'a> {
    /// The server's name, and the tool's as that server knows it.
    pub(crate) server: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) arguments: &'a Exact,
    /// What the check's `input` can read.
    pub(crate) scope: &'a Scope,
    /// Where a scorer's tool is, if the scorer names no server.
    pub(crate) own: Option<&'a Gate>,
    /// The servers that a scorer may name.
    pub(crate) others: Option<Weak<dyn Gates>>,
}

/// What follows from a score, from the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    Proceed,
    Confirm,
    Block,
}

#[derive(Clone, Debug)]
pub(crate) struct Assessment {
    pub(crate) level: Level,
    /// For `Approval::risk`, which every place that asks shows.
    pub(crate) risk: Risk,
}

impl Assessment {
    /// Why the call is blocked.
    pub(crate) fn why(&self) -> Block {
        Block::Risk(visible_line(&self.risk.to_string()).into())
    }
}

/// Runs the scorer, within its time limit. A failure never gives [`Level::Proceed`].
pub(crate) async fn assess(
    check: &Check,
    config: &Config,
    subject: &Subject<'_>,
    call: &Arc<Call>,
) -> Assessment {
    let scored = async {
        let scorer = config.scorers.get(&check.scorer).ok_or("it is not in the config")?;
        scorer::score(scorer, &input_of(check, subject)?, subject, config, call).await
    };
    let scored = call.cancelled.run_until_cancelled(scored).await;
    judge(check, scored.unwrap_or_else(|| Err("the call was cancelled".into())))
}

/// Like [`assess`], if the scorer needs no server and no network.
pub(crate) fn assess_offline(
    check: &Check,
    config: &Config,
    subject: &Subject<'_>,
    caller: &str,
) -> Option<Assessment> {
    let Scorer::Expression(formula) = config.scorers.get(&check.scorer)? else { return None };
    Some(judge(
        check,
        input_of(check, subject).and_then(|input| scorer::compute(formula, &input, subject, config, caller)),
    ))
}

fn input_of(check: &Check, subject: &Subject<'_>) -> Result<Exact, String> {
    let Some(input) = &check.input else { return Ok(subject.arguments.clone()) };
    let input = input.evaluate(subject.scope).map_err(|error| format!("in its input, {error}"))?;
    Exact::parse(&input.to_string()).map_err(|error| format!("in its input, {error}"))
}

fn judge(check: &Check, scored: Result<(f64, Vec<String>), String>) -> Assessment {
    match scored {
        Ok((score, reasons)) => {
            let level = match score {
                _ if score >= check.block_threshold => Level::Block,
                _ if score >= check.warn_threshold => Level::Confirm,
                _ => Level::Proceed,
            };
            Assessment { level, risk: Risk::new(Some(score), reasons) }
        }
        Err(why) => {
            let why = format!("the scorer `{}` failed: {why}", check.scorer);
            tracing::warn!("{}", visible_line(&why));
            let level = if check.on_failure == OnFailure::Ask { Level::Confirm } else { Level::Block };
            Assessment { level, risk: Risk::new(None, vec![why]) }
        }
    }
}
