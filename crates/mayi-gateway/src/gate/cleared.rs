//! Proof that a request may go to the server, and the only way to send a tool call.

use std::fmt;
use std::sync::Arc;

use mayi_core::json::Object;
use mayi_inbox::Cause;
use serde_json::json;

use super::Gate;
use super::card::Edit;
use super::running::Running;
use crate::call::Call;
use crate::config::Recording;
use crate::wire::Message;

/// Why a request may go to the server.
pub(super) enum Reason {
    /// A rule or a flag allows it, or else the tool is read-only. It says which, if that is to be recorded.
    Rule(Option<String>),
    /// With the grant's id.
    Grant(String),
    /// A person said yes to the question with this id.
    Approval(String),
    /// It is read-only or a dry run, and shows what another call would do.
    Preview,
    /// The operator named its tool as a scorer.
    Scorer,
    /// Only tool calls are gated.
    NotATool,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rule(_) => f.write_str("a rule"),
            Self::Grant(id) => write!(f, "the grant {id}"),
            Self::Approval(id) => write!(f, "the approval {id}"),
            Self::Preview => f.write_str("being a preview"),
            Self::Scorer => f.write_str("being a scorer's"),
            Self::NotATool => f.write_str("being no tool call"),
        }
    }
}

/// Only the gate makes one.
pub(crate) struct Cleared<'a> {
    gate: &'a Gate,
    reason: Reason,
    pub(crate) call: &'a Arc<Call>,
    /// With a person's edit in it.
    pub(crate) request: Message,
    /// What a person changed in the request, of which the model must be told.
    pub(crate) edit: Option<Box<Edit>>,
    /// Whether it is one of several requests that its call makes.
    pub(crate) is_a_step: bool,
}

impl<'a> Cleared<'a> {
    pub(super) fn new(
        gate: &'a Gate,
        call: &'a Arc<Call>,
        request: Message,
        reason: Reason,
        edit: Option<Box<Edit>>,
    ) -> Self {
        let request = match &edit {
            Some(edit) => request.edited(|params| params.set("arguments", &edit.after)),
            None => request,
        };
        Self { gate, reason, call, request, edit, is_a_step: false }
    }

    /// Starts the record of how the call ends, if it is to have one.
    pub(crate) fn start(&self) -> Option<Running<'_>> {
        let cause = match &self.reason {
            Reason::Rule(why) => Cause::Unasked(why.clone()?),
            Reason::Grant(id) => Cause::Grant(id.clone()),
            Reason::Approval(id) => Cause::Approval(id.clone()),
            Reason::Preview | Reason::Scorer | Reason::NotATool => return None,
        };
        Some(Running::new(self.gate, self.call, &self.request, cause))
    }

    /// Sends one round of the cleared request, in the server's era, and waits for the response.
    pub(crate) async fn send(&self, round: Message) -> Message {
        tracing::trace!("a request goes to the server, cleared by {}", self.reason);
        // The host knows nothing of mayi's own calls, so their progress and their questions are not its call's.
        let is_hosts = !matches!(self.reason, Reason::Preview | Reason::Scorer);
        self.gate.guarded.exchange(round, is_hosts.then_some(self.call)).await
    }
}

impl Gate {
    /// The reason for a call that runs unasked. `why` is worked out only if such calls are recorded.
    pub(super) fn unasked(&self, why: impl FnOnce() -> String) -> Reason {
        Reason::Rule((self.context.settings.record == Recording::All).then(why))
    }

    /// Records a call of the host's own that mayi does not ask about, if such calls are recorded.
    pub(crate) fn note_left_to_host(&self, call: &Arc<Call>, why: &str) {
        drop(Cleared::new(self, call, call.request.clone(), self.unasked(|| why.into()), None).start());
    }

    /// Calls a tool on mayi's own account, while it examines `call`.
    pub(super) async fn call_own_tool(
        &self,
        call: &Arc<Call>,
        name: &str,
        arguments: &str,
        reason: Reason,
    ) -> Message {
        let mut params = Object::default();
        params.set("name", json!(name));
        params.set("arguments", arguments);
        let request = self.guarded.own_request(call, params);
        Cleared::new(self, call, request.clone(), reason, None).send(request).await
    }
}
