//! What a hook does about each event, so that one call brings at most one prompt.

use std::time::Duration;

use mayi_core::{Content, Question, random_id};
use serde::{Deserialize, Serialize};

use super::desk::{Desk, Errand, tell_gate};
use super::event::{HookHost, Kind, ToolUse};
use super::gate_side::{GateRequest, GateStep};
use super::mailbox::Mailbox;
use super::traces::Traces;
use super::{Hook, ask_user};
use crate::config::Via;
use crate::serve::hooks::{APPROVE_PLAN, ASK_USER, HookRequest, Step, Subject, Verdict};

/// How long a worker may take to read a note. One that records an answer does so afterwards.
const NOTE_PATIENCE: Duration = Duration::from_secs(2);

pub(super) enum Plan<'a> {
    Say(Verdict),
    /// The host waits for the hook, and only the inbox can answer.
    Hold(Errand<'a>),
    /// The host's own prompt is up meanwhile, and the first answer counts.
    BesidePrompt(Errand<'a>, Traces),
}

/// What later hooks tell the worker that attends a call.
#[derive(Serialize, Deserialize)]
pub(super) enum Note {
    /// The host is about to prompt. The reply is `true` if the call has its approval already.
    Prompting,
    /// With the answers, if the call was a question.
    Ran(Content),
    /// The identical call has come again.
    Repeated,
    TurnEnded,
}

impl Hook {
    pub(super) async fn plan(&self) -> Plan<'_> {
        match &self.event.kind {
            Kind::Before(call) => return self.before(call).await,
            Kind::Prompt(call) => return self.at_prompt(call).await,
            // A wrapped server's questions are in the inbox already. This hook holds the host's dialog back.
            Kind::Elicitation { server, params } => {
                let is_for_inbox = match self.via() {
                    Via::Host => false,
                    // The host may be able to show what mayi cannot.
                    Via::Auto => Question::read(params, &self.context.settings.limits).is_ok(),
                    _ => true,
                };
                if is_for_inbox && !self.mailboxes.of_server(server).is_open().await {
                    let question = Subject::Question { server: server.clone(), params: params.clone() };
                    return Plan::Hold(self.errand(question, false));
                }
            }
            Kind::After(call) => {
                let answers = if self.is_question(call) {
                    ask_user::answers_in(call.input.get())
                } else {
                    Content::new()
                };
                tell(&self.mailbox_of(call), &Note::Ran(answers)).await;
            }
            Kind::TurnEnded => {
                for mailbox in self.mailboxes.of_agent(self.event.agent_key()) {
                    tell(&mailbox, &Note::TurnEnded).await;
                }
            }
            Kind::Other => {}
        }
        Plan::Say(Verdict::NoPosition)
    }

    async fn before(&self, call: &ToolUse) -> Plan<'_> {
        tell(&self.mailbox_of(call), &Note::Repeated).await;
        let step = match call.id.clone().filter(|_| self.can_prompt()) {
            Some(id) => GateStep::PassOrPrompt(id),
            None => GateStep::Pass,
        };
        if let Some((.., verdict)) = self.find_gate(call, step).await {
            return Plan::Say(verdict);
        }
        let position = self.errand(subject(call, Step::Announce), false).begin().await;
        let is_for_a_person = self.is_question(call) || self.is_plan(call);
        match position {
            Verdict::Gated { is_denied, .. } if is_denied || !self.is_question(call) => {
                let may_prompt = self.can_prompt() && matches!(self.desk, Desk::Local(_));
                let step = if may_prompt { Step::CheckOrPrompt } else { Step::Check };
                Plan::Hold(self.errand(subject(call, step), false))
            }
            // No rule can answer these in a person's place.
            Verdict::Gated { .. } | Verdict::Allowed | Verdict::NoPosition if is_for_a_person => {
                let has_prompt = self.surroundings.is_attended == Some(true) && self.can_prompt();
                let needs_inbox = matches!(position, Verdict::Gated { needs_inbox: true, .. });
                let via = if needs_inbox { Via::Inbox } else { self.via() };
                match (via, self.asking(call)) {
                    (Via::Inbox, Some(asking)) => Plan::Hold(self.errand(asking, false)),
                    (Via::Inbox, None) => Plan::Say(Verdict::failure("it cannot read these questions")),
                    (Via::Auto, Some(asking)) if !has_prompt => Plan::Hold(self.errand(asking, false)),
                    _ => Plan::Say(Verdict::NoPosition),
                }
            }
            verdict => Plan::Say(self.within_plan_mode(verdict)),
        }
    }

    /// What may be said of one of the host's own tools. No verdict but a plan's approval ends the ban on changes.
    pub(super) fn within_plan_mode(&self, verdict: Verdict) -> Verdict {
        let is_banned = matches!(&self.event.kind, Kind::Before(call) if !self.is_plan(call));
        if verdict == Verdict::Allowed && self.event.is_planning() && is_banned {
            Verdict::NoPosition
        } else {
            verdict
        }
    }

    async fn at_prompt(&self, call: &ToolUse) -> Plan<'_> {
        if tell(&self.mailbox_of(call), &Note::Prompting).await {
            return Plan::Say(Verdict::Allowed);
        }
        let traces = Traces::of(&self.event, call, self.surroundings.host_pid);
        // Claude Code was told before which calls need no prompt. If it prompts even so, its user wants that.
        let is_first_chance = self.event.host == HookHost::Codex;
        if let Some((gate, request, verdict)) = self.find_gate(call, GateStep::Pass).await {
            return if is_first_chance {
                Plan::Say(verdict)
            } else {
                Plan::BesidePrompt(Errand::AtGate(gate, request), traces)
            };
        }
        let Some(asking) = self.asking(call) else { return Plan::Say(Verdict::NoPosition) };
        if self.can_prompt() {
            return Plan::BesidePrompt(self.errand(asking, true), traces);
        }
        match self.errand(subject(call, Step::Look), false).begin().await {
            // No worker vouches for it, so the hook before this one may have failed.
            Verdict::Gated { .. } if is_first_chance => {
                Plan::Hold(self.errand(subject(call, Step::Check), false))
            }
            Verdict::Gated { .. } => Plan::Hold(self.errand(asking, false)),
            Verdict::Allowed if is_first_chance => Plan::Say(Verdict::Allowed),
            // To wait would lock Codex's terminal, or stall a script that expects a refusal. Its user must want that.
            Verdict::Allowed | Verdict::NoPosition if self.via() == Via::Inbox => {
                Plan::Hold(self.errand(asking, false))
            }
            Verdict::Allowed => Plan::Say(Verdict::NoPosition),
            verdict => Plan::Say(verdict),
        }
    }

    /// The gate that the call will meet, if it is a wrapped server's, and its verdict after `step`.
    async fn find_gate(&self, call: &ToolUse, step: GateStep) -> Option<(Mailbox, GateRequest, Verdict)> {
        for (server, tool) in call.as_mcp_tool(self.event.host) {
            let gate = self.mailboxes.of_server(server);
            let request = GateRequest {
                server: call.server.clone(),
                tool: tool.into(),
                arguments: call.input.clone(),
                step: GateStep::Pass,
                is_planning: self.event.is_planning(),
            };
            if let Some(verdict) = tell_gate(&gate, &request, step.clone()).await {
                return Some((gate, request, verdict));
            }
        }
        None
    }

    /// What a person is asked about `call`. `None` for questions that cannot be read.
    fn asking(&self, call: &ToolUse) -> Option<Subject> {
        if !self.is_question(call) {
            return Some(subject(call, Step::Ask));
        }
        let place = format!("Project {} · Conversation {}", self.project(), self.event.conversation);
        let params = ask_user::as_form(call.input.get(), &place)?;
        Some(Subject::Question { server: "Claude".into(), params })
    }

    fn errand(&self, subject: Subject, has_prompt: bool) -> Errand<'_> {
        let request = HookRequest {
            host: self.event.host.name().into(),
            project: self.project().into(),
            folder: self.event.folder.clone(),
            conversation: self.event.conversation.clone(),
            prompt: has_prompt.then(random_id::<16>),
            subject,
        };
        Errand::AtDesk(&self.desk, request)
    }

    pub(super) fn mailbox_of(&self, call: &ToolUse) -> Mailbox {
        self.mailboxes.of_call(self.event.agent_key(), call.key(self.event.host))
    }

    /// Whether the host has a prompt that a hook can raise and wait beside.
    fn can_prompt(&self) -> bool {
        self.event.host == HookHost::ClaudeCode
            && self.surroundings.is_attended != Some(false)
            && self.event.permission_mode != "dontAsk"
    }

    fn is_question(&self, call: &ToolUse) -> bool {
        self.event.host == HookHost::ClaudeCode && call.tool == ASK_USER
    }

    fn is_plan(&self, call: &ToolUse) -> bool {
        self.event.host == HookHost::ClaudeCode && call.tool == APPROVE_PLAN
    }

    fn project(&self) -> &str {
        self.surroundings.project.as_deref().unwrap_or(&self.event.folder)
    }

    fn via(&self) -> Via {
        self.context.settings.via
    }
}

fn subject(call: &ToolUse, step: Step) -> Subject {
    Subject::Call { tool: call.tool.clone(), arguments: call.input.clone(), step }
}

/// Whether a worker is there, and replies with a yes.
async fn tell(worker: &Mailbox, note: &Note) -> bool {
    tokio::time::timeout(NOTE_PATIENCE, worker.send(note)).await == Ok(Some(true))
}
