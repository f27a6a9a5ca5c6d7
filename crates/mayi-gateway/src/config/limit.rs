//! A rule's budget.

use std::fmt;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::expr::{Expression, Scope};
use super::files::{Node, Problem};
use super::{Action, Config, Seconds, check_reads, time_span};

/// The store counts in millionths, so that a sum of prices is exact.
const UNIT: f64 = 1e6;
const LARGEST: f64 = 1e12;
const NAMED_PERIODS: [(&str, u64); 5] =
    [("minute", 60), ("hour", 3_600), ("day", 86_400), ("week", 604_800), ("month", 30 * 86_400)];

/// How much the calls that meet a rule may do in a period. Give `count`, or else `sum` and `max`.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Limit {
    /// How many calls.
    count: Option<u32>,
    /// What each call uses, such as `args.amount`.
    sum: Option<Expression>,
    /// The most that `sum` may add up to.
    max: Option<f64>,
    /// The period, which slides: `minute`, `hour`, `day`, `week`, `month`, a time such as `12h`, or seconds.
    pub(crate) per: Period,
    /// Whether all callers draw on one budget. By default each has their own.
    #[serde(default)]
    pub(crate) shared: bool,
    /// What a call over the budget meets: `ask` or `deny`. The default is the step above the rule's action.
    over: Option<Action>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(inline, with = "Value")]
pub(crate) struct Period(pub(crate) Duration);

impl TryFrom<Value> for Period {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        let Some(text) = written.as_str() else { return Seconds::try_from(written).map(|it| Self(it.0)) };
        let named = NAMED_PERIODS.iter().find(|(name, _)| *name == text).map(|it| Duration::from_secs(it.1));
        let period = named.or_else(|| time_span(text).ok());
        period.map(Self).ok_or_else(|| "expected minute, hour, day, week, month or a time such as 12h".into())
    }
}

impl Limit {
    pub(super) fn validate(&self, config: &Config, node: &Node) -> Result<(), Problem> {
        match (self.count, &self.sum, self.max) {
            (Some(_), None, None) => {}
            (None, Some(_), Some(max)) if (0.0..=LARGEST).contains(&max) => {}
            (None, Some(_), Some(_)) => {
                return Err(node.at("max").problem("expected a number from 0 to 1e12"));
            }
            _ => return Err(node.problem("a limit has `count`, or else both `sum` and `max`")),
        }
        if self.per.0.is_zero() {
            return Err(node.at("per").problem("a period of no time would limit nothing"));
        }
        if self.over == Some(Action::Allow) {
            return Err(node.at("over").problem("this would limit nothing: write `ask` or `deny`"));
        }
        check_reads(self.sum.iter().flat_map(Expression::reads), config, node.at("sum"))
    }

    /// What a call over the budget meets, under a rule with this action.
    pub(crate) fn over(&self, action: Action) -> Action {
        self.over.unwrap_or(if action == Action::Allow { Action::Ask } else { Action::Deny })
    }

    /// In millionths.
    pub(crate) fn most(&self) -> i64 {
        (self.count.map(f64::from).or(self.max).unwrap_or_default() * UNIT).round() as i64
    }

    /// What one call uses, in millionths. A negative amount would refill the budget, so it is an error.
    pub(crate) fn amount(&self, scope: impl FnOnce() -> Result<Scope, String>) -> Result<i64, String> {
        let Some(sum) = &self.sum else { return Ok(UNIT as i64) };
        let value = sum.evaluate(&scope()?).map_err(|error| error.to_string())?;
        let amount = value.as_f64().filter(|amount| (0.0..=LARGEST).contains(amount));
        let amount = amount.ok_or("its `sum` is not a number from 0 to 1e12")?;
        Ok(((amount * UNIT).round() as i64).max(i64::from(amount > 0.0)))
    }

    /// Tells budgets apart that count different things.
    pub(crate) fn measure(&self) -> String {
        self.sum.as_ref().map_or("calls".into(), |sum| format!("{sum:?}").trim_matches('"').to_owned())
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (most, seconds) = (self.most() as f64 / UNIT, self.per.0.as_secs());
        let of = if self.sum.is_some() { "of " } else { "" };
        write!(f, "{most} {of}{} ", self.measure())?;
        match NAMED_PERIODS.iter().find(|(_, length)| *length == seconds) {
            Some((name, _)) => write!(f, "per {name}"),
            None => write!(f, "in {seconds} seconds"),
        }
    }
}
