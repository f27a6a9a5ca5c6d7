//! The risk check before a write: a scorer gives a score from 0 to 100, and thresholds say what follows.
//!
//! A rule or a flow holds a [`Check`], and runs it with [`Check::assess`].

mod blockaid;
mod endpoint;
mod scorer;

use std::collections::BTreeMap;

use mayi_core::Risk;
use mayi_core::json::Exact;
use mayi_core::text::visible_line;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::scorer::Scorer;
use crate::Gateway;
use crate::config::Config;
use crate::expr::{JsonTemplate, Scope};
use crate::files::{Node, Problem, unknown};
use crate::host::Call;

/// Which scorer to ask, and what its score means.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub(crate) struct Check {
    /// The name of one of the config's `scorers`.
    pub(crate) scorer: String,
    /// From this score on, a person must confirm.
    #[schemars(range(min = 0, max = 100))]
    pub(crate) warn_threshold: f64,
    /// From this score on, the call is blocked, and nobody can approve it.
    #[schemars(range(min = 0, max = 100))]
    pub(crate) block_threshold: f64,
    /// What the scorer is given, in place of the call's arguments. Its strings are templates.
    pub(crate) input: Option<JsonTemplate>,
    /// What happens if the scorer fails or is slow.
    #[serde(default)]
    pub(crate) on_failure: OnFailure,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnFailure {
    /// Else whoever can make the scorer fail turns a block into a question.
    #[default]
    Block,
    /// A person is told that the check failed, and decides.
    Ask,
}

/// What is scored.
pub(crate) struct Subject<'a> {
    /// The server's name, and the tool's as that server knows it.
    pub(crate) server: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) arguments: &'a Exact,
    /// What the check's `input` can read.
    pub(crate) scope: &'a Scope,
    /// Where a scorer's tool is, if the scorer names no server.
    pub(crate) gateway: Option<&'a Gateway>,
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
    /// Why the call is blocked, for `NotRun::blocked` and the audit.
    pub(crate) fn why(&self) -> String {
        format!("a risk check blocked it ({})", visible_line(&self.risk.to_string()))
    }
}

impl Check {
    /// Refuses what no score could make sense of. `node` is the table that it was read from.
    pub(crate) fn validate(&self, scorers: &BTreeMap<String, Scorer>, node: &Node) -> Result<(), Problem> {
        if !scorers.contains_key(&self.scorer) {
            return Err(node.at("scorer").problem(unknown("scorer", &self.scorer, scorers.keys())));
        }
        let (warn, block) = (self.warn_threshold, self.block_threshold);
        for (key, threshold) in [("warn_threshold", warn), ("block_threshold", block)] {
            if !(0.0..=100.0).contains(&threshold) {
                return Err(node.at(key).problem(format!("`{key}` must be from 0 to 100")));
            }
        }
        if warn > block {
            let why = format!("`warn_threshold` ({warn}) is above `block_threshold` ({block}): swap them");
            return Err(node.at("warn_threshold").problem(why));
        }
        Ok(())
    }

    /// Runs the scorer, within its time limit. A failure never gives [`Level::Proceed`].
    pub(crate) async fn assess(&self, config: &Config, subject: &Subject<'_>, call: &Call) -> Assessment {
        let scored = async {
            let scorer = config.scorers.get(&self.scorer).ok_or("it is not in the config")?;
            scorer.score(&self.input(subject)?, subject, config, call).await
        };
        let scored = call.cancelled.run_until_cancelled(scored).await;
        self.judge(scored.unwrap_or_else(|| Err("the call was cancelled".into())))
    }

    /// Like [`Self::assess`], if the scorer needs no server and no network.
    pub(crate) fn assess_offline(
        &self,
        config: &Config,
        subject: &Subject<'_>,
        caller: &str,
    ) -> Option<Assessment> {
        let Scorer::Expression(formula) = config.scorers.get(&self.scorer)? else { return None };
        Some(self.judge(self.input(subject).and_then(|input| formula.score(&input, subject, config, caller))))
    }

    fn input(&self, subject: &Subject<'_>) -> Result<Exact, String> {
        let Some(input) = &self.input else { return Ok(subject.arguments.clone()) };
        let input = input.evaluate(subject.scope).map_err(|error| format!("in its input, {error}"))?;
        Exact::parse(&input.to_string()).map_err(|error| format!("in its input, {error}"))
    }

    fn judge(&self, scored: Result<(f64, Vec<String>), String>) -> Assessment {
        match scored {
            Ok((score, reasons)) => {
                let level = match score {
                    _ if score >= self.block_threshold => Level::Block,
                    _ if score >= self.warn_threshold => Level::Confirm,
                    _ => Level::Proceed,
                };
                Assessment { level, risk: Risk::new(Some(score), reasons) }
            }
            Err(why) => {
                let why = format!("the scorer `{}` failed: {why}", self.scorer);
                tracing::warn!("{}", visible_line(&why));
                let level = if self.on_failure == OnFailure::Ask { Level::Confirm } else { Level::Block };
                Assessment { level, risk: Risk::new(None, vec![why]) }
            }
        }
    }
}
