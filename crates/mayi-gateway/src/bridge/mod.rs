//! Lets a host and a server of any era work together, and brings the server's questions to a person.

mod handshake;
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
use mayi_core::json::Object;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use self::handshake::{Era, Greeting};
pub(crate) use self::links::tell_complete;
pub(crate) use self::requests::{on_request, on_response};
use crate::Gateway;
use crate::gate::Cleared;
use crate::host::{Call, Profile};
use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO, MODERN, SUBSCRIPTION, VERSION, may_ask};
use crate::wire::{Id, Message};
use crate::{Via, lock};

#[derive(Default)]
pub(crate) struct Bridge {
    /// Held during a handshake. It is fair, so what waits for it keeps its order.
    handshake: tokio::sync::Mutex<()>,
    greeting: Mutex<Option<Arc<Greeting>>>,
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
}

/// What must be translated between the host and the server.
enum Crossing {
    None,
    ToModern,
    ToLegacy(Arc<Greeting>),
}

impl Bridge {
    fn greeting(&self) -> Option<Arc<Greeting>> {
        lock(&self.greeting).clone()
    }

    /// What the server calls itself.
    pub(crate) fn server_name(&self) -> Option<String> {
        self.greeting()?.info["name"].as_str().map(String::from)
    }

    /// Waits for a handshake that is under way.
    async fn settled(&self) {
        drop(self.handshake.lock().await);
    }
}

impl Gateway {
    fn crossing(&self, host_is_modern: bool) -> Crossing {
        match self.bridge.greeting() {
            Some(server) if server.era == Era::Legacy && host_is_modern => Crossing::ToLegacy(server),
            Some(server) if server.era == Era::Modern && !host_is_modern && !self.host.is_modern() => {
                Crossing::ToModern
            }
            _ => Crossing::None,
        }
    }

    /// The capabilities that the server is told of: the host's, and every question that the inbox can ask.
    fn declared(&self, host: &Profile) -> Value {
        let mut declared = host.capabilities.as_object().cloned().unwrap_or_default();
        if self.options.via != Via::Host {
            let mut modes = host.capabilities["elicitation"].as_object().cloned().unwrap_or_default();
            for mode in ["form", "url"] {
                modes.entry(mode).or_insert(json!({}));
            }
            declared.insert("elicitation".into(), modes.into());
        }
        let mut declared = Value::from(declared);
        // A question inside a server's task reaches only the host's dialog. And the hub could not tell which
        // of its servers a task's id belongs to.
        let needs_inbox =
            self.options.via == Via::Inbox || (self.options.via == Via::Auto && !host.shows_forms());
        if needs_inbox || self.is_member {
            crate::host::undeclare_tasks(&mut declared);
        }
        declared
    }

    /// Puts into `params` what a modern server wants in each request.
    fn introduce(&self, host: &Profile, params: &mut Object<'_>) {
        params.edit("_meta", |meta| {
            meta.set(VERSION, json!(if host.is_modern() { &host.revision } else { MODERN }));
            if host.info.is_object() {
                meta.set(CLIENT_INFO, &host.info);
            }
            meta.set(CLIENT_CAPABILITIES, self.declared(host));
        });
    }

    /// A request of mayi's own, in the server's era.
    pub(crate) async fn query(&self, host: &Profile, method: &str, mut params: Object<'_>) -> Message {
        if self.bridge.greeting().map_or(host.is_modern(), |server| server.era == Era::Modern) {
            self.introduce(host, &mut params);
        }
        self.upstream.exchange(Message::request(&self.upstream.ids.next(), method, params), None).await
    }
}

/// Makes sure that the server has been greeted. Returns the response if the call is itself the greeting.
pub(crate) async fn greet(gateway: &Arc<Gateway>, call: &Arc<Call>) -> Option<Message> {
    let greeted = call.cancelled.run_until_cancelled(handshake::before(gateway, call)).await;
    greeted.unwrap_or_else(|| Some(call.last_word()))
}

/// Runs a call on the server, with all its rounds, and returns the response in the host's era.
pub(crate) async fn forward(gateway: &Arc<Gateway>, cleared: Cleared<'_>) -> Message {
    let (call, request) = cleared.into_parts();
    call.hold();
    let response = match gateway.crossing(call.is_modern) {
        Crossing::ToModern => to_modern::forward(gateway, call, request).await,
        Crossing::ToLegacy(server) => to_legacy::forward(gateway, call, request, &server).await,
        Crossing::None if call.is_modern => rounds::run(gateway, call, widened(gateway, call, request)).await,
        Crossing::None => rounds::run(gateway, call, request).await,
    };
    if call.method() == "tools/list" {
        gateway.catalog.forget();
    }
    response
}

/// A modern request, declaring the questions that mayi can bring to a person.
fn widened(gateway: &Gateway, call: &Call, request: Message) -> Message {
    // A server may list only what the client can serve.
    let matters = may_ask(call.method()) || call.method().ends_with("/list");
    let host = call.profile();
    let declared = gateway.declared(&host);
    if !matters || declared == host.capabilities {
        return request;
    }
    request.edited(|params| params.edit("_meta", |meta| meta.set(CLIENT_CAPABILITIES, declared)))
}

pub(crate) async fn on_host_notice(gateway: Arc<Gateway>, notice: Message) {
    gateway.bridge.settled().await;
    let is_legacy_only = matches!(
        notice.method(),
        Some("notifications/initialized" | "notifications/roots/list_changed" | "notifications/progress")
    );
    if !(is_legacy_only && matches!(gateway.crossing(false), Crossing::ToModern)) {
        gateway.upstream.out.send(notice);
    }
}

pub(crate) fn on_server_notice(gateway: &Gateway, notice: Message, origin: Option<&Id>) {
    if notice.method() == Some("notifications/tools/list_changed") {
        gateway.catalog.forget();
    }
    let for_host = match notice.method().unwrap_or_default() {
        "notifications/cancelled" => requests::on_cancelled(gateway, notice),
        "notifications/elicitation/complete" => links::on_complete(gateway, notice),
        _ => match gateway.crossing(gateway.host.is_modern()) {
            Crossing::ToLegacy(_) => to_legacy::on_notice(gateway, notice),
            _ => listen::on_notice(gateway, notice),
        },
    };
    for_host.into_iter().for_each(|notice| tell_host(gateway, notice, origin));
}

/// Sends a notification with the call that it belongs to, as far as that can be told.
fn tell_host(gateway: &Gateway, notice: Message, origin: Option<&Id>) {
    let upstream = &gateway.upstream;
    let subscription = notice.body().child("_meta").get(SUBSCRIPTION).and_then(Id::parse);
    let call = origin.or(subscription.as_ref()).and_then(|id| upstream.call_of(id)).or_else(|| {
        let calls = (notice.method() == Some("notifications/message")).then(|| upstream.calls())?;
        calls.into_iter().find(|call| !call.is_modern || to_legacy::wanted_level(call).is_some())
    });
    match call {
        Some(call) if subscription.is_some_and(|id| id != call.id) => call.send(call.tagged(&notice)),
        Some(call) => call.send(notice),
        None => gateway.host.out.send(notice),
    }
}
