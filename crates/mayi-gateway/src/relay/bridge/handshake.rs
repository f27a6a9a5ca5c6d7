//! Finding out which era the server speaks. The host's own opening goes first, so that a pair that
//! works directly meets just as it would without mayi.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::json::Object;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{listen, to_legacy, to_modern};
use crate::call::{Call, Profile};
use crate::relay::Relay;
use crate::upstream::{Era, Greeting};
use crate::wire::Message;
use crate::wire::protocol::{
    HEADER_MISMATCH, LATEST_LEGACY, LEGACY, METHOD_NOT_FOUND, MISSING_CAPABILITY, MODERN, UNSUPPORTED_VERSION,
};

/// A legacy server may never answer `server/discover`.
const SILENCE: Duration = Duration::from_secs(5);
/// The same behind the hub, whose own greeting waits four seconds for those of its servers.
const SILENCE_OF_A_MEMBER: Duration = Duration::from_secs(3);
const SUSPICIOUS: Duration = Duration::from_secs(10);

/// Greets the server if this call needs that. Returns the response if the call is the greeting itself.
pub(super) async fn before(relay: &Arc<Relay>, call: &Arc<Call>) -> Option<Message> {
    let _alone = relay.bridge.handshake.lock().await;
    match call.method() {
        "initialize" => return Some(initialize(relay, call).await),
        "server/discover" => return Some(discover(relay, call).await),
        _ if call.is_modern && relay.upstream.greeting().is_none() => {
            let host = call.profile();
            // If the server takes neither greeting, its answer to the call itself will say why.
            drop(meet(relay, &host, own_probe(relay, &host), true).await);
        }
        _ => {}
    }
    if call.is_modern && call.method() == "tools/call" {
        listen::follow_tools(relay, call);
    }
    None
}

/// Greets a server in the name of a host that does not know of it.
pub(super) async fn unprompted(relay: &Relay, host: &Profile) -> Result<(), String> {
    let _alone = relay.bridge.handshake.lock().await;
    match meet(relay, host, own_probe(relay, host), true).await {
        Met::Answer(refusal) if refusal.is_error() => {
            Err(relay.own_cause().unwrap_or_else(|| refusal.body().read("message").unwrap_or_default()))
        }
        _ => Ok(()),
    }
}

async fn initialize(relay: &Arc<Relay>, call: &Call) -> Message {
    let host = call.profile();
    // The host gave up on its probe after mayi had stood in, and a server is initialised only once.
    if let Some(server) = relay.upstream.greeting()
        && let Some(agreed) = &server.stand_in
    {
        return to_modern::welcome(relay, call, &server, agreed);
    }
    let refusal = match open_session(relay, &host, &call.request).await {
        Ok(response) => {
            relay.upstream.remember(Greeting::read(Era::Legacy, &response.body()));
            return response;
        }
        Err(refusal) => refusal,
    };
    match timeout(SILENCE, relay.upstream.exchange(own_probe(relay, &host), None)).await {
        Ok(response) if !response.is_error() && is_modern(&response) => {
            let server = relay.upstream.remember(Greeting::read(Era::Modern, &response.body()));
            listen::restart(relay, host).await;
            to_modern::welcome(relay, call, &server, LATEST_LEGACY)
        }
        _ => refusal,
    }
}

/// Sends `initialize` with mayi's capabilities. Some servers choke on `form` and `url`, and get a bare `{}`.
async fn open_session(relay: &Relay, host: &Profile, request: &Message) -> Result<Message, Message> {
    let send = async |request: Message, declared: &Value| {
        let request = if request.body().read("capabilities").as_ref() == Some(declared) {
            request
        } else {
            request.edited(|params| params.set("capabilities", declared))
        };
        let response = warning_of_silence(relay, relay.upstream.exchange(request, None)).await;
        if response.is_error() { Err(response) } else { Ok(response) }
    };
    let mut declared = relay.upstream.declared(host);
    let refusal = match send(request.clone(), &declared).await {
        Ok(response) => return Ok(response),
        Err(refusal) => refusal,
    };
    if is_modern(&refusal) || declared["elicitation"].as_object().is_none_or(|modes| modes.is_empty()) {
        return Err(refusal);
    }
    declared["elicitation"] = json!({});
    send(request.clone().addressed(&relay.upstream.ids.next()), &declared).await.map_err(|_| refusal)
}

/// A server may be slow to start, so mayi goes on waiting. A host would show nothing meanwhile.
async fn warning_of_silence(relay: &Relay, response: impl Future<Output = Message>) -> Message {
    let mut response = pin!(response);
    if let Ok(response) = timeout(SUSPICIOUS, &mut response).await {
        return response;
    }
    let (server, seconds) = (relay.upstream.server_name(), SUSPICIOUS.as_secs());
    tracing::warn!("{server} has not answered `initialize` in {seconds} s; mayi goes on waiting");
    loop {
        // A fault that is not reported again is forgotten.
        relay.note_failure("it has not answered `initialize`");
        if let Ok(response) = timeout(SUSPICIOUS, &mut response).await {
            return response;
        }
    }
}

async fn discover(relay: &Relay, call: &Call) -> Message {
    let host = call.profile();
    // A roots request outside any call cannot reach a modern host, so this one had better fall back.
    let may_stand_in = call.is_modern && !host.declares("roots");
    let met = match relay.upstream.greeting().filter(|server| server.era == Era::Legacy) {
        Some(server) => Met::Legacy(Some(server).filter(|_| may_stand_in)),
        None => meet(relay, &host, call.request.clone(), may_stand_in).await,
    };
    match met {
        Met::Answer(response) => response,
        Met::Legacy(Some(server)) => to_legacy::describe(call, &server),
        Met::Legacy(None) => {
            call.error(METHOD_NOT_FOUND, "this server speaks a legacy revision: send initialize")
        }
    }
}

enum Met {
    /// A modern server's answer to the probe, or the reason why neither greeting worked.
    Answer(Message),
    /// A legacy server, with its greeting if mayi stands in for the host's `initialize`.
    Legacy(Option<Arc<Greeting>>),
}

async fn meet(relay: &Relay, host: &Profile, probe: Message, may_stand_in: bool) -> Met {
    let mut probe = pin!(relay.upstream.exchange(probe, None));
    let answer = if may_stand_in {
        let silence = if relay.upstream.is_member { SILENCE_OF_A_MEMBER } else { SILENCE };
        timeout(silence, &mut probe).await.ok()
    } else {
        // The server may only be slow. The host decides when to fall back, as it would without mayi.
        relay.host.initializing.run_until_cancelled(&mut probe).await
    };
    let answer = match answer {
        Some(answer) if is_modern(&answer) => answer,
        _ if !may_stand_in => return Met::Legacy(None),
        answer => match (stand_in(relay, host).await, answer) {
            (Ok(server), _) => return Met::Legacy(Some(server)),
            (Err(refusal), Some(_)) => refusal,
            // It was slow to start, not silent.
            (Err(refusal), None) => timeout(SILENCE, probe).await.unwrap_or(refusal),
        },
    };
    if !answer.is_error() {
        relay.upstream.remember(Greeting::read(Era::Modern, &answer.body()));
    }
    Met::Answer(answer)
}

/// Initialises a legacy server in a modern host's name.
async fn stand_in(relay: &Relay, host: &Profile) -> Result<Arc<Greeting>, Message> {
    let info = Some(host.info.clone()).filter(Value::is_object);
    let params = json!({
        "protocolVersion": LEGACY.into_iter().find(|known| *known == host.revision).unwrap_or(LATEST_LEGACY),
        "capabilities": {},
        "clientInfo": info.unwrap_or_else(|| json!({"name": "mayi-gateway", "version": env!("CARGO_PKG_VERSION")})),
    });
    let request = Message::request(&relay.upstream.ids.next(), "initialize", params);
    let response = open_session(relay, host, &request).await?;
    let result = response.body();
    let stand_in = Some(result.read("protocolVersion").unwrap_or_else(|| LATEST_LEGACY.into()));
    let server = relay.upstream.remember(Greeting { stand_in, ..Greeting::read(Era::Legacy, &result) });
    relay.upstream.send(Message::notification("notifications/initialized", "{}"));
    Ok(server)
}

fn own_probe(relay: &Relay, host: &Profile) -> Message {
    let mut params = Object::default();
    relay.upstream.introduce(host, &mut params);
    Message::request(&relay.upstream.ids.next(), "server/discover", params)
}

/// Whether only a server that speaks a modern revision would say this.
fn is_modern(response: &Message) -> bool {
    let body = response.body();
    let versions = match body.read("code").filter(|_| response.is_error()) {
        Some(HEADER_MISMATCH | MISSING_CAPABILITY) => return true,
        Some(UNSUPPORTED_VERSION) => body.child("data").read::<Vec<String>>("supported"),
        _ => body.read("supportedVersions"),
    };
    versions.is_some_and(|versions| versions.iter().any(|version| version.as_str() >= MODERN))
}
