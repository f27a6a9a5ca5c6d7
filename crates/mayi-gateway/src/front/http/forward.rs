//! Takes a request to the node that has its session or holds its call.
//!
//! A request only ever names a node by its id: the address comes from the store. It goes with its own
//! headers, so the owner checks its Host, its Origin and its caller as it does any other's.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::stream::unfold;
use tokio_util::task::TaskTracker;

use super::headers::{EVENTS, SESSION};
use super::refusal::Refusal;
use super::{Node, PATH};
use crate::call::{Host, Owner};
use crate::config::ListenSettings;
use crate::context::nodes;
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;
use mayi_transport::outbound;

/// The node that a request was forwarded to. A request that has it is never forwarded again.
const MEANT_FOR: HeaderName = HeaderName::from_static("mayi-node");
/// What describes one connection, and not the message on it.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "content-length",
    "expect",
    "keep-alive",
    "proxy-authorization",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
const CONNECTING: Duration = Duration::from_secs(5);
/// How much longer than between keep-alive comments the owner may be silent.
const SILENCE: Duration = Duration::from_secs(60);
const BROKE_OFF: &str = "the node that had this request was lost, so its outcome is unknown";

pub(super) struct Forwarder {
    client: Result<reqwest::Client, String>,
    /// The forwarded requests that have no full response yet.
    in_flight: TaskTracker,
}

impl Forwarder {
    pub(super) fn new(settings: &ListenSettings, is_plain: bool) -> Self {
        let client = outbound::builder().no_proxy().connect_timeout(CONNECTING);
        let client = client.read_timeout(settings.keep_alive.0.saturating_add(SILENCE));
        // Works on a system that has no certificates.
        let client = if is_plain { client.tls_certs_only([]) } else { client };
        Self { client: client.build().map_err(outbound::cause), in_flight: TaskTracker::new() }
    }

    pub(super) async fn drain(&self) {
        self.in_flight.close();
        self.in_flight.wait().await;
    }
}

/// Refuses what was meant for an earlier process at this address.
pub(super) fn check(node: &Node, headers: &HeaderMap) -> Result<(), Refusal> {
    match headers.get(MEANT_FOR) {
        Some(id) if id.to_str().ok() != node.context.nodes.own_id() => {
            Err(Refusal::new(StatusCode::MISDIRECTED_REQUEST, "this request was meant for another node"))
        }
        _ => Ok(()),
    }
}

fn may_forward(node: &Node, headers: &HeaderMap) -> bool {
    node.context.nodes.own_id().is_some() && !headers.contains_key(MEANT_FOR)
}

fn is_another(node: &Node, id: &str) -> bool {
    node.context.nodes.own_id() != Some(id)
}

/// The owner's response, if the request's session is another node's.
pub(super) async fn in_session(
    node: &Node,
    method: Method,
    headers: &HeaderMap,
    message: Option<&Message>,
) -> Result<Option<Response>, Refusal> {
    let owner = headers.get(SESSION).and_then(|id| nodes::split(id.to_str().ok()?).0);
    let Some(owner) = owner.filter(|owner| may_forward(node, headers) && is_another(node, owner)) else {
        return Ok(None);
    };
    let gone =
        || Refusal::new(StatusCode::NOT_FOUND, "the node that had this session is gone; send initialize");
    send(node, owner, method, headers, message).await?.ok_or_else(gone).map(Some)
}

/// The owner's response, if a modern request goes on with a call that another node holds.
pub(super) async fn to_held_call(
    node: &Node,
    host: &Arc<Host>,
    headers: &HeaderMap,
    request: &Message,
) -> Result<Option<Response>, Refusal> {
    if !may_forward(node, headers) {
        return Ok(None);
    }
    let nodes = &node.context.nodes;
    let Some(clue) = host.owner_of(request) else { return Ok(None) };
    let (owner, key) = match &clue {
        Owner::Node(owner) => (Some(owner.clone()), None),
        Owner::Call(key) | Owner::Task(key) => (nodes.holder(*key).await, Some(*key)),
    };
    let Some(owner) = owner.filter(|owner| is_another(node, owner)) else { return Ok(None) };
    if let Some(response) = send(node, &owner, Method::POST, headers, Some(request)).await? {
        return Ok(Some(response));
    }
    if let Some(key) = key {
        nodes.release(key, &owner).await;
    }
    // The server may know its task without that node.
    if matches!(clue, Owner::Task(_)) {
        return Ok(None);
    }
    let why = "mayi: the node that held this call is gone. The call had started, so its outcome is unknown. This \
               request ran nothing; to repeat the call starts it anew.";
    Err(Refusal::of(StatusCode::OK, Message::error(None, INTERNAL_ERROR, why)))
}

/// `None` if the owner is gone, and so never got the request.
async fn send(
    node: &Node,
    owner: &str,
    method: Method,
    headers: &HeaderMap,
    message: Option<&Message>,
) -> Result<Option<Response>, Refusal> {
    let unknown = |why: &str| {
        let why = format!("this request belongs to another node, which cannot be reached now: {why}");
        Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, 1)
    };
    let Some(origin) = node.context.nodes.address(owner).await.map_err(unknown)? else { return Ok(None) };
    if origin.is_empty() {
        return Err(unknown("it was started without --node-url"));
    }
    let client = node.forwarder.client.as_ref().map_err(|why| unknown(why))?;
    let mut headers = end_to_end(headers.clone());
    headers.extend(HeaderValue::from_str(owner).ok().map(|owner| (MEANT_FOR, owner)));
    let request = client.request(method, format!("{origin}{PATH}")).headers(headers);
    let request = request.body(message.map(|message| message.text().to_owned()).unwrap_or_default());
    // The stream that GET opens has no end to wait for.
    let in_flight = message.map(|_| node.forwarder.in_flight.token());
    let response = match request.send().await {
        Ok(response) if response.status() != StatusCode::MISDIRECTED_REQUEST => response,
        Err(error) if !error.is_connect() => return Err(Refusal::new(StatusCode::BAD_GATEWAY, BROKE_OFF)),
        _ => {
            tracing::warn!("the node {owner} is no longer at {origin}");
            return Ok(None);
        }
    };
    let (status, headers) = (response.status(), end_to_end(response.headers().clone()));
    if headers.get(CONTENT_TYPE).is_none_or(|kind| kind != EVENTS) {
        let body = response.bytes().await.map_err(|_| Refusal::new(StatusCode::BAD_GATEWAY, BROKE_OFF))?;
        return Ok(Some((status, headers, Body::from(body)).into_response()));
    }
    let id = message.and_then(|message| message.method().and(message.id().cloned()));
    let events = unfold(Some((response, id, in_flight)), async |state| {
        let (mut response, id, in_flight) = state?;
        let (chunk, state) = match response.chunk().await {
            Ok(chunk) => (chunk?, Some((response, id, in_flight))),
            Err(_) => {
                // The first line break ends an event that was cut short.
                let error = Message::error(Some(&id?), INTERNAL_ERROR, format_args!("mayi: {BROKE_OFF}"));
                (Bytes::from(format!("\n\nevent: message\ndata: {}\n\n", error.text())), None)
            }
        };
        Some((Ok::<_, Infallible>(chunk), state))
    });
    Ok(Some((status, headers, Body::from_stream(events)).into_response()))
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    for name in HOP_BY_HOP {
        headers.remove(name);
    }
    headers
}
