//! The gate's last step: refusing a call, or asking about it.

use std::sync::Arc;

use mayi_core::{Approval, Digest, Question};
use mayi_inbox::Approved;

use super::decide::Decision;
use crate::ask::{NotRun, Prompt, Purpose};
use crate::host::Call;
use crate::wire::Message;
use crate::{Gateway, Via};

/// A call that does not simply run, as a person or the audit sees it.
pub(super) struct Case<'a> {
    pub(super) gateway: &'a Gateway,
    pub(super) call: &'a Arc<Call>,
    /// The same for the identical request, and for no other.
    pub(super) request: Digest,
    pub(super) approval: Approval,
}

impl<'a> Case<'a> {
    pub(super) fn new(gateway: &'a Gateway, call: &'a Arc<Call>, step: &str, approval: Approval) -> Self {
        let (whole, arguments) = (call.fingerprint().to_string(), approval.arguments.canonical());
        let request = Digest::of(&[&whole, step, &gateway.identity, &approval.tool, &arguments]);
        Self { gateway, call, request, approval }
    }

    pub(super) fn prompt(&self, fingerprint: Digest) -> Prompt<'static> {
        let (question, server) = (Question::Approval(self.approval.clone()), self.gateway.server_name());
        self.gateway.host.asker.prompt(question, server, self.call.profile().name(), fingerprint)
    }

    pub(super) async fn block(&self, why: String) -> Message {
        NotRun::blocked(&self.gateway.options.store, &self.prompt(self.request).new, why)
            .await
            .respond(self.call)
    }

    /// Records why the call did not run on an approval that it had collected.
    pub(super) async fn overrule(&self, approved: &Approved, why: &str) {
        if let Err(error) = self.gateway.options.store.overrule(&approved.entry().id, why).await {
            tracing::warn!("could not audit that an approved call did not run: {error}");
        }
    }

    pub(super) fn via(&self, decision: &Decision<'_>) -> Via {
        if decision.names_approvers() {
            Via::Inbox
        } else {
            decision.via().unwrap_or(self.gateway.options.via)
        }
    }

    /// What its question is bound to. A yes that was given on laxer terms, or without this warning, does
    /// not count.
    pub(super) fn fingerprint(&self, decision: &Decision<'_>) -> Digest {
        let risk = self.approval.risk.as_ref().map(|risk| risk.headline()).unwrap_or_default();
        let audience = serde_json::json!([self.gateway.host.caller.person, decision.approvers()]).to_string();
        Digest::of(&[&self.request.to_string(), self.via(decision).name(), &risk, &audience])
    }

    /// Succeeds once the store has given this call a person's yes.
    pub(super) async fn ask(&self, decision: &Decision<'_>) -> Result<Approved, Message> {
        let Self { gateway, call, .. } = self;
        let (via, fingerprint) = (self.via(decision), self.fingerprint(decision));
        let approvers = match decision.approvers() {
            Ok(Some(it)) if it.excludes_requester() && gateway.host.caller.person.is_none() => {
                let why = "the person behind it may not approve it, and it is not known who that is";
                return Err(self.block(why.into()).await);
            }
            Ok(approvers) => approvers,
            Err(why) => return Err(self.block(why).await),
        };
        let mut prompt = self.prompt(fingerprint);
        prompt.new.approvers = approvers;
        prompt.terms.via = via;
        prompt.terms.expire = decision.expire().unwrap_or(prompt.terms.expire);

        let answered = gateway
            .host
            .asker
            .ask(prompt.within(call, "approval", Purpose::Gate), gateway.unwanted(call))
            .await;
        gateway.warnings.forget(&self.request);
        let answered = answered.map_err(|error| NotRun::failed(&error).respond(call))?;
        match answered.approved {
            Some(approved) if approved.covers(&fingerprint) => Ok(approved),
            _ => Err(gateway
                .upstream
                .ended(&call.id)
                .unwrap_or_else(|| NotRun::after(answered.id, &answered.outcome).respond(call))),
        }
    }
}
