//! `mayi hook`: a host tells of a call or a question, and mayi tells it whether to go on, to ask or to refuse.
//!
//! A hook never takes the place of a server's gate. For a wrapped tool it only settles which of the two asks.
//! What needs no waiting is answered by the process that the host started. Anything else is left to a worker,
//! which outlives that process, since a host may kill its hook without warning and the card must then go.

mod answer;
mod ask_user;
mod desk;
mod event;
mod gate_side;
mod mailbox;
mod plan;
mod traces;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use mayi_transport::http::Remote;

use self::desk::Desk;
pub use self::event::{Event, HookHost};
pub(super) use self::gate_side::answer_hooks;
use self::mailbox::Mailboxes;
use self::plan::Plan;
pub use self::worker::Interruption;
use super::team::TeamServer;
use crate::context::Context;
use crate::serve::hooks::Hooks;

/// What a hook knows besides its input.
#[derive(Debug)]
pub struct Surroundings {
    /// The host's process, which is also the parent of its wrapped servers.
    pub host_pid: u32,
    /// Whether a person is at the host's terminal, if the host says.
    pub is_attended: Option<bool>,
    /// The project's folder, if the host says.
    pub project: Option<String>,
    /// How long the host waits for the hook.
    pub timeout: Duration,
    /// The team server whose rules and inbox apply, in place of this machine's.
    pub team: Option<Remote>,
}

/// One run of a hook.
pub(crate) struct Hook {
    event: Event,
    surroundings: Surroundings,
    context: Arc<Context>,
    mailboxes: Mailboxes,
    /// Where all goes that is no wrapped server's.
    desk: Desk,
}

impl Hook {
    pub(crate) fn new(context: Context, event: Event, surroundings: Surroundings) -> Self {
        let context = Arc::new(context);
        let desk = match surroundings.team.clone() {
            Some(remote) => Desk::Team(TeamServer(remote)),
            None => Desk::Local(Hooks::new(context.clone())),
        };
        let mailboxes = Mailboxes::of_host(&context, surroundings.host_pid);
        Self { event, surroundings, context, mailboxes, desk }
    }

    /// The hook's output, unless it takes a worker. This opens the store only under `record = "all"`.
    pub(crate) async fn answer_at_once(&self) -> Option<String> {
        let Plan::Say(verdict) = self.plan().await else { return None };
        self.context.recorder.flush().await;
        Some(self.event.output(&verdict))
    }
}
