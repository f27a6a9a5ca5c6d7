//! The gate's last step: refusing a call, or asking about it.

use std::sync::Arc;

use mayi_core::{Approval, Digest, Question};
use mayi_inbox::{Approved, Approvers};

use super::decide::Decision;
use super::deciders;
use crate::ask::{Prompt, Purpose};
use crate::call::{Block, Call, NotRun};
use crate::config::Via;
use crate::gate::Gate;
use crate::wire::Message;

/// A call that does not simply run, as a person or the audit sees it.
pub(super) struct Case<'a> {
    pub(super) gate: &'a Gate,
    pub(super) call: &'a Arc<Call>,
    /// The same for the identical request, and for no other.
    pub(super) request: Digest,
    pub(super) approval: Approval,
    /// Whether it is all that its call does, and no step of a flow or after an edit.
    is_whole_call: bool,
}

impl Gate {
    pub(super) async fn overrule(&self, question: &str, why: &str) {
        if let Err(error) = self.context.store.overrule(question, why).await {
            tracing::warn!("could not audit that an approved call did not run: {error}");
        }
    }
}

impl<'a> Case<'a> {
    pub(super) fn new(gate: &'a Gate, call: &'a Arc<Call>, step: &str, mut approval: Approval) -> Self {
        approval.extras.host_call = gate.guarded.host_tool().map(|tool| tool.card.clone());
        let (whole, arguments) = (call.fingerprint().to_string(), approval.arguments.canonical());
        let request = Digest::of(&[&whole, step, gate.guarded.identity(), &approval.tool, &arguments]);
        Self { gate, call, request, approval, is_whole_call: step.is_empty() }
    }

    pub(super) fn prompt(&self, fingerprint: Digest) -> Prompt<'a> {
        let (question, server) = (Question::Approval(self.approval.clone()), self.gate.guarded.server_name());
        Prompt::new(&self.gate.host, question, server, self.call.profile().name(), fingerprint)
    }

    pub(super) async fn block(&self, why: Block) -> Message {
        NotRun::blocked(&self.gate.context.store, &self.prompt(self.request).new, &why)
            .await
            .respond(self.call)
    }

    /// Records why the call did not run on an approval that it had collected.
    pub(super) async fn overrule(&self, approved: &Approved, why: &str) {
        self.gate.overrule(&approved.entry().id, why).await;
    }

    pub(super) fn via(&self, decision: &Decision<'_>) -> Via {
        if decision.names_approvers() {
            Via::Inbox
        } else {
            decision.via().unwrap_or(self.gate.context.settings.via)
        }
    }

    /// What its question is bound to. A yes that was given on laxer terms, or without this warning, does
    /// not count.
    pub(super) fn fingerprint(&self, decision: &Decision<'_>) -> Digest {
        let risk = self.approval.risk.as_ref().map(|risk| risk.headline()).unwrap_or_default();
        let approvers = decision.approvers().map_err(|why| why.to_string());
        let audience = serde_json::json!([self.gate.host.caller.person, approvers]).to_string();
        Digest::of(&[&self.request.to_string(), self.via(decision).name(), &risk, &audience])
    }

    /// Its question, on the terms of the rules.
    pub(super) fn question(&self, decision: &Decision<'_>) -> Result<Prompt<'a>, Block> {
        let approvers = decision.approvers()?;
        if approvers.as_ref().is_some_and(Approvers::excludes_requester)
            && self.gate.host.caller.person.is_none()
        {
            return Err(Block::UnknownRequester);
        }
        let mut prompt = self.prompt(self.fingerprint(decision));
        prompt.new.approvers = approvers;
        prompt.terms.via = self.via(decision);
        prompt.terms.allows_phone = decision.allows_phone();
        prompt.terms.expire = decision.expire().unwrap_or(prompt.terms.expire);
        prompt.terms.has_host_prompt = self.gate.guarded.host_tool().is_some_and(|tool| tool.card.has_prompt);
        Ok(prompt)
    }

    /// Succeeds once the store has given this call a person's yes.
    pub(super) async fn ask(&self, decision: &Decision<'_>) -> Result<Approved, Message> {
        let Self { gate, call, .. } = self;
        let prompt = match self.question(decision) {
            Ok(prompt) => prompt,
            Err(why) => return Err(self.block(why).await),
        };
        let has_dialog = prompt.terms.via != Via::Inbox && call.profile().shows_forms();
        let reachable = async {
            if !has_dialog {
                deciders::check_page(&gate.context, &prompt.new).await?;
            }
            deciders::check_deciders(&gate.context, &prompt.new).await
        };
        if let Err(why) = Box::pin(reachable).await {
            return Err(self.block(why).await);
        }
        let fingerprint = prompt.new.fingerprint;
        Box::pin(gate.claim_prompt(call, &fingerprint, prompt.terms.via)).await;
        let answered = prompt.within(call, "approval", Purpose::Gate).ask(gate.guarded.unwanted(call)).await;
        gate.warnings.forget(&self.request);
        if answered.is_err() && self.is_whole_call {
            call.note_failure_to_ask();
        }
        let answered = answered.map_err(|error| NotRun::failed(&error).respond(call))?;
        match answered.approved {
            Some(approved) if approved.covers(&fingerprint) => Ok(approved),
            _ => Err(gate
                .guarded
                .ended(call)
                .unwrap_or_else(|| NotRun::after(answered.id, &answered.outcome).respond(call))),
        }
    }
}
