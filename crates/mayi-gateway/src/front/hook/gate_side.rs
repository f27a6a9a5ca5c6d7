//! What a running `mayi wrap` or `mayi serve` tells the hooks of the host that started it.
//!
//! Only this process knows its flags, its server's tools and its grants. And that it answers at all is a hook's
//! proof that the call will meet a gate.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::Outcome;
use mayi_inbox::Error;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio_util::task::AbortOnDropHandle;

use super::mailbox::Mailboxes;
use crate::call::{Call, NotRun};
use crate::front::connection::{Connection, Service};
use crate::gate::Gate;
use crate::serve::hooks::Verdict;
use crate::wire::Message;

/// How long a hook waits to learn whether its tool is this server's. Reading the list of tools may take 20 s.
pub(super) const PATIENCE: Duration = Duration::from_secs(45);

/// The reply is a [`Verdict`], and none at all if the tool is not behind this gate.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct GateRequest {
    /// The server's exact name, if the host says.
    pub(super) server: Option<String>,
    /// As the host spells it.
    pub(super) tool: String,
    pub(super) arguments: Box<RawValue>,
    pub(super) step: GateStep,
    /// Whether the host bans changes for now. Only a read-only tool then spares itself the host's own check.
    pub(super) is_planning: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum GateStep {
    /// Leave the call to the gate.
    Pass,
    /// The same, unless the host may ask in its own prompt. With the host's id for the call.
    PassOrPrompt(String),
    /// That prompt is up.
    Open,
    /// Wait for the end of the question beside it.
    Wait,
    /// A person said no in it.
    Refused,
    Gone,
}

/// Answers until the handle is dropped. A wrapped server without a name cannot be found by any hook.
pub(in crate::front) fn answer_hooks(connection: Arc<Connection>) -> Option<AbortOnDropHandle<()>> {
    let context = &connection.host.context;
    let name = match connection.service {
        Service::Relay(_) => context.settings.name.clone()?,
        Service::Hub(_) => context.settings.own_name().into(),
    };
    let mailbox = Mailboxes::of_host(context, std::os::unix::process::parent_id()).of_server(&name);
    Some(AbortOnDropHandle::new(tokio::spawn(async move {
        let mut letters = match mailbox.open::<GateRequest>().await {
            Ok(letters) => letters,
            Err(error) => return tracing::debug!("the host's hooks cannot reach this server: {error}"),
        };
        loop {
            let (request, mut sender) = letters.next().await;
            if request.server.as_ref().is_some_and(|server| *server != name) {
                continue;
            }
            let connection = connection.clone();
            tokio::spawn(async move {
                let verdict = tokio::select! {
                    verdict = answer(&connection, request) => verdict,
                    () = sender.left() => None,
                };
                if let Some(verdict) = verdict {
                    sender.reply(&verdict).await;
                }
            });
        }
    })))
}

async fn answer(connection: &Connection, request: GateRequest) -> Option<Verdict> {
    let GateRequest { tool, arguments, step, is_planning, .. } = request;
    let is_passing = matches!(step, GateStep::Pass | GateStep::PassOrPrompt(_));
    let (relay, prefix, tool) = match &connection.service {
        Service::Relay(relay) => (relay.clone(), String::new(), tool),
        Service::Hub(hub) if hub.has_own_tool(&tool) => {
            return Some(if is_passing { Verdict::Allowed } else { Verdict::NoPosition });
        }
        Service::Hub(hub) => hub.server_of(&tool)?,
    };
    let host = &connection.host;
    let tool = relay.upstream.tool_spelt(&host.announced_call(&tool, "{}"), &tool).await?;
    let call = host.announced_call(&format!("{prefix}{tool}"), arguments.get());
    let to_server = call.request.edited(|params| params.set("name", json!(tool)));
    let verdict = take_step(&relay.gate, &call, &to_server, step).await;
    if is_planning && is_passing && matches!(verdict, Ok(Verdict::Allowed)) {
        let listed = relay.upstream.find_tool(&call, &tool).await;
        if !listed.is_some_and(|tool| tool.hints.read_only) {
            return Some(Verdict::NoPosition);
        }
    }
    Some(verdict.unwrap_or_else(|error| Verdict::of_refusal(&NotRun::failed(&error).respond(&call))))
}

async fn take_step(
    gate: &Gate,
    call: &Arc<Call>,
    to_server: &Message,
    step: GateStep,
) -> Result<Verdict, Error> {
    match step {
        GateStep::Pass => Ok(Verdict::Allowed),
        // A modern host introduces itself only in the call, so nothing can be prepared for it.
        GateStep::PassOrPrompt(_) if call.host.is_modern() => Ok(Verdict::Allowed),
        GateStep::PassOrPrompt(use_id) => {
            let Some(foreseen) = gate.foresee(call, to_server).await else { return Ok(Verdict::Allowed) };
            let reason = foreseen.reason();
            gate.expect_prompt(call, use_id, foreseen);
            Ok(Verdict::Prompt { reason })
        }
        GateStep::Open => Ok(match gate.open_beside_prompt(call).await? {
            Some(id) => Verdict::of_refusal(&NotRun::pending(&id, None, false).respond(call)),
            None => Verdict::NoPosition,
        }),
        GateStep::Wait => Ok(match gate.outcome_for_prompt(call).await? {
            None => Verdict::NoPosition,
            Some((_, Outcome::Accepted(_))) => Verdict::Allowed,
            Some((id, outcome)) => Verdict::of_refusal(&NotRun::after(id, &outcome).respond(call)),
        }),
        GateStep::Refused => gate.refused_in_prompt(call).await.map(|()| Verdict::NoPosition),
        GateStep::Gone => gate.prompt_has_gone(call).await.map(|()| Verdict::NoPosition),
    }
}
