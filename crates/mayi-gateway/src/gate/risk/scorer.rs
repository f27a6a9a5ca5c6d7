//! The kinds of scorer, and reading what they answer.

use std::sync::{Arc, Weak};
use std::time::Duration;

use mayi_core::json::{Exact, Object};
use serde_json::{Value, json};

use super::{Subject, blockaid, endpoint};
use crate::call::Call;
use crate::config::expr::{Encoding, Expression, Scope};
use crate::config::{Config, Formula, Scorer, Seconds, ToolScorer, call_scope};
use crate::gate::cleared::Reason;

const PATIENCE: Duration = Duration::from_secs(10);
/// More than a person reads. A longer answer is refused, never cut.
const REASONS_BYTES: usize = 32 << 10;

type Scored = Result<(f64, Vec<String>), String>;

pub(super) async fn score(
    scorer: &Scorer,
    input: &Exact,
    subject: &Subject<'_>,
    config: &Config,
    call: &Arc<Call>,
) -> Scored {
    let caller = &call.host.caller.name;
    match scorer {
        Scorer::Expression(formula) => compute(formula, input, subject, config, caller),
        Scorer::Tool(tool) => {
            let result = within(tool.timeout, call_tool(tool, input, subject, call)).await?;
            read(&result, tool.score.as_ref(), tool.reasons.as_ref())
        }
        Scorer::Http(http) => {
            let mut body = Object::default();
            for (key, name) in [("server", subject.server), ("tool", subject.tool), ("caller", caller)] {
                body.set(key, json!(name));
            }
            body.set("arguments", input);
            let remote = http.remote().map_err(|error| error.to_string())?;
            let result = within(http.timeout, endpoint::post(remote, body.to_string())).await?;
            read(&result, http.score.as_ref(), http.reasons.as_ref())
        }
        Scorer::Blockaid(service) => {
            read(&within(service.timeout, blockaid::scan(service, input)).await?, None, None)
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

pub(super) fn compute(
    formula: &Formula,
    input: &Exact,
    subject: &Subject<'_>,
    config: &Config,
    caller: &str,
) -> Scored {
    let scope = call_scope(config, [subject.server, subject.tool, caller], input)?;
    let work = || {
        let mut reasons = Vec::new();
        for reason in &formula.reasons {
            if reason.when.as_ref().map_or(Ok(true), |when| when.holds(&scope))? {
                reasons.push(reason.text.render(&scope, Encoding::Text)?);
            }
        }
        Ok(json!({"score": formula.score.evaluate(&scope)?, "reasons": reasons}))
    };
    read(&work().map_err(|error: crate::config::expr::Error| error.to_string())?, None, None)
}

async fn call_tool(
    scorer: &ToolScorer,
    input: &Exact,
    subject: &Subject<'_>,
    call: &Arc<Call>,
) -> Result<Value, String> {
    let other;
    let gate = match (&scorer.server, subject.own) {
        (None, Some(own)) => own,
        (Some(name), Some(own)) if own.guarded.name() == Some(name) => own,
        (Some(name), _) => {
            let others = subject.others.as_ref().and_then(Weak::upgrade);
            other = others.ok_or("only `mayi serve` can reach another server")?.gate(call, name).await?;
            &other
        }
        (None, None) => return Err("it names no server".into()),
    };
    let response = gate.call_own_tool(call, &scorer.tool, &input.to_string(), Reason::Scorer).await;
    let result: Value = serde_json::from_str(response.raw_body()).unwrap_or_default();
    if response.is_error() || result["isError"] == true {
        return Err(format!("the tool {:?} answered with an error", scorer.tool));
    }
    let structured = Some(&result["structuredContent"]).filter(|it| !it.is_null()).cloned();
    let in_text = || serde_json::from_str(result["content"][0]["text"].as_str()?).ok();
    structured.or_else(in_text).ok_or_else(|| format!("the tool {:?} gave no JSON result", scorer.tool))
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
