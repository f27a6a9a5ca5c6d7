//! What needs no token: health, readiness, metrics, and how to get a token.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use tokio::time::timeout;

use super::auth::METADATA;
use super::refusal::Refusal;
use super::{Node, PATH};

const PATIENCE: Duration = Duration::from_secs(2);

pub(super) fn router() -> Router<Arc<Node>> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .route(METADATA, get(metadata))
        .route(&format!("{METADATA}{PATH}"), get(metadata))
}

async fn ready(State(node): State<Arc<Node>>) -> (StatusCode, &'static str) {
    if node.sessions.is_draining() {
        return (StatusCode::SERVICE_UNAVAILABLE, "draining\n");
    }
    match timeout(PATIENCE, node.context.store.ping()).await {
        Ok(Ok(())) => (StatusCode::OK, "ready\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the store is unavailable\n"),
    }
}

async fn metrics(State(node): State<Arc<Node>>, headers: HeaderMap) -> Result<Response, Refusal> {
    node.site.check(&headers)?;
    let text = node.metrics.render(&node.sessions).unwrap_or_default();
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

async fn metadata(State(node): State<Arc<Node>>, headers: HeaderMap) -> Result<Response, Refusal> {
    node.site.check(&headers)?;
    let metadata = node.callers.metadata(&node.site.origin_for(&headers));
    Ok(metadata.map(Json).ok_or(StatusCode::NOT_FOUND).into_response())
}
