//! Asking a form within the call, for the tools that wait for their answer.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::form::Form;
use mayi_core::{Content, FormQuestion, Outcome, Question, Silence};
use serde_json::{Value, json};

use super::{Arguments, Mistake};
use crate::ask::{Prompt, Purpose, Terms};
use crate::call::Call;

const SHORTEST: f64 = 60.0;
const USUAL: f64 = 300.0;
const LONGEST: f64 = 3_600.0;

pub(super) enum Answer {
    Accepted(Content),
    Declined,
    Dismissed,
    /// Nobody answered, and why.
    Failed(String),
}

pub(super) fn timeout_schema() -> Value {
    json!({"type": "number", "description": "How long to wait: 60 to 3600 seconds, 300 by default."})
}

pub(super) fn annotations() -> Value {
    json!({"readOnlyHint": true, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false})
}

fn prompt<'a>(call: &'a Arc<Call>, message: &str, form: Form, wait: Duration) -> Prompt<'a> {
    let purpose = Purpose::of_form(&form, &[]);
    let question = Question::Form(FormQuestion::new(message, form));
    let server = call.host.context.settings.own_name().into();
    let mut prompt = Prompt::new(&call.host, question, server, call.profile().name(), call.fingerprint());
    prompt.terms = Terms { timeout: wait, expire: wait, may_pend: false, ..prompt.terms };
    prompt.within(call, "answer", purpose)
}

/// Asks `message` with `form`, for as long as `timeoutSeconds` says and the operator allows.
pub(super) async fn ask(call: &Arc<Call>, arguments: &Arguments, form: Form) -> Result<Answer, Mistake> {
    let message = arguments.text("message")?;
    let seconds = arguments.number("timeoutSeconds")?.unwrap_or(USUAL).clamp(SHORTEST, LONGEST);
    let wait = Duration::from_secs_f64(seconds).min(call.host.context.settings.expire);
    let outcome = match prompt(call, message, form, wait).ask(call.unwanted()).await {
        Ok(answered) => answered.outcome,
        Err(error) => return Ok(Answer::Failed(format!("mayi could not ask: {error}"))),
    };
    Ok(match outcome {
        Outcome::Accepted(content) => Answer::Accepted(content),
        Outcome::Declined(_) => Answer::Declined,
        Outcome::Cancelled => Answer::Dismissed,
        Outcome::Unanswered(Silence::Expired | Silence::Timeout) => {
            Answer::Failed(format!("timeout: nobody answered within {} s", wait.as_secs_f64()))
        }
        Outcome::Unanswered(why @ Silence::HostFailed) => Answer::Failed(format!("host failure: {why}")),
        Outcome::Unanswered(why) => Answer::Failed(format!("no usable answer: {why}")),
        _ => Answer::Failed("no usable answer".into()),
    })
}
