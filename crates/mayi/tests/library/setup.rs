//! A server written with rmcp's macros, in-process and over Streamable HTTP.

use std::sync::Arc;

use axum::body::{Body, BodyDataStream};
use futures_util::StreamExt as _;
use mayi::server::Asking;
use mayi::testing::{Client, both_eras};
use mayi::{Ask, AskingExt as _};
use rmcp::model::*;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, prompt, prompt_handler, prompt_router, tool, tool_handler, tool_router};
use serde_json::{Value, json};

use crate::support::{accept, seconds, yes};

struct Shop;

#[tool_router]
impl Shop {
    #[tool(description = "Pay, asking from another task")]
    async fn pay(&self, ask: Ask) -> Result<String, mayi::Error> {
        let task = tokio::spawn(async move { ask.confirm("Pay?").key("q").await });
        Ok(format!("{:?}", task.await.unwrap()?))
    }

    #[tool(description = "Give up at once")]
    async fn hurry(&self, ask: Ask) -> Result<String, mayi::Error> {
        Ok(format!("{:?}", ask.confirm("Quick?").timeout(seconds(0)).await?))
    }

    #[tool(description = "Ask nothing")]
    fn hours(&self) -> String {
        "9 to 5".into()
    }
}

#[prompt_router]
impl Shop {
    #[prompt(description = "Write a review")]
    async fn review(&self, ask: Ask) -> Result<Vec<PromptMessage>, ErrorData> {
        let tone = ask.choose("Which tone?", ["kind", "blunt"]).await?.accepted().unwrap_or("plain");
        Ok(vec![PromptMessage::new_text(Role::User, format!("Write a {tone} review"))])
    }
}

#[tool_handler]
#[prompt_handler]
impl ServerHandler for Shop {}

#[tokio::test]
async fn tools_and_prompts_take_an_ask_as_an_argument() {
    both_eras(
        || Shop.asking(),
        async |client| {
            client.tool("pay", json!({})).await.confirm().await.assert_see("Accepted");
            client
                .prompt("review", json!({}))
                .await
                .respond(json!({"choice": "kind"}))
                .await
                .assert_see("a kind");
            let listed = client.request("tools/list", json!({})).await;
            assert_eq!(listed.result()["tools"].as_array().unwrap().len(), 3);
            client.request("prompts/list", json!({})).await.assert_ok();
        },
    )
    .await;
}

#[tokio::test]
async fn forgetting_the_wrapper_says_what_to_do() {
    both_eras(|| Shop, async |client| drop(client.tool("pay", json!({})).await.assert_see(".asking()")))
        .await;
}

#[tokio::test]
async fn a_handler_without_an_ask_may_have_state_of_its_own() {
    let params = json!({"name": "hours", "requestState": "its own"});
    Client::modern(Shop.asking()).request("tools/call", params).await.assert_see("9 to 5");
}

/// The HTTP service, called without a socket.
struct Http(StreamableHttpService<Asking<Shop>, LocalSessionManager>);

/// The body of one response.
struct Stream(BodyDataStream);

impl Http {
    fn new(config: StreamableHttpServerConfig) -> Self {
        Self(StreamableHttpService::new(|| Ok(Shop.asking()), Arc::default(), config))
    }

    async fn post(&self, headers: &[(&str, &str)], mut message: Value) -> (http::HeaderMap, Stream) {
        message["jsonrpc"] = "2.0".into();
        let usual = [
            ("host", "localhost"),
            ("content-type", "application/json"),
            ("accept", "application/json, text/event-stream"),
        ];
        let request =
            usual.iter().chain(headers).fold(http::Request::post("/"), |it, (k, v)| it.header(*k, *v));
        let (head, body) =
            self.0.handle(request.body(Body::from(message.to_string())).unwrap()).await.into_parts();
        (head.headers, Stream(Body::new(body).into_data_stream()))
    }

    async fn initialize(&self) -> String {
        let info = json!({"name": "test", "version": "1"});
        let params =
            json!({"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": info});
        let (headers, _) = self.post(&[], json!({"id": "i", "method": "initialize", "params": params})).await;
        let session = headers["mcp-session-id"].to_str().unwrap();
        self.post(&[("mcp-session-id", session)], json!({"method": "notifications/initialized"})).await;
        session.into()
    }
}

impl Stream {
    async fn next(&mut self) -> Value {
        loop {
            let chunk = tokio::time::timeout(seconds(30), self.0.next()).await.unwrap().unwrap().unwrap();
            let mut lines = str::from_utf8(&chunk).unwrap().lines();
            if let Some(message) =
                lines.find_map(|line| serde_json::from_str(line.trim_start_matches("data:")).ok())
            {
                return message;
            }
        }
    }
}

fn pay(id: u8) -> Value {
    json!({"id": id, "method": "tools/call", "params": {"name": "pay"}})
}

#[tokio::test]
async fn a_legacy_question_rides_its_own_calls_stream() {
    let http = Http::new(StreamableHttpServerConfig::default());
    let session = http.initialize().await;
    let headers = [("mcp-session-id", session.as_str())];
    let (mut first, mut second) = (http.post(&headers, pay(8)).await.1, http.post(&headers, pay(9)).await.1);
    let (one, two) = (first.next().await, second.next().await);
    http.post(&headers, json!({"id": two["id"], "result": accept(yes())})).await;
    assert_eq!(second.next().await["result"]["content"][0]["text"], "Accepted(())");
    http.post(&headers, json!({"id": one["id"], "result": {"action": "decline"}})).await;
    assert_eq!(first.next().await["result"]["content"][0]["text"], "Declined");
}

#[tokio::test]
async fn a_legacy_request_without_a_session_fails_before_it_asks() {
    for json in [true, false] {
        let http = Http::new(
            StreamableHttpServerConfig::default().with_legacy_session_mode(false).with_json_response(json),
        );
        let response = http.post(&[("mcp-protocol-version", "2025-11-25")], pay(1)).await.1.next().await;
        assert_eq!(response["result"]["isError"], true, "{response}");
        assert!(response.to_string().contains("session"), "{response}");
    }
}

#[tokio::test]
async fn by_default_state_is_bound_to_the_authorization_header() {
    let http = Http::new(StreamableHttpServerConfig::default());
    let call = async |token: &str, state: &Value| {
        let headers = [
            ("mcp-protocol-version", "2026-07-28"),
            ("mcp-method", "tools/call"),
            ("mcp-name", "pay"),
            ("authorization", token),
        ];
        let mut message = pay(1);
        message["params"]["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
        });
        if !state.is_null() {
            message["params"]["requestState"] = state.clone();
        }
        message["params"]["inputResponses"] = json!({"q": accept(yes())});
        http.post(&headers, message).await.1.next().await
    };
    let state = &call("Bearer first", &Value::Null).await["result"]["requestState"];
    assert_eq!(call("Bearer second", state).await["error"]["data"]["reason"], "foreign");
    assert_eq!(call("Bearer first", state).await["result"]["content"][0]["text"], "Accepted(())");
    assert_eq!(call("Bearer first", state).await["error"]["data"]["reason"], "used");
}

/// rmcp routes a withdrawal by its id, which the client may be using for a call too.
#[tokio::test]
async fn a_timeout_over_http_ends_its_call_whatever_the_calls_id() {
    for id in 0..3 {
        let http = Http::new(StreamableHttpServerConfig::default());
        let session = http.initialize().await;
        let call = json!({"id": id, "method": "tools/call", "params": {"name": "hurry"}});
        let mut stream = http.post(&[("mcp-session-id", &session)], call).await.1;
        let mut message = stream.next().await;
        while message.get("method").is_some() {
            message = stream.next().await;
        }
        assert_eq!(message["result"]["content"][0]["text"], "Unanswered(Timeout)");
    }
}
