//! What needs no caller's token: health, readiness, metrics, and how to get a token.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use mayi_core::Digest;
use tokio::time::timeout;

use super::auth::{METADATA, bearer};
use super::descriptors;
use super::metrics::Figures;
use super::refusal::Refusal;
use super::{Node, PATH};
use crate::context::health::Faults;

const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn router() -> Router<Arc<Node>> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}{PATH}"), get(metadata))
}

/// A server that is down does not make a node unready: every node would be, and the others still work.
async fn ready(State(node): State<Arc<Node>>, uri: Uri) -> (StatusCode, String) {
    if node.sessions.is_draining() {
        return (StatusCode::SERVICE_UNAVAILABLE, "draining\n".into());
    }
    if descriptors::make_way(&node).await.is_err() {
        return (StatusCode::SERVICE_UNAVAILABLE, "out of file descriptors\n".into());
    }
    let Some(Figures { open_questions, servers_down, failing_receivers }) = figures(&node).await else {
        return (StatusCode::SERVICE_UNAVAILABLE, "the store is unavailable\n".into());
    };
    let mut text = "ready\n".to_owned();
    if uri.query() == Some("verbose") || servers_down + failing_receivers > 0 {
        text += &format!(
            "servers down: {servers_down}\nfailing receivers: {failing_receivers}\nopen questions: {open_questions}\n"
        );
    }
    (StatusCode::OK, text)
}

/// `None` while the store is away.
async fn figures(node: &Node) -> Option<Figures> {
    let store = &node.context.store;
    let reading = async {
        store.ping().await.ok()?;
        let faults = Faults::read(store).await.ok()?;
        Some(Figures {
            open_questions: store.count_open().await.ok()?,
            servers_down: faults.servers_down.len(),
            failing_receivers: faults.failing_receivers.len(),
        })
    };
    timeout(PATIENCE, reading).await.ok()?
}

async fn metrics(State(node): State<Arc<Node>>, headers: HeaderMap) -> Result<Response, Refusal> {
    node.site.check(&headers)?;
    if node.metrics_token.is_some()
        && bearer(&headers).map(|token| Digest::of(&[token])) != node.metrics_token
    {
        let refusal =
            Refusal::new(StatusCode::UNAUTHORIZED, "send `listen.metrics_token` as Authorization: Bearer");
        return Err(refusal.with(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")));
    }
    let text = node.metrics.render(&node.sessions, figures(&node).await).unwrap_or_default();
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

async fn metadata(State(node): State<Arc<Node>>, headers: HeaderMap) -> Result<Response, Refusal> {
    node.site.check(&headers)?;
    let metadata = node.callers.metadata(&node.site.origin_for(&headers));
    Ok(metadata.map(Json).ok_or(StatusCode::NOT_FOUND).into_response())
}
