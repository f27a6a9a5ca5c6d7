//! Scorers, and the checks in rules and flows that use them.

use std::collections::BTreeMap;

use mayi_transport::http::{InvalidRemote, Remote};
use schemars::JsonSchema;
use serde::Deserialize;

use super::expr::{Condition, Expression, JsonTemplate, Template};
use super::files::{Node, Problem, unknown};
use super::{Config, Seconds, Setting, check_reads, remote};

const BLOCKAID_SERVICE: &str = "https://api.blockaid.io";
const BLOCKAID_SCAN: &str = "/v0/evm/transaction/scan";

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

/// Gives a score from 0 to 100, and reasons.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(tag = "type")]
pub(crate) enum Scorer {
    /// Works the score out from the input.
    Expression(Formula),
    /// Calls an MCP tool with the input as its arguments.
    Tool(ToolScorer),
    /// Posts the call as JSON.
    Http(Http),
    /// Blockaid's scan of an EVM transaction.
    Blockaid(Blockaid),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Formula {
    /// An expression over `args`, with a value from 0 to 100.
    pub(crate) score: Expression,
    #[serde(default)]
    pub(crate) reasons: Vec<Reason>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Reason {
    /// The reason is given only if this holds.
    pub(crate) when: Option<Condition>,
    pub(crate) text: Template,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct ToolScorer {
    /// One of the config's `servers`. By default, the server whose call is checked.
    pub(crate) server: Option<String>,
    /// Its name on that server. It is called without passing the rules.
    pub(crate) tool: String,
    /// An expression over `result`. The default is `result.score`.
    pub(crate) score: Option<Expression>,
    /// An expression over `result` that gives a list of texts. The default is `result.reasons`.
    pub(crate) reasons: Option<Expression>,
    /// How long it may take. The default is 10.
    pub(crate) timeout: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Http {
    pub(crate) url: Setting,
    #[serde(default)]
    pub(crate) headers: BTreeMap<String, Setting>,
    /// An expression over `result`. The default is `result.score`.
    pub(crate) score: Option<Expression>,
    /// An expression over `result` that gives a list of texts. The default is `result.reasons`.
    pub(crate) reasons: Option<Expression>,
    /// How long it may take. The default is 10.
    pub(crate) timeout: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Blockaid {
    /// Such as `${BLOCKAID_API_KEY}`.
    pub(crate) api_key: Setting,
    /// The service's base URL, if it is not Blockaid's own.
    pub(crate) url: Option<Setting>,
    /// The chain, for an input that names none.
    pub(crate) chain: Option<String>,
    /// The site that proposes the transactions, if one does.
    pub(crate) domain: Option<String>,
    /// How long it may take. The default is 10.
    pub(crate) timeout: Option<Seconds>,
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
}

impl Scorer {
    pub(crate) fn validate(&self, config: &Config, node: &Node) -> Result<(), Problem> {
        let (score, reasons) = match self {
            Self::Expression(formula) => {
                check_reads(formula.score.reads(), config, node.at("score"))?;
                return formula.reasons.iter().enumerate().try_for_each(|(index, reason)| {
                    let reads = reason.when.iter().flat_map(Condition::reads).chain(reason.text.reads());
                    check_reads(reads, config, node.at("reasons").nth(index))
                });
            }
            Self::Blockaid(blockaid) => return blockaid.remote().map(drop).map_err(|why| node.problem(why)),
            Self::Http(http) => {
                remote(&http.url, &http.headers, node).map(|_| (&http.score, &http.reasons))?
            }
            Self::Tool(tool) => {
                let names = config.servers.iter().map(|named| &named.name);
                if let Some(name) = tool.server.as_ref().filter(|name| !names.clone().any(|it| it == *name)) {
                    return Err(node.at("server").problem(unknown("server", name, names)));
                }
                (&tool.score, &tool.reasons)
            }
        };
        for (key, expression) in [("score", score), ("reasons", reasons)] {
            if let Some(read) = expression.iter().flat_map(Expression::reads).find(|it| it.name != "result") {
                return Err(node.at(key).problem(unknown("variable", &read.name, ["result"])));
            }
        }
        Ok(())
    }
}

impl Http {
    pub(crate) fn remote(&self) -> Result<Remote, InvalidRemote> {
        let mut remote = Remote::new(&self.url)?;
        for (name, value) in &self.headers {
            remote = remote.with_header(name, value)?;
        }
        Ok(remote)
    }
}

impl Blockaid {
    pub(crate) fn remote(&self) -> Result<Remote, InvalidRemote> {
        let base = self.url.as_deref().unwrap_or(BLOCKAID_SERVICE).trim_end_matches('/');
        Remote::new(&format!("{base}{BLOCKAID_SCAN}"))?.with_header("x-api-key", &self.api_key)
    }
}
