use std::fmt::{self, Display};
use std::panic::Location;
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::time::timeout;

use super::Client;
use super::wire::Wire;

/// Where in the test a step was taken. An `async fn` cannot track its caller.
type Place = &'static Location<'static>;

/// A request that has come to a question or to its end.
///
/// Each answer goes to the first of [`Call::questions`]. A modern client retries when all have one.
pub struct Call {
    client: Client,
    wire: Wire,
    method: String,
    params: Value,
    /// The id of the latest request.
    id: u64,
    /// The server's open requests, each with its JSON-RPC id or its key.
    open: Vec<(Value, Value)>,
    responses: Map<String, Value>,
    /// The response to the latest request, or null.
    pub(super) response: Value,
}

impl Call {
    /// The open requests of the server, each with its `method` and `params`.
    pub fn questions(&self) -> Vec<&Value> {
        self.open.iter().map(|(_, request)| request).collect()
    }

    /// The latest result as it was sent, which may be `input_required`. Null if there is none.
    pub fn result(&self) -> &Value {
        &self.response["result"]
    }

    /// The JSON-RPC error. Null if there is none.
    pub fn error(&self) -> &Value {
        &self.response["error"]
    }

    /// Every message from the server so far, notifications included.
    pub fn received(&self) -> &[Value] {
        &self.wire.received
    }

    /// Accepts with this content. For a link, pass `Value::Null`.
    #[track_caller]
    pub fn respond(self, content: Value) -> impl Future<Output = Self> {
        self.respond_with(match content {
            Value::Null => json!({"action": "accept"}),
            content => json!({"action": "accept", "content": content}),
        })
    }

    /// Says yes to an [`Ask::confirm`](crate::Ask::confirm).
    #[track_caller]
    pub fn confirm(self) -> impl Future<Output = Self> {
        self.respond(json!({"confirm": "yes"}))
    }

    /// Says no.
    #[track_caller]
    pub fn decline(self) -> impl Future<Output = Self> {
        self.respond_with(json!({"action": "decline"}))
    }

    /// Dismisses the question. To cancel the call, see [`Call::abandon`].
    #[track_caller]
    pub fn cancel(self) -> impl Future<Output = Self> {
        self.respond_with(json!({"action": "cancel"}))
    }

    /// Answers with this whole result: a sampled message, a list of roots, or something malformed.
    #[track_caller]
    pub fn respond_with(mut self, result: Value) -> impl Future<Output = Self> {
        let place = Location::caller();
        if self.open.is_empty() {
            self.fail("there is no question to answer");
        }
        async move {
            match self.open.remove(0).0 {
                Value::String(key) if self.client.is_modern() => drop(self.responses.insert(key, result)),
                id => self.wire.send(json!({"id": id, "result": result})).await,
            }
            self.advance(place).await
        }
    }

    /// Lets time pass without an answer. Use it with tokio's paused clock.
    #[track_caller]
    pub fn wait(mut self, time: Duration) -> impl Future<Output = Self> {
        let place = Location::caller();
        async move {
            let listen = async {
                loop {
                    if let Err(why) = self.receive().await {
                        break why;
                    }
                }
            };
            if let Ok(why) = timeout(time, listen).await {
                self.fail(format!("{why} (at {place})"));
            }
            self
        }
    }

    /// Cancels the call itself, as a host does when a person stops it.
    #[track_caller]
    pub fn abandon(self) -> impl Future<Output = Self> {
        let notice = json!({"method": "notifications/cancelled", "params": {"requestId": self.id}});
        self.send(notice)
    }

    /// Sends any JSON-RPC message, such as a late answer, and waits only until the server has read it.
    #[track_caller]
    pub fn send(mut self, message: Value) -> impl Future<Output = Self> {
        let place = Location::caller();
        assert!(message.is_object(), "a message must be an object, and this is {message}");
        async move {
            self.wire.send(message).await;
            self.within_patience(place, Self::catch_up).await
        }
    }

    pub(super) async fn start(client: Client, method: String, params: Value, place: Place) -> Self {
        let (wire, open, responses) = ((client.connect)(), Vec::new(), Map::new());
        let call = Self { client, wire, method, params, id: 0, open, responses, response: Value::Null };
        let mut call = call.within_patience(place, Self::initialize).await;
        call.request(call.params.clone()).await;
        call.advance(place).await
    }

    #[track_caller]
    pub(super) fn fail(&self, why: impl Display) -> ! {
        panic!("{why}\n{self:?}")
    }

    async fn within_patience(
        mut self,
        place: Place,
        step: impl AsyncFnOnce(&mut Self) -> Result<(), String>,
    ) -> Self {
        let patience = self.client.patience;
        let why = match timeout(patience, step(&mut self)).await {
            Ok(Ok(())) => return self,
            Ok(Err(why)) => why,
            Err(_) => format!("the server neither asked nor finished in {patience:?}: did it hang or panic?"),
        };
        self.fail(format!("{why} (at {place})"))
    }

    async fn initialize(&mut self) -> Result<(), String> {
        if self.client.is_modern() {
            return Ok(());
        }
        let Client { revision, capabilities, .. } = &self.client;
        let params = json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": info()});
        self.wire.send(json!({"id": "initialize", "method": "initialize", "params": params})).await;
        self.wire.receive().await?.get("result").ok_or("the server refused `initialize`")?;
        self.wire.send(json!({"method": "notifications/initialized"})).await;
        Ok(())
    }

    async fn request(&mut self, mut params: Value) {
        (self.id, self.response) = (self.id + 1, Value::Null);
        let meta = &mut params["_meta"];
        meta["progressToken"] = self.id.into();
        if self.client.is_modern() {
            meta["io.modelcontextprotocol/protocolVersion"] = self.client.revision.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.client.capabilities.clone();
            meta["io.modelcontextprotocol/clientInfo"] = info();
        }
        self.wire.send(json!({"id": self.id, "method": self.method, "params": params})).await;
    }

    async fn retry(&mut self) {
        let mut params = self.params.as_object().cloned().unwrap_or_default();
        params.shift_remove("requestState");
        params.extend(self.result().get("requestState").map(|state| ("requestState".into(), state.clone())));
        params.insert("inputResponses".into(), std::mem::take(&mut self.responses).into());
        self.request(params.into()).await;
    }

    async fn advance(self, place: Place) -> Self {
        self.within_patience(place, Self::reach_question_or_end).await
    }

    async fn reach_question_or_end(&mut self) -> Result<(), String> {
        // A paused clock stands still for a server that only ever says "call again".
        const MOST_ROUNDS: u64 = 1_000;
        while self.open.is_empty() {
            if self.response.is_null() {
                self.receive().await?;
            } else if self.result()["resultType"] != "input_required" {
                return Ok(());
            } else if self.id < MOST_ROUNDS {
                self.retry().await;
            } else {
                return Err(format!("the call did not end in {MOST_ROUNDS} rounds"));
            }
        }
        self.catch_up().await
    }

    /// Legacy questions that are asked together come one by one, so ping until nothing else comes.
    async fn catch_up(&mut self) -> Result<(), String> {
        while !self.client.is_modern() {
            let (before, id) = (self.open.len(), format!("ping {}", self.received().len()));
            self.wire.send(json!({"id": id, "method": "ping"})).await;
            while self.receive().await?["id"] != id {}
            if self.open.len() == before {
                break;
            }
        }
        Ok(())
    }

    async fn receive(&mut self) -> Result<Value, String> {
        let message = self.wire.receive().await?;
        match (message["method"].as_str(), message.get("id")) {
            (Some("ping"), Some(id)) => self.wire.send(json!({"id": id, "result": {}})).await,
            (Some(method), Some(_)) if self.client.is_modern() => {
                return Err(format!("the server sent {method}, and a modern client takes no requests"));
            }
            (Some(method), Some(id)) => {
                self.open.push((id.clone(), json!({"method": method, "params": message["params"]})));
            }
            (Some("notifications/cancelled"), None) => {
                self.open.retain(|(id, _)| *id != message["params"]["requestId"]);
            }
            (None, Some(id)) if *id == self.id => {
                let requests = message["result"]["inputRequests"].as_object().into_iter().flatten();
                self.open = requests.map(|(key, request)| (key.as_str().into(), request.clone())).collect();
                self.response = message.clone();
            }
            _ => {}
        }
        Ok(message)
    }
}

fn info() -> Value {
    json!({"name": "mayi-testing", "version": env!("CARGO_PKG_VERSION")})
}

/// The transcript.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let era = if self.client.is_modern() { "modern" } else { "legacy" };
        write!(f, "{} by a {era} client ({}):\n{}", self.method, self.client.revision, self.wire.transcript)
    }
}
