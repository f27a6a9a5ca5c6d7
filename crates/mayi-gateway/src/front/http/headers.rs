//! What a request's headers must say.

use axum::http::header::{ACCEPT, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use serde_json::{Value, json};

use super::refusal::Refusal;
use crate::wire::Message;
use crate::wire::mirror::{self, VERSION_HEADER};
use crate::wire::protocol::{
    CLIENT_CAPABILITIES, HEADER_MISMATCH, INVALID_PARAMS, LEGACY, METHOD_NOT_FOUND, MODERN,
    UNSUPPORTED_VERSION, VERSION,
};

pub(super) const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";
/// What the modern revision dropped. A legacy server behind mayi would still obey them.
const REMOVED: [&str; 5] =
    ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"];

fn media_type(text: &str) -> &str {
    text.split(';').next().unwrap_or_default().trim()
}

pub(super) fn accepts(headers: &HeaderMap, kind: &str) -> Result<(), Refusal> {
    let mut ranges = headers.get_all(ACCEPT).iter().flat_map(|line| line.to_str().unwrap_or("").split(','));
    let covers = |range: &str| match range.strip_suffix('*') {
        Some(start) => start == "*/" || kind.starts_with(start),
        None => range.eq_ignore_ascii_case(kind),
    };
    if !headers.contains_key(ACCEPT) || ranges.any(|range| covers(media_type(range))) {
        return Ok(());
    }
    Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, format_args!("the Accept header must list {kind}")))
}

pub(super) fn is_json(headers: &HeaderMap) -> Result<(), Refusal> {
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if kind.is_some_and(|kind| media_type(kind).eq_ignore_ascii_case(JSON)) {
        return Ok(());
    }
    Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the Content-Type must be application/json"))
}

/// The revision in the header, unless it is a legacy one.
fn other_revision(headers: &HeaderMap) -> Option<&str> {
    let revision = headers.get(VERSION_HEADER)?.to_str().unwrap_or_default();
    (!LEGACY.contains(&revision)).then_some(revision)
}

/// For a request in a session.
pub(super) fn check_legacy(headers: &HeaderMap) -> Result<(), Refusal> {
    let Some(revision) = other_revision(headers) else { return Ok(()) };
    let why = format!("a session speaks one of {}, not {revision:?}", LEGACY.join(", "));
    Err(Refusal::new(StatusCode::BAD_REQUEST, why))
}

/// Whether `message` is modern. If so, it has been checked against its standard headers.
pub(super) fn check_modern(headers: &HeaderMap, message: &Message) -> Result<bool, Refusal> {
    let (params, method) = (message.body(), message.method().unwrap_or_default());
    let meta = params.child("_meta");
    if meta.get(VERSION).is_none() || method.is_empty() {
        if other_revision(headers).is_none() || headers.contains_key(SESSION) || method == "initialize" {
            return Ok(false);
        }
        if method.is_empty() {
            return Err(Refusal::new(StatusCode::BAD_REQUEST, "a response needs its session"));
        }
    }
    // The revision sets no rules for the headers of a notification.
    if message.id().is_none() {
        return Ok(true);
    }
    let lacks = |key, kind| Refusal::bad(INVALID_PARAMS, format_args!("params._meta needs {key}, {kind}"));
    let revision: String = meta.read(VERSION).ok_or_else(|| lacks(VERSION, "a string"))?;
    // What a proxy routed by must be what the server reads, whichever of two keys it takes.
    let read = ["_meta", "name", "uri", "taskId", "arguments"];
    let doubt = params.unambiguous(&read).and_then(|()| meta.unambiguous(&[VERSION]));
    doubt.map_err(|why| Refusal::bad(INVALID_PARAMS, format_args!("in params, {why}")))?;
    mirror::check(headers, VERSION_HEADER, &revision).map_err(mismatch)?;
    if revision != MODERN {
        let data = json!({"supported": [MODERN], "requested": revision});
        let error =
            json!({"code": UNSUPPORTED_VERSION, "message": "Unsupported protocol version", "data": data});
        return Err(Refusal::of(StatusCode::BAD_REQUEST, Message::raw_error(None, error)));
    }
    if !meta.get(CLIENT_CAPABILITIES).is_some_and(|declared| declared.starts_with('{')) {
        return Err(lacks(CLIENT_CAPABILITIES, "an object"));
    }
    mirror::check(headers, "mcp-method", method).map_err(mismatch)?;
    if let Some(name) = mirror::name(method, &params) {
        mirror::check(headers, "mcp-name", &name).map_err(mismatch)?;
    }
    if REMOVED.contains(&method) {
        let error = Message::error(None, METHOD_NOT_FOUND, format_args!("{MODERN} has no method {method}"));
        return Err(Refusal::of(StatusCode::NOT_FOUND, error));
    }
    Ok(true)
}

pub(super) fn mismatch(why: String) -> Refusal {
    Refusal::bad(HEADER_MISMATCH, format_args!("Header mismatch: {why}"))
}

/// Copies W3C trace context from the headers to `_meta`, where MCP carries it, unless that has its own.
pub(super) fn with_trace(headers: &HeaderMap, request: Message) -> Message {
    if !headers.contains_key("traceparent") || request.body().child("_meta").get("traceparent").is_some() {
        return request;
    }
    // An edit must not repair params that the gate would refuse.
    let (raw, params) = (request.raw_body(), request.body());
    let is_object = |json: &str| json.starts_with('{');
    let is_sound = (raw.is_empty() || is_object(raw)) && params.get("_meta").is_none_or(is_object);
    if !is_sound || params.unambiguous(&["_meta", "name", "arguments"]).is_err() {
        return request.clone();
    }
    request.edited(|params| {
        params.edit("_meta", |meta| {
            for key in ["traceparent", "tracestate", "baggage"] {
                let lines: Vec<_> =
                    headers.get_all(key).iter().filter_map(|line| line.to_str().ok()).collect();
                if !lines.is_empty() && meta.get(key).is_none() {
                    meta.set(key, Value::from(lines.join(",")));
                }
            }
        });
    })
}
