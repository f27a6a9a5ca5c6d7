//! Calls that a hook tells of. No request of the host's waits for them, so they have no phases and no driver.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::Outcome;
use mayi_core::json::Object;
use serde_json::json;

use super::{Call, Caller, Host, Profile, answering};
use crate::context::Context;
use crate::sync::lock;
use crate::wire::{Message, Outbox};

/// What a person said in the host's own permission prompt.
pub(crate) struct PromptAnswer {
    pub(crate) outcome: Outcome,
    /// The question that was open beside the prompt. A no to it stands.
    pub(crate) question: Option<String>,
}

impl Host {
    /// A host with no MCP connection, and so with no dialog. `scope` is part of its calls' fingerprints.
    pub(crate) fn unconnected(context: Arc<Context>, caller: Caller, name: &str, scope: String) -> Arc<Self> {
        let host = Self::with(Outbox::new().0, context, caller, scope, false);
        let mut introduction = Object::default();
        introduction.set("clientInfo", json!({"name": name}));
        *lock(&host.session) = Some(Arc::new(Profile::from_initialize(&introduction)));
        host
    }

    /// The call that this host is about to make. In a legacy session it has the real one's fingerprint.
    pub(crate) fn announced_call(self: &Arc<Self>, tool: &str, arguments: &str) -> Arc<Call> {
        let mut params = Object::default();
        params.set("name", json!(tool));
        params.set("arguments", arguments);
        let id = self.ids.next();
        Call::new(self, &id, Message::request(&id, "tools/call", params), false)
    }
}

impl Call {
    /// The result *pending*, once `wait` has passed and a person has been shown a question.
    pub(crate) async fn pending_after(&self, wait: Duration) -> Message {
        tokio::time::sleep(wait).await;
        loop {
            if let Some(pending) = answering::pending(self) {
                return pending;
            }
            self.changed.notified().await;
        }
    }

    /// The call's next question is decided by this, as the host's word.
    pub(crate) fn bring_prompt_answer(&self, answer: PromptAnswer) {
        self.state().prompt_answer = Some(answer);
    }

    pub(crate) fn take_prompt_answer(&self) -> Option<PromptAnswer> {
        self.state().prompt_answer.take()
    }
}
