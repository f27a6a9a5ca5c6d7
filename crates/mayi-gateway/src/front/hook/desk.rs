//! Where a hook takes its request: to this machine's store, to a team server, or to a wrapped server's gate.

use std::time::Duration;

use mayi_core::Outcome;
use reqwest::Method;
use tokio::time::{sleep, timeout};

use super::gate_side::{GateRequest, GateStep, PATIENCE};
use super::mailbox::Mailbox;
use crate::call::Caller;
use crate::front::team::{LONG_POLL, RETRY_AFTER, TeamError, TeamServer};
use crate::serve::hooks::{HookRequest, Hooks, Verdict};

pub(super) enum Desk {
    Local(Hooks),
    Team(TeamServer),
}

/// One request, at the place that serves it.
pub(super) enum Errand<'a> {
    AtDesk(&'a Desk, HookRequest),
    AtGate(Mailbox, GateRequest),
}

impl Errand<'_> {
    /// Returns as soon as a question is open, and does not wait for a person.
    pub(super) async fn begin(&self) -> Verdict {
        match self {
            Self::AtDesk(desk, request) => {
                desk.serve(request, Duration::ZERO).await.unwrap_or_else(Verdict::failure)
            }
            Self::AtGate(gate, request) => {
                tell_gate(gate, request, GateStep::Open).await.unwrap_or(Verdict::NoPosition)
            }
        }
    }

    /// Waits for the end of the question that [`Errand::begin`] opened. To drop this leaves it open.
    pub(super) async fn finish(&self, longest: Duration) -> Verdict {
        let (desk, request) = match self {
            Self::AtDesk(desk, request) => (desk, request),
            Self::AtGate(gate, request) => {
                let request = GateRequest { step: GateStep::Wait, ..request.clone() };
                return gate.send(&request).await.unwrap_or(Verdict::NoPosition);
            }
        };
        loop {
            match desk.serve(request, longest).await {
                Ok(Verdict::Pending { .. }) => {}
                Ok(verdict) => return verdict,
                Err(TeamError::Away(_)) => sleep(RETRY_AFTER).await,
                Err(error) => return Verdict::failure(error),
            }
        }
    }

    /// Records what a person said in the host's own prompt. A team server takes no caller's word for that.
    pub(super) async fn record(&self, outcome: Outcome) {
        match self {
            Self::AtDesk(Desk::Local(hooks), request) => {
                let verdict = hooks.serve(&Caller::local(), request, Duration::ZERO, Some(outcome)).await;
                // The host's word does not decide a question for approvers.
                if let Verdict::Pending { id, .. } = verdict {
                    self.withdraw(&id).await;
                }
            }
            Self::AtGate(gate, request) if matches!(outcome, Outcome::Declined(_)) => {
                tell_gate(gate, request, GateStep::Refused).await;
            }
            // A gate learns of a yes from the call itself.
            Self::AtGate(..) | Self::AtDesk(Desk::Team(_), _) => {}
        }
    }

    /// Takes the question back, if anything is left of it.
    pub(super) async fn withdraw(&self, id: &str) {
        match self {
            Self::AtDesk(desk, _) => {
                if let Err(why) = desk.withdraw(id).await {
                    tracing::warn!("could not withdraw question {id}: {why}");
                }
            }
            Self::AtGate(gate, request) => drop(tell_gate(gate, request, GateStep::Gone).await),
        }
    }
}

/// `None` if the tool is not behind this gate, or the gate does not answer.
pub(super) async fn tell_gate(gate: &Mailbox, request: &GateRequest, step: GateStep) -> Option<Verdict> {
    timeout(PATIENCE, gate.send(&GateRequest { step, ..request.clone() })).await.ok()?
}

impl Desk {
    async fn serve(&self, request: &HookRequest, wait: Duration) -> Result<Verdict, TeamError> {
        match self {
            Self::Local(hooks) => Ok(hooks.serve(&Caller::local(), request, wait, None).await),
            Self::Team(server) => server.send(server.post("/hooks", wait.min(LONG_POLL), request)?).await,
        }
    }

    async fn withdraw(&self, id: &str) -> Result<(), Box<dyn std::error::Error>> {
        match self {
            Self::Local(hooks) => Ok(hooks.withdraw(&Caller::local(), id).await?),
            Self::Team(server) => Ok(server
                .send(server.request(Method::DELETE, &format!("/hooks/{id}"), Duration::ZERO)?)
                .await?),
        }
    }
}
