//! A person at the inbox. They go through the page's JSON API, on a link to the store that never fails.

use std::sync::{Arc, Mutex, OnceLock};

use axum::body::{Body, Bytes};
use axum::http::Request;
use axum::response::Response;
use axum::{Extension, Router};
use futures_util::StreamExt as _;
use mayi_inbox::simulation::{self, Link};
use mayi_inbox::{Store, Visitor};
use serde_json::{Value, json};
use tower::ServiceExt as _;

use super::{string, until};

#[derive(Clone)]
pub(crate) struct Inbox {
    pub(crate) store: Store,
    pub(crate) link: Link,
    /// Made on first use, since that takes longer than most histories.
    api: Arc<OnceLock<Router>>,
}

impl Inbox {
    pub(super) fn new(link: Link) -> Self {
        Self { store: simulation::store(&link), link, api: Arc::default() }
    }

    /// A GET, or with a `body` a POST, of a path under `/api`. Returns the status, and the body's text.
    pub(crate) async fn request(&self, path: &str, body: Option<String>) -> (u16, String) {
        self.send(&format!("/api{path}"), body).await
    }

    /// The HTML at a path.
    pub(crate) async fn page(&self, path: &str) -> String {
        let (status, text) = self.send(path, None).await;
        assert_eq!(status, 200, "{path}: {text}");
        text
    }

    /// Opens an event stream. The list fills with its events.
    pub(crate) async fn follow(&self, path: &str) -> Arc<Mutex<Vec<Bytes>>> {
        let (mut stream, events) =
            (self.respond(path, None).await.into_body().into_data_stream(), Arc::default());
        let heard: Arc<Mutex<Vec<Bytes>>> = Arc::clone(&events);
        tokio::spawn(async move {
            while let Some(Ok(event)) = stream.next().await {
                heard.lock().unwrap().push(event);
            }
        });
        events
    }

    async fn respond(&self, path: &str, body: Option<String>) -> Response {
        let signed_in = || mayi_inbox::router(self.store.clone()).layer(Extension(Visitor::new("tester")));
        let request = Request::builder()
            .method(if body.is_some() { "POST" } else { "GET" })
            .uri(path)
            .header("host", "127.0.0.1:7391")
            .header("origin", "http://127.0.0.1:7391")
            .header("content-type", "application/json")
            .body(Body::from(body.unwrap_or_default()));
        self.api.get_or_init(signed_in).clone().oneshot(request.unwrap()).await.unwrap()
    }

    async fn send(&self, path: &str, body: Option<String>) -> (u16, String) {
        let response = self.respond(path, body).await;
        let status = response.status().as_u16();
        let bytes = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        (status, String::from_utf8(bytes.into()).unwrap())
    }

    /// The JSON at a path under `/api`.
    pub(crate) async fn read(&self, path: &str) -> Value {
        let (status, text) = self.request(path, None).await;
        assert_eq!(status, 200, "{path}: {text}");
        serde_json::from_str(&text).unwrap()
    }

    /// The open questions.
    pub(crate) async fn list(&self) -> Vec<Value> {
        serde_json::from_value(self.read("/questions").await).unwrap()
    }

    /// Waits until exactly `count` questions are open, and returns them.
    pub(crate) async fn open_questions(&self, count: usize) -> Vec<Value> {
        let what = format!("{count} open questions");
        until(&what, async || Some(self.list().await).filter(|open| open.len() == count)).await
    }

    /// Waits for the one open question.
    pub(crate) async fn open_question(&self) -> Value {
        self.open_questions(1).await.remove(0)
    }

    /// Waits for the one open question, and returns its id.
    pub(crate) async fn open_id(&self) -> String {
        string(&self.open_question().await["id"])
    }

    /// Waits for the open question that holds `text`.
    pub(crate) async fn listed(&self, text: &str) -> Value {
        let holds_it = |question: &Value| question.to_string().contains(text);
        until(&format!("{text:?} in the inbox"), async || self.list().await.into_iter().find(holds_it)).await
    }

    /// Posts an answer. Returns the status, and the body or null.
    pub(crate) async fn try_answer(&self, id: &str, answer: Value) -> (u16, Value) {
        let (status, text) = self.request(&format!("/questions/{id}/answer"), Some(answer.to_string())).await;
        (status, serde_json::from_str(&text).unwrap_or_default())
    }

    /// Posts an answer that must be taken.
    pub(crate) async fn answer(&self, id: &str, answer: Value) {
        let (status, body) = self.try_answer(id, answer).await;
        assert_eq!(status, 204, "{body}");
    }

    pub(crate) async fn approve(&self, id: &str) {
        self.answer(id, json!({"action": "accept"})).await;
    }

    pub(crate) async fn decline(&self, id: &str, reason: Option<&str>) {
        self.answer(id, json!({"action": "decline", "reason": reason})).await;
    }

    /// The audit's records, oldest first. How a call ended is written a moment later, and is left out.
    pub(crate) async fn audit(&self) -> Vec<Value> {
        self.whole_audit().await.into_iter().filter(|record| record["event"] != "ended").collect()
    }

    pub(crate) async fn whole_audit(&self) -> Vec<Value> {
        let mut records: Vec<Value> = Vec::new();
        loop {
            let after = records.last().and_then(|record| record["seq"].as_i64()).unwrap_or(0);
            let page = self.store.audit(after).await.unwrap();
            if page.is_empty() {
                return records;
            }
            // By way of text, since the arguments are kept as text.
            let parsed = |record| serde_json::from_str(&serde_json::to_string(record).unwrap()).unwrap();
            records.extend(page.iter().map(parsed));
        }
    }

    /// The audit's events, oldest first.
    pub(crate) async fn events(&self) -> Vec<String> {
        self.audit().await.iter().map(|record| string(&record["event"])).collect()
    }

    /// Waits for the first record of this event.
    pub(crate) async fn audited(&self, event: &str) -> Value {
        let what = format!("{event:?} in the audit");
        until(&what, async || self.audit().await.into_iter().find(|record| record["event"] == event)).await
    }
}
