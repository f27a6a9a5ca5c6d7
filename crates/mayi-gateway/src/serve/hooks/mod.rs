//! What a host's hook asks of mayi: about the host's own tools, and questions that reach no gate.
//!
//! The same request is served in the hook's own process, or on a team server.

mod card;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use mayi_core::{Digest, Outcome, Question};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub(crate) use self::verdict::Verdict;
use crate::ask::{Prompt, Purpose};
use crate::call::{Call, Caller, Host, NotRun, PromptAnswer};
use crate::config::Via;
use crate::context::Context;
use crate::gate::{Gate, HostTool, Position, Warnings};

/// Claude Code's tool that puts the model's questions to a person.
pub(crate) const ASK_USER: &str = "AskUserQuestion";
/// Claude Code's tool that asks a person to approve a plan.
pub(crate) const APPROVE_PLAN: &str = "ExitPlanMode";

/// To send the identical request again is to keep waiting for the same question.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct HookRequest {
    /// What people see the host as.
    pub(crate) host: String,
    pub(crate) project: String,
    /// The folder in which the call runs.
    pub(crate) folder: String,
    pub(crate) conversation: String,
    /// Set while the host's own prompt is up. It is random, so that no other call can take that prompt's answer.
    pub(crate) prompt: Option<String>,
    pub(crate) subject: Subject,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Subject {
    Call {
        tool: String,
        arguments: Box<RawValue>,
        step: Step,
    },
    /// With the params of `elicitation/create`.
    Question {
        server: String,
        params: Value,
    },
}

/// How far a call is to be taken.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Step {
    /// Say what the rules alone say.
    Look,
    /// The same for a call that is about to be made. It is recorded if mayi has no more to do with it.
    Announce,
    /// Take it through the gate.
    Check,
    /// The same, unless the host's own prompt may ask in mayi's place.
    CheckOrPrompt,
    /// Ask a person even if no rule wants that.
    Ask,
}

/// Serves the hooks of one process.
pub(crate) struct Hooks {
    context: Arc<Context>,
    warnings: Warnings,
}

impl Hooks {
    pub(crate) fn new(context: Arc<Context>) -> Self {
        Self { context, warnings: Warnings::default() }
    }

    /// Waits for a person for up to `wait`. `answer` is what one has said in the host's own prompt.
    pub(crate) async fn serve(
        &self,
        caller: &Caller,
        request: &HookRequest,
        wait: Duration,
        answer: Option<Outcome>,
    ) -> Verdict {
        let prompt = request.prompt.as_deref().unwrap_or_default();
        let scope = Digest::of(&["hook", &request.conversation, &request.project, &request.folder, prompt]);
        let host = Host::unconnected(self.context.clone(), caller.clone(), &request.host, scope.to_string());
        let call = match &request.subject {
            Subject::Call { tool, arguments, .. } => host.announced_call(tool, arguments.get()),
            Subject::Question { server, params } => host.announced_call(server, &params.to_string()),
        };
        if let Some(outcome) = answer {
            call.bring_prompt_answer(PromptAnswer { outcome, question: None });
        }
        let work = async {
            match &request.subject {
                Subject::Call { tool, arguments, step } => {
                    let always_asks = tool == APPROVE_PLAN;
                    let tool = HostTool {
                        identity: Digest::of(&["host", &request.host, &request.project]).to_string(),
                        card: card::of(request, tool, arguments.get()),
                        must_ask: *step == Step::Ask
                            || (always_asks && !matches!(step, Step::Look | Step::Announce)),
                        always_asks,
                    };
                    check(&Gate::of_host_tool(host.clone(), tool, self.warnings.clone()), &call, *step).await
                }
                Subject::Question { server, params } => ask(&call, request, server, params).await,
            }
        };
        tokio::select! {
            biased;
            verdict = work => verdict,
            pending = call.pending_after(wait) => Verdict::of_refusal(&pending),
        }
    }

    /// Takes back a question of this caller's. Any other id is ignored.
    pub(crate) async fn withdraw(&self, caller: &Caller, id: &str) -> Result<(), mayi_inbox::Error> {
        match self.context.store.get(id).await {
            Ok(entry) if caller.has_asked(&entry) => self.context.store.withdraw(id).await,
            Ok(_) | Err(mayi_inbox::Error::Unknown(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }
}

async fn check(gate: &Gate, call: &Arc<Call>, step: Step) -> Verdict {
    match (gate.position(call).await, step) {
        (Position::NoRule, Step::Announce) => {
            gate.note_left_to_host(call, "left to the host");
            return Verdict::NoPosition;
        }
        (Position::Allow, Step::Announce) => {
            gate.note_left_to_host(call, "by a rule");
            return Verdict::Allowed;
        }
        (Position::NoRule, Step::Look | Step::Check | Step::CheckOrPrompt) => return Verdict::NoPosition,
        (Position::Allow, Step::Look) => return Verdict::Allowed,
        (position, Step::Look | Step::Announce) => {
            let is_denied = position == Position::Deny;
            return Verdict::Gated { is_denied, needs_inbox: position == Position::ExamineInInbox };
        }
        _ => {}
    }
    if step == Step::CheckOrPrompt
        && let Some(foreseen) = gate.foresee(call, &call.request).await
    {
        return Verdict::Prompt { reason: foreseen.reason() };
    }
    match gate.check(call, call.request.clone(), "").await {
        Ok(cleared) => {
            // The host runs it, so the record has no result.
            drop(cleared.start());
            Verdict::Allowed
        }
        Err(refusal) => Verdict::of_refusal(&refusal),
    }
}

async fn ask(call: &Arc<Call>, request: &HookRequest, server: &str, params: &Value) -> Verdict {
    let question = match Question::read(params, &call.host.context.settings.limits) {
        Ok(question) => question,
        Err(why) => return Verdict::failure(format_args!("it cannot show this question: {why}")),
    };
    let mut prompt = Prompt::new(&call.host, question, server.into(), &request.host, call.fingerprint());
    prompt.terms.via = Via::Inbox;
    prompt.terms.has_host_prompt = request.prompt.is_some();
    let not_run = match prompt.within(call, "answer", Purpose::Data).ask(call.unwanted()).await {
        Ok(answered) => match answered.outcome {
            Outcome::Accepted(content) => return Verdict::Answered { content },
            outcome => NotRun::after(answered.id, &outcome),
        },
        Err(error) => NotRun::failed(&error),
    };
    Verdict::of_refusal(&not_run.respond(call))
}
