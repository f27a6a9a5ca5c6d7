//! An HTTP server on loopback that greets by itself, and hands every other message to the test.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse as _, Response};
use axum::{Json, Router, routing};
use futures_util::stream;
use mayi::host::Server;
use serde_json::{Value, json};
use tokio::sync::mpsc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Speaks {
    Legacy,
    /// Legacy, and refuses any key inside the capability `elicitation`.
    Brittle,
    Modern,
}

pub(super) struct Wire {
    pub(super) speaks: Speaks,
    pub(super) url: String,
    posts: mpsc::UnboundedReceiver<Post>,
    capabilities: Arc<Mutex<Value>>,
}

/// A message from the host. A request's stream stays open while this lives.
pub(super) struct Post {
    pub(super) body: Value,
    pub(super) headers: HeaderMap,
    pub(super) stream: mpsc::UnboundedSender<String>,
}

impl Post {
    pub(super) fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stream.send(format!("data: {message}\n\n")).unwrap();
    }

    pub(super) fn reply(&self, result: Value) {
        self.send(json!({"id": self.body["id"], "result": result}));
    }
}

pub(super) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(30), future).await.expect("the test waited in vain")
}

/// Returns its URL.
pub(super) async fn listen(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, router).await });
    url
}

impl Wire {
    pub(super) async fn start(speaks: Speaks) -> Self {
        let (to_test, posts) = mpsc::unbounded_channel();
        let capabilities = Arc::<Mutex<Value>>::default();
        let heard = capabilities.clone();
        let serve = async move |headers: HeaderMap, Json(body): Json<Value>| {
            if let Some(response) = greet(speaks, &body, &heard) {
                return response;
            }
            let is_request = body.get("id").is_some() && body.get("method").is_some();
            let (stream, mut events) = mpsc::unbounded_channel();
            let _ = to_test.send(Post { body, headers, stream });
            if !is_request {
                return StatusCode::ACCEPTED.into_response();
            }
            let events =
                stream::poll_fn(move |cx| events.poll_recv(cx).map(|next| next.map(Ok::<_, Infallible>)));
            ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
        };
        let url = listen(Router::new().route("/mcp", routing::post(serve))).await;
        Self { speaks, url, posts, capabilities }
    }

    pub(super) fn server(&self) -> Server {
        Server::url(&self.url)
    }

    pub(super) async fn next(&mut self) -> Post {
        soon(self.posts.recv()).await.unwrap()
    }

    /// The capability `elicitation` in the last greeting.
    pub(super) fn advertised(&self) -> Option<Value> {
        self.capabilities.lock().unwrap().get("elicitation").cloned()
    }
}

fn greet(speaks: Speaks, body: &Value, heard: &Mutex<Value>) -> Option<Response> {
    let params = &body["params"];
    let has_modes = params["capabilities"]["elicitation"].as_object().is_some_and(|modes| !modes.is_empty());
    let (key, reply) = match (body["method"].as_str()?, speaks) {
        ("server/discover", Speaks::Modern) => {
            *heard.lock().unwrap() = params["_meta"]["io.modelcontextprotocol/clientCapabilities"].clone();
            let found = json!({
                "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {},
                "ttlMs": 0, "cacheScope": "private",
            });
            ("result", found)
        }
        ("server/discover", _) => return Some(StatusCode::BAD_REQUEST.into_response()),
        ("initialize", Speaks::Brittle) if has_modes => {
            ("error", json!({"code": -32603, "message": "unknown field"}))
        }
        ("initialize", _) => {
            *heard.lock().unwrap() = params["capabilities"].clone();
            let info = json!({"name": "wire", "version": "1"});
            (
                "result",
                json!({"protocolVersion": params["protocolVersion"], "capabilities": {}, "serverInfo": info}),
            )
        }
        ("notifications/initialized", _) => return Some(StatusCode::ACCEPTED.into_response()),
        _ => return None,
    };
    Some(Json(json!({"jsonrpc": "2.0", "id": body["id"], key: reply})).into_response())
}
