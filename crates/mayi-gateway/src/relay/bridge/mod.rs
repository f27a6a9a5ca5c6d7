//! Lets a host and a server of any era work together, and brings the server's questions to a person.

mod handshake;
mod in_task;
mod inputs;
mod links;
mod listen;
mod member;
mod question;
mod requests;
mod rounds;
mod to_legacy;
mod to_modern;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use mayi_core::Digest;
use serde_json::json;
use tokio_util::sync::CancellationToken;

pub(crate) use self::links::tell_complete;
pub(super) use self::requests::{on_request, on_response};
use crate::call::{Call, undeclare_tasks};
use crate::gate::Cleared;
use crate::relay::Relay;
use crate::upstream::{Era, Greeting};
use crate::wire::protocol::{CLIENT_CAPABILITIES, INTERNAL_ERROR, SUBSCRIPTION, may_ask};
use crate::wire::{Id, Message};

#[derive(Default)]
pub(super) struct Bridge {
    /// Held during a handshake. It is fair, so what waits for it keeps its order.
    handshake: tokio::sync::Mutex<()>,
    /// The log level that a legacy host set, or that mayi set on a legacy server.
    log_level: Mutex<Option<String>>,
    listener: listen::Listener,
    /// A legacy server's open requests, each with the signal that it no longer wants the answer.
    requests: Mutex<HashMap<Id, CancellationToken>>,
    /// The server's open requests that went to the host as they were. It may answer no others.
    relayed: Mutex<HashSet<Id>>,
    /// Who waits for `notifications/elicitation/complete`, by elicitation id.
    completions: Mutex<HashMap<String, CancellationToken>>,
    /// The fingerprints of the server's questions that this process waits for.
    claimed: Mutex<HashSet<Digest>>,
    in_tasks: in_task::Inputs,
}

/// What must be translated between the host and the server.
enum Crossing {
    None,
    ToModern,
    ToLegacy(Arc<Greeting>),
}

impl Bridge {
    #[cfg(feature = "simulation")]
    pub(super) fn holdings(&self) -> Vec<(&'static str, usize)> {
        use crate::sync::lock;
        vec![
            ("requests of the server", lock(&self.requests).len()),
            ("requests passed on to the host", lock(&self.relayed).len()),
            ("awaited completions", lock(&self.completions).len()),
            ("claimed questions", lock(&self.claimed).len()),
        ]
    }

    /// Waits for a handshake that is under way.
    async fn settled(&self) {
        drop(self.handshake.lock().await);
    }
}

impl Relay {
    fn crossing(&self, host_is_modern: bool) -> Crossing {
        match self.upstream.greeting() {
            Some(server) if server.era == Era::Legacy && host_is_modern => Crossing::ToLegacy(server),
            Some(server) if server.era == Era::Modern && !host_is_modern && !self.host.is_modern() => {
                Crossing::ToModern
            }
            _ => Crossing::None,
        }
    }
}

/// Makes sure that the server has been greeted. Returns the response if the call is itself the greeting.
pub(super) async fn greet(relay: &Arc<Relay>, call: &Arc<Call>) -> Option<Message> {
    let greeted = call.cancelled.run_until_cancelled(handshake::before(relay, call)).await;
    greeted.unwrap_or_else(|| Some(call.cancelled_response()))
}

/// Runs a call on the server, with all its rounds, and returns the response in the host's era.
pub(super) async fn forward(relay: &Arc<Relay>, cleared: &Cleared<'_>) -> Message {
    let (call, request) = (cleared.call, cleared.request.clone());
    call.hold();
    let response = match relay.crossing(call.is_modern) {
        Crossing::ToModern => to_modern::forward(relay, cleared, request).await,
        Crossing::ToLegacy(server) => to_legacy::forward(relay, cleared, request, &server).await,
        Crossing::None if call.is_modern => between_moderns(relay, cleared, request).await,
        Crossing::None => rounds::run(relay, cleared, request).await,
    };
    if call.method() == "tools/list" {
        relay.upstream.catalog.forget();
    }
    response
}

async fn between_moderns(relay: &Arc<Relay>, cleared: &Cleared<'_>, mut request: Message) -> Message {
    let call = cleared.call;
    if call.method() == "tasks/update" {
        let Some(rest) = in_task::take_responses(relay, &request) else { return call.result(json!({})) };
        request = rest;
    }
    let response = rounds::run(relay, cleared, widened(relay, cleared, request)).await;
    let may_be_a_task = call.method() == "tasks/get"
        || (may_ask(call.method()) && response.raw_body().contains("inputRequests"));
    if !may_be_a_task {
        return response;
    }
    let shown = Box::pin(in_task::shown(relay, call, response)).await;
    shown.unwrap_or_else(|why| call.error(INTERNAL_ERROR, format!("mayi: {why}")))
}

/// A modern request, declaring the questions that mayi can bring to a person.
fn widened(relay: &Relay, cleared: &Cleared<'_>, request: Message) -> Message {
    let call = cleared.call;
    // A server may list only what the client can serve.
    let matters = may_ask(call.method()) || call.method().ends_with("/list");
    let host = call.profile();
    let mut declared = relay.upstream.declared(&host);
    // A flow needs the result itself.
    if cleared.is_a_step {
        undeclare_tasks(&mut declared);
    }
    if !matters || declared == host.capabilities {
        return request;
    }
    request.edited(|params| params.edit("_meta", |meta| meta.set(CLIENT_CAPABILITIES, declared)))
}

pub(super) async fn on_host_notice(relay: Arc<Relay>, notice: Message) {
    relay.bridge.settled().await;
    let is_legacy_only = matches!(
        notice.method(),
        Some("notifications/initialized" | "notifications/roots/list_changed" | "notifications/progress")
    );
    if !(is_legacy_only && matches!(relay.crossing(false), Crossing::ToModern)) {
        relay.upstream.send(notice);
    }
}

pub(super) fn on_server_notice(relay: &Arc<Relay>, notice: Message, origin: Option<&Id>) {
    if notice.method() == Some("notifications/tools/list_changed") {
        relay.upstream.catalog.forget();
    }
    let stream = notice.body().child("_meta").get(SUBSCRIPTION).and_then(Id::parse);
    let subscriber = stream.and_then(|id| relay.upstream.call_of(&id));
    if let Some(call) = subscriber.clone().filter(|_| notice.body().get("inputRequests").is_some()) {
        let (relay, tasks) = (relay.clone(), &relay.host.tasks);
        tasks.spawn(async move {
            if let Ok(notice) = in_task::shown(&relay, &call, notice).await {
                tell_host(&relay, notice, None);
            }
        });
        return;
    }
    let for_host = match notice.method().unwrap_or_default() {
        // An extension's own stream, such as that of Events, is the same in both eras.
        _ if subscriber.is_some_and(|call| call.method() != "subscriptions/listen") => Some(notice),
        "notifications/cancelled" => requests::on_cancelled(relay, notice),
        "notifications/elicitation/complete" => links::on_complete(relay, notice),
        _ => match relay.crossing(relay.host.is_modern()) {
            Crossing::ToLegacy(_) => to_legacy::on_notice(relay, notice),
            _ => listen::on_notice(relay, notice),
        },
    };
    for_host.into_iter().for_each(|notice| tell_host(relay, notice, origin));
}

/// Sends a notification with the call that it belongs to, as far as that can be told.
fn tell_host(relay: &Relay, notice: Message, origin: Option<&Id>) {
    let upstream = &relay.upstream;
    let subscription = notice.body().child("_meta").get(SUBSCRIPTION).and_then(Id::parse);
    let call = origin.or(subscription.as_ref()).and_then(|id| upstream.call_of(id)).or_else(|| {
        let calls = (notice.method() == Some("notifications/message")).then(|| upstream.calls())?;
        calls.into_iter().find(|call| !call.is_modern || to_legacy::wanted_level(call).is_some())
    });
    match call {
        Some(call) if subscription.is_some_and(|id| id != call.id) => call.send(call.tagged(&notice)),
        Some(call) => call.send(notice),
        None => relay.host.out.send(notice),
    }
}
