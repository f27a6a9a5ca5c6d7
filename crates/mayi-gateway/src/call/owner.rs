//! How a modern request tells which node may hold the call that it goes on with.

use std::sync::Arc;

use mayi_core::Digest;

use super::{Call, Caller, Host, tasks};
use crate::context::nodes;
use crate::wire::Message;
use crate::wire::protocol::may_ask;

/// How to find that node.
pub(crate) enum Owner {
    /// A retry, whose state has the id of this node.
    Node(String),
    /// Possibly the identical call after *pending*.
    Call(Digest),
    /// Possibly about a task that a server made.
    Task(Digest),
}

impl Host {
    /// `None` if this process will do.
    pub(crate) fn owner_of(self: &Arc<Self>, request: &Message) -> Option<Owner> {
        let (call, params) = (Call::new(self, request.id()?, request.clone(), true), request.body());
        if tasks::is_about_a_task(&call) {
            return Some(Owner::Task(self.task_key(&params.read::<String>("taskId")?)));
        }
        if !may_ask(call.method()) {
            return None;
        }
        match params.read::<String>("requestState") {
            Some(state) => nodes::split(&state).0.map(|node| Owner::Node(node.into())),
            None => Some(call.fingerprint()).filter(|key| !self.parked.has(key)).map(Owner::Call),
        }
    }

    /// The same only for this caller's task with this id on this server.
    pub(super) fn task_key(&self, id: &str) -> Digest {
        let Caller { name, person } = &self.caller;
        Digest::of(&["task", &self.scope, name, person.as_deref().unwrap_or_default(), id])
    }
}
