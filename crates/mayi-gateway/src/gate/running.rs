//! The record of a call that the gate has let through.

use mayi_core::extras::Ending;
use mayi_inbox::{Cause, EndedCall};
use tokio::time::Instant;

use super::Gate;
use crate::call::{Call, Target};
use crate::wire::Message;

/// A call on its way. It is recorded when this is dropped, so also if it is cancelled.
pub(crate) struct Running<'a> {
    gate: &'a Gate,
    call: &'a Call,
    request: &'a Message,
    cause: Cause,
    since: Instant,
    ending: Ending,
}

impl<'a> Running<'a> {
    pub(super) fn new(gate: &'a Gate, call: &'a Call, request: &'a Message, cause: Cause) -> Self {
        Self { gate, call, request, cause, since: Instant::now(), ending: Ending::Unknown }
    }

    /// Takes the server's own response.
    pub(crate) fn note_response(&mut self, response: &Message) {
        let result = response.body();
        // A task goes on at the server, and an outcome of mayi's stands in for a call that was given up.
        let is_unfinished = result.get("task").is_some()
            || result.read::<String>("resultType").is_some_and(|kind| kind != "complete")
            || result.child("_meta").get("mayi/outcome").is_some();
        self.ending = if is_unfinished || self.call.cancelled.is_cancelled() {
            Ending::Unknown
        } else if response.is_error() || result.read("isError") == Some(true) {
            Ending::Failed
        } else {
            Ending::Succeeded
        };
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Ok(target) = Target::of(self.request) else { return };
        let caller = &self.gate.host.caller;
        let ended = EndedCall {
            cause: self.cause.clone(),
            caller: caller.name.clone(),
            person: caller.person.clone(),
            host: self.call.profile().name().into(),
            server: self.gate.guarded.server_name(),
            tool: target.name.clone(),
            arguments: None,
            ending: self.ending,
            took: self.since.elapsed(),
        };
        self.gate.context.recorder.add(ended, target.raw_arguments());
    }
}
