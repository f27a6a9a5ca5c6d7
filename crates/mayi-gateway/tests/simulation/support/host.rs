//! A host on mayi's standard input and output, at the level of single messages.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt as _, AsyncWriteExt as _, BufReader, DuplexStream};
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use super::process::Pipes;
use super::{
    CAPABILITIES_KEY, CLIENT_INFO_KEY, Dialog, Era, MODERN, Process, Setup, VERSION_KEY, merged, until,
};

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) process: Arc<Process>,
    pub(crate) setup: Arc<Setup>,
    /// `None` ends mayi's input.
    input: mpsc::UnboundedSender<Option<Vec<u8>>>,
    pub(super) state: Arc<Mutex<State>>,
    /// Fires at each message.
    pub(super) heard: Arc<Notify>,
}

#[derive(Default)]
pub(super) struct State {
    lines: Vec<String>,
    received: Vec<Value>,
    arrivals: Vec<Instant>,
    requests_made: usize,
    pub(super) dialogs: Vec<Dialog>,
}

impl Host {
    pub(super) fn new(process: Arc<Process>, pipes: Pipes, setup: &Setup) -> Self {
        let (input, written) = mpsc::unbounded_channel();
        let setup = Arc::new(setup.clone());
        let host = Self { process, setup, input, state: Arc::default(), heard: Arc::default() };
        tokio::spawn(write(written, pipes.input));
        tokio::spawn(host.clone().read(pipes.output));
        host
    }

    async fn read(self, output: DuplexStream) {
        let mut lines = BufReader::new(output).lines();
        while let Some(line) = lines.next_line().await.unwrap() {
            self.hear(line);
        }
    }

    pub(super) fn hear(&self, line: String) {
        if self.process.killed.is_cancelled() {
            return;
        }
        let message: Value = serde_json::from_str(&line).unwrap_or_else(|error| {
            // A number may be too large for a `Value`, and still be JSON.
            assert!(serde_json::from_str::<&serde_json::value::RawValue>(&line).is_ok(), "{error}: {line}");
            Value::Null
        });
        self.react(&message);
        let mut state = self.state.lock().unwrap();
        state.lines.push(line);
        state.received.push(message);
        state.arrivals.push(Instant::now());
        self.heard.notify_waiters();
    }

    /// When it received the line with this index.
    pub(crate) fn arrival(&self, index: usize) -> Instant {
        self.state.lock().unwrap().arrivals[index]
    }

    /// Every line that reached it, as it was written.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.state.lock().unwrap().lines.clone()
    }

    /// The same lines, parsed.
    pub(crate) fn received(&self) -> Vec<Value> {
        self.received_since(0)
    }

    /// What it received after its first `count` lines.
    pub(crate) fn received_since(&self, count: usize) -> Vec<Value> {
        self.state.lock().unwrap().received[count..].to_vec()
    }

    fn info(&self) -> Value {
        json!({"name": self.setup.host_name, "version": "1.0.0"})
    }

    /// The `_meta` that each modern request carries.
    pub(crate) fn meta(&self) -> Value {
        json!({VERSION_KEY: MODERN, CLIENT_INFO_KEY: self.info(), CAPABILITIES_KEY: self.setup.capabilities})
    }

    /// Makes the opening request of its era, and returns the response.
    pub(crate) async fn open(&self) -> Value {
        let Setup { era, version, capabilities, .. } = &*self.setup;
        if *era == Era::Modern {
            return self.request("server/discover", json!({})).await;
        }
        let params =
            json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": self.info()});
        let response = self.request("initialize", params).await;
        self.send(json!({"method": "notifications/initialized"}));
        response
    }

    /// Writes these bytes, and nothing more.
    pub(crate) fn write(&self, bytes: impl Into<Vec<u8>>) {
        let _ = self.input.send(Some(bytes.into()));
    }

    /// Writes these bytes, and a line break.
    pub(crate) fn send_line(&self, line: impl Into<Vec<u8>>) {
        let mut bytes = line.into();
        bytes.push(b'\n');
        self.write(bytes);
    }

    pub(crate) fn send(&self, message: Value) {
        self.send_line(merged(json!({"jsonrpc": "2.0"}), message).to_string());
    }

    /// A request in its era, with a new id.
    pub(crate) fn new_request(&self, method: &str, mut params: Value) -> Value {
        if self.setup.era == Era::Modern {
            params["_meta"] = merged(self.meta(), params["_meta"].take());
        }
        let mut state = self.state.lock().unwrap();
        state.requests_made += 1;
        json!({"jsonrpc": "2.0", "id": format!("host-{}", state.requests_made), "method": method, "params": params})
    }

    /// Sends a request without waiting, and returns its id.
    pub(crate) fn start(&self, method: &str, params: Value) -> Value {
        let request = self.new_request(method, params);
        self.send_line(request.to_string());
        request["id"].clone()
    }

    /// The same, under an id of the test's choice.
    pub(crate) fn start_as(&self, id: Value, method: &str, params: Value) -> Value {
        self.send(merged(self.new_request(method, params), json!({"id": id})));
        id
    }

    pub(crate) fn start_call(&self, name: &str, arguments: Value) -> Value {
        self.start("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// Sends one request and waits for the whole response, be it a result or an error.
    pub(crate) async fn request(&self, method: &str, params: Value) -> Value {
        self.response(&self.start(method, params)).await
    }

    /// Sends `notifications/cancelled`.
    pub(crate) fn cancel_request(&self, id: &Value, reason: &str) {
        self.send(
            json!({"method": "notifications/cancelled", "params": {"requestId": id, "reason": reason}}),
        );
    }

    /// The responses with this id so far.
    pub(crate) fn responses(&self, id: &Value) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        let is_response = |message: &&Value| message.get("id") == Some(id) && message["method"].is_null();
        state.received.iter().filter(is_response).cloned().collect()
    }

    pub(crate) async fn response(&self, id: &Value) -> Value {
        until(&format!("the response to {id}"), async || self.responses(id).into_iter().next()).await
    }

    /// The requests and notifications with this method so far.
    pub(crate) fn all(&self, method: &str) -> Vec<Value> {
        let state = self.state.lock().unwrap();
        state.received.iter().filter(|message| message["method"] == method).cloned().collect()
    }

    /// Waits for the request or notification with this method and index.
    pub(crate) async fn next(&self, method: &str, index: usize) -> Value {
        until(&format!("{method} {index}"), async || self.all(method).into_iter().nth(index)).await
    }

    /// A round trip to the scripted server, which shows that the connection is usable.
    pub(crate) async fn sync(&self) {
        let response = self.request("script/run", json!({})).await;
        assert!(response["result"].is_object(), "the connection is not usable: {response}");
    }

    pub(crate) fn end_input(&self) {
        let _ = self.input.send(None);
    }

    /// Leaves as a host does, by closing mayi's input, and waits for mayi to end well.
    pub(crate) async fn close(&self) {
        self.end_input();
        self.process.finished().await.unwrap();
    }
}

async fn write(mut written: mpsc::UnboundedReceiver<Option<Vec<u8>>>, mut input: DuplexStream) {
    while let Some(Some(bytes)) = written.recv().await {
        // Writing to a process that has gone is normal here.
        let _ = input.write_all(&bytes).await;
    }
}
