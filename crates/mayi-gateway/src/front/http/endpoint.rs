//! `/mcp`: finds a request's era and its session.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::ALLOW;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use mayi_core::Limits;
use mayi_inbox::serving::{BodyRefused, slow};
use mayi_transport::body;

use super::headers::{self, EVENTS, JSON, SESSION};
use super::refusal::Refusal;
use super::response::Responder;
use super::session::Session;
use super::{Node, PATH, descriptors, forward};
use crate::call::{Caller, LARGE_MESSAGE};
use crate::upstream::is_tool_call;
use crate::wire::protocol::may_ask;
use crate::wire::{Frame, Message};

pub(super) async fn serve(node: Arc<Node>, request: Request) -> Response {
    let response = route(&node, request).await.into_response();
    node.metrics.responded(response.status());
    response
}

/// A host shows this text. It would make nothing of the inbox's sign-in page.
pub(super) async fn elsewhere(State(node): State<Arc<Node>>) -> Refusal {
    let url = node.site.origin() + PATH;
    Refusal::new(
        StatusCode::NOT_FOUND,
        format_args!("MCP is at {url}, over Streamable HTTP; HTTP+SSE is not served"),
    )
}

async fn route(node: &Node, request: Request) -> Result<Response, Refusal> {
    let (parts, body) = request.into_parts();
    let headers = &parts.headers;
    node.site.check(headers)?;
    let caller = node.callers.identify(headers, &node.site).await?;
    forward::check(node, headers)?;
    if matches!(parts.method, Method::GET | Method::DELETE)
        && let Some(response) = forward::in_session(node, parts.method.clone(), headers, None).await?
    {
        return Ok(response);
    }
    match parts.method {
        Method::POST => {
            headers::accepts(headers, JSON)?;
            headers::accepts(headers, EVENTS)?;
            headers::is_json(headers)?;
            let message = read(body, &node.context.settings.limits).await?;
            let id = message.method().and(message.id().cloned());
            let is_large = message.text().len() > LARGE_MESSAGE;
            let posting = post(node, &caller, headers, message);
            let response = if is_large { slow(posting).await } else { posting.await };
            response.map_err(|refusal| refusal.to(id.as_ref()))
        }
        Method::GET if headers.contains_key(SESSION) => {
            headers::accepts(headers, EVENTS)?;
            Ok(Responder::standalone(session_of(node, &caller, headers)?))
        }
        Method::DELETE if headers.contains_key(SESSION) => {
            node.sessions.end(&*session_of(node, &caller, headers)?);
            Ok(StatusCode::OK.into_response())
        }
        _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "use POST; GET and DELETE need a session")
            .with(ALLOW, HeaderValue::from_static("POST, GET, DELETE"))),
    }
}

pub(super) async fn read_body(body: Body, limits: &Limits) -> Result<Vec<u8>, Refusal> {
    let most = limits.message_bytes;
    body::read(body.into_data_stream(), most).await.map_err(|error| match error {
        body::Error::TooLarge => {
            let why = format!("the message is larger than {most} bytes (limit message-bytes)");
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, why)
        }
        body::Error::Broken(cause) => match cause.into_inner().downcast_ref() {
            Some(why @ BodyRefused::NoRoom) => Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, 1),
            Some(why @ BodyRefused::TooSlow) => Refusal::new(StatusCode::REQUEST_TIMEOUT, why),
            None => Refusal::new(StatusCode::BAD_REQUEST, "the body was cut short"),
        },
    })
}

async fn read(body: Body, limits: &Limits) -> Result<Message, Refusal> {
    let bytes = read_body(body, limits).await?;
    let frame = match bytes.len() > LARGE_MESSAGE {
        true => slow(async { Frame::parse(bytes, limits) }).await,
        false => Frame::parse(bytes, limits),
    };
    match frame {
        Frame::One(Ok(message)) => Ok(message),
        Frame::One(Err(unreadable)) => Err(Refusal::of(StatusCode::BAD_REQUEST, unreadable.to_error("host"))),
        Frame::Batch(_) => Err(Refusal::new(
            StatusCode::BAD_REQUEST,
            "JSON-RPC batches are not taken; send one message a POST",
        )),
    }
}

fn session_of(node: &Node, caller: &Caller, headers: &HeaderMap) -> Result<Arc<Session>, Refusal> {
    headers::check_legacy(headers)?;
    let Some(id) = headers.get(SESSION) else {
        let why = "send initialize first, and then its Mcp-Session-Id; or give the protocol version in _meta";
        return Err(Refusal::new(StatusCode::BAD_REQUEST, why));
    };
    let session = id.to_str().ok().and_then(|id| node.sessions.find(caller, id));
    session.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "there is no such session; send initialize"))
}

async fn post(
    node: &Node,
    caller: &Caller,
    headers: &HeaderMap,
    message: Message,
) -> Result<Response, Refusal> {
    let is_modern = headers::check_modern(headers, &message)?;
    if !is_modern
        && message.method() != Some("initialize")
        && let Some(response) = forward::in_session(node, Method::POST, headers, Some(&message)).await?
    {
        return Ok(response);
    }
    let Some(method) = message.method().filter(|_| message.id().is_some()) else {
        if message.method().is_some_and(is_tool_call) {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "a tools/call needs an id"));
        }
        // The modern revision has no notification from a host. Nor could one name a request: ids repeat.
        if !is_modern {
            session_of(node, caller, headers)?.tell(message);
        }
        return Ok(StatusCode::ACCEPTED.into_response());
    };
    // An answer or a cancellation is never turned away: a call could run that the host has tried to stop.
    let is_answer = matches!(method, "tasks/update" | "tasks/cancel")
        || (is_modern && may_ask(method) && message.body().read::<String>("requestState").is_some());
    let is_follow_up = is_answer || method == "tasks/get";
    if node.sessions.is_draining() && !is_follow_up {
        return Err(Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, "this server is stopping", 1));
    }
    if !is_answer {
        node.rate.spend(caller)?;
    }
    let needs_session = if is_modern { !node.sessions.has_modern(caller) } else { method == "initialize" };
    if needs_session {
        Box::pin(descriptors::make_way(node)).await?;
    }
    let (session, is_opening) = match (is_modern, method) {
        (true, _) => (node.sessions.modern(caller)?, false),
        (false, "initialize") => (node.sessions.open_legacy(caller)?, true),
        (false, _) => (session_of(node, caller, headers)?, false),
    };
    let exchange = session.exchange(is_follow_up)?;
    if is_modern
        && let Some(response) =
            forward::to_held_call(node, &session.connection.host, headers, &message).await?
    {
        return Ok(response);
    }
    match method {
        "tools/list" if is_modern => session.params.forget(),
        "tools/call" if is_modern => session.params.check(&session.connection, headers, &message).await?,
        _ => {}
    }
    let request = headers::with_trace(headers, message);
    let responder = Responder::to(exchange, node.metrics.tally(&session, &request), request);
    if is_opening { Ok(open(node, &session, responder).await) } else { Ok(responder.respond().await) }
}

/// Answers `initialize`. The session lasts only if the host learns of it.
async fn open(node: &Node, session: &Session, mut responder: Responder) -> Response {
    let unknown = session.ending.drop_guard_ref();
    if responder.first().await.is_some_and(Message::is_error) {
        node.sessions.end(session);
        return responder.respond().await;
    }
    let mut response = responder.respond().await;
    response.headers_mut().extend(session.id().and_then(|id| id.parse().ok()).map(|id| (SESSION, id)));
    unknown.disarm();
    response
}
