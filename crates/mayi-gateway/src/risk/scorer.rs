//! The kinds of scorer, and reading what they answer.

use std::collections::BTreeMap;
use std::time::Duration;

use mayi_core::json::{Exact, Object};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::blockaid::Blockaid;
use super::{Subject, endpoint};
use crate::config::{Config, Seconds, Setting, call_scope, check_reads, remote};
use crate::expr::{Condition, Encoding, Expression, Scope, Template};
use crate::files::{Node, Problem, unknown};
use crate::host::Call;

const PATIENCE: Duration = Duration::from_secs(10);
/// More than a person reads. A longer answer is refused, never cut.
const REASONS_BYTES: usize = 32 << 10;

type Scored = Result<(f64, Vec<String>), String>;

/// Gives a score from 0 to 100, and reasons.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(tag = "type")]
pub(crate) enum Scorer {
    /// Works the score out from the input.
    Expression(Formula),
    /// Calls an MCP tool with the input as its arguments.
    Tool(Tool),
    /// Posts the call as JSON.
    Http(Http),
    /// Blockaid's scan of an EVM transaction.
    Blockaid(Blockaid),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Formula {
    /// An expression over `args`, with a value from 0 to 100.
    score: Expression,
    #[serde(default)]
    reasons: Vec<Reason>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Reason {
    /// The reason is given only if this holds.
    when: Option<Condition>,
    text: Template,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Tool {
    /// One of the config's `servers`. By default, the server whose call is checked.
    server: Option<String>,
    /// Its name on that server. It is called without passing the rules.
    tool: String,
    /// An expression over `result`. The default is `result.score`.
    score: Option<Expression>,
    /// An expression over `result` that gives a list of texts. The default is `result.reasons`.
    reasons: Option<Expression>,
    /// How long it may take. The default is 10.
    timeout: Option<Seconds>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Http {
    url: Setting,
    #[serde(default)]
    headers: BTreeMap<String, Setting>,
    /// An expression over `result`. The default is `result.score`.
    score: Option<Expression>,
    /// An expression over `result` that gives a list of texts. The default is `result.reasons`.
    reasons: Option<Expression>,
    /// How long it may take. The default is 10.
    timeout: Option<Seconds>,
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

    pub(super) async fn score(
        &self,
        input: &Exact,
        subject: &Subject<'_>,
        config: &Config,
        call: &Call,
    ) -> Scored {
        let caller = &call.host.caller.name;
        match self {
            Self::Expression(formula) => formula.score(input, subject, config, caller),
            Self::Tool(tool) => {
                let result = within(tool.timeout, tool.call(input, subject, call)).await?;
                read(&result, tool.score.as_ref(), tool.reasons.as_ref())
            }
            Self::Http(http) => {
                let mut body = Object::default();
                for (key, name) in [("server", subject.server), ("tool", subject.tool), ("caller", caller)] {
                    body.set(key, json!(name));
                }
                body.set("arguments", input);
                let headers = http.headers.iter().map(|(name, value)| (name.as_str(), &**value));
                let remote = endpoint::remote(&http.url, headers)?;
                let result = within(http.timeout, endpoint::post(remote, body.to_string())).await?;
                read(&result, http.score.as_ref(), http.reasons.as_ref())
            }
            Self::Blockaid(blockaid) => {
                read(&within(blockaid.timeout, blockaid.scan(input)).await?, None, None)
            }
        }
    }
}

async fn within(
    limit: Option<Seconds>,
    work: impl Future<Output = Result<Value, String>>,
) -> Result<Value, String> {
    let limit = limit.map_or(PATIENCE, |limit| limit.0);
    tokio::time::timeout(limit, work).await.map_err(|_| format!("it took longer than {limit:?}"))?
}

impl Formula {
    pub(super) fn score(
        &self,
        input: &Exact,
        subject: &Subject<'_>,
        config: &Config,
        caller: &str,
    ) -> Scored {
        let scope = call_scope(config, [subject.server, subject.tool, caller], input)?;
        let work = || {
            let mut reasons = Vec::new();
            for Reason { when, text } in &self.reasons {
                if when.as_ref().map_or(Ok(true), |when| when.holds(&scope))? {
                    reasons.push(text.render(&scope, Encoding::Text)?);
                }
            }
            Ok(json!({"score": self.score.evaluate(&scope)?, "reasons": reasons}))
        };
        read(&work().map_err(|error: crate::expr::Error| error.to_string())?, None, None)
    }
}

impl Tool {
    async fn call(&self, input: &Exact, subject: &Subject<'_>, call: &Call) -> Result<Value, String> {
        let other;
        let gateway = match (&self.server, subject.gateway) {
            (None, Some(own)) => own,
            (Some(name), Some(own)) if own.name.as_ref() == Some(name) => own,
            (Some(name), _) => {
                let hub = call.host.hub.get().and_then(std::sync::Weak::upgrade);
                other = hub.ok_or("only `mayi serve` can reach another server")?.server(call, name).await?;
                &other
            }
            (None, None) => return Err("it names no server".into()),
        };
        let mut params = Object::default();
        params.set("name", json!(self.tool));
        params.set("arguments", input);
        let response = gateway.query(&call.profile(), "tools/call", params).await;
        let result: Value = serde_json::from_str(response.raw_body()).unwrap_or_default();
        if response.is_error() || result["isError"] == true {
            return Err(format!("the tool {:?} answered with an error", self.tool));
        }
        let structured = Some(&result["structuredContent"]).filter(|it| !it.is_null()).cloned();
        let in_text = || serde_json::from_str(result["content"][0]["text"].as_str()?).ok();
        structured.or_else(in_text).ok_or_else(|| format!("the tool {:?} gave no JSON result", self.tool))
    }
}

/// The score and the reasons in a scorer's answer.
fn read(result: &Value, score: Option<&Expression>, reasons: Option<&Expression>) -> Scored {
    let scope = Scope::default().with("result", result);
    let pick = |expression: Option<&Expression>, key: &str| match expression {
        Some(expression) => expression.evaluate(&scope).map_err(|error| format!("in `{key}`, {error}")),
        None => Ok(result[key].clone()),
    };
    let score = pick(score, "score")?.as_f64().filter(|score| (0.0..=100.0).contains(score));
    let score = score.ok_or("its score is not a number from 0 to 100")?;
    let text = |reason: Value| reason.as_str().map_or_else(|| reason.to_string(), String::from);
    let reasons: Vec<_> = match pick(reasons, "reasons")? {
        Value::Null => Vec::new(),
        Value::Array(reasons) => reasons.into_iter().map(text).collect(),
        one => vec![text(one)],
    };
    if reasons.iter().map(|reason| reason.len() + 1).sum::<usize>() > REASONS_BYTES {
        return Err(format!("its reasons are longer than {} KiB", REASONS_BYTES >> 10));
    }
    Ok((score, reasons))
}
