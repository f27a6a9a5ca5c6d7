//! A scripted MCP server in memory. It records every line that it gets.
//!
//! Its config:
//! - `eras`: the eras that it speaks (both by default)
//! - `tools`: `read` (read-only), `write` (not) and `bare` (no annotations) by default
//! - `offers`: its capabilities (tools by default); with these it also keeps `subscriptions/listen` open
//! - `version`: the revision that it answers `initialize` with (the client's by default)
//! - `pageSize`: tools on one page of `tools/list`
//! - `banner`: lines to print at the start
//! - `scripts`: a script for each method named
//!
//! A message may bring its own script, as `params.script` or `params.arguments.script`:
//! - `tools`: replaces the tools
//! - `emit`: lines to print; `{hex}` stands for raw bytes, `{fill, bytes}` for a long line
//! - `exit`: exits with this status
//! - `hold`: sends no response
//! - `delay`: seconds to wait before the response
//! - `result`: the response's result; or `error`
//! - `retry`: the script for a modern retry, which brings state or answers
//! - `later`: the script for the next message that brings this same script
//! - `ask`: requests to make of the client, in the message's era; the result's text lists the answers
//! - `forever`: with `ask`, asks again after every answer

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use mayi_core::Limits;
use mayi_transport::wire::{Drain, Frame};
use mayi_transport::{Incoming, Transport};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::{Era, MODERN, VERSION_KEY, items, merged, pass, until};

/// A server's program. Any number of mayi processes can start it, and it records what all of them send.
#[derive(Clone)]
pub(crate) struct Scripted {
    /// What stands for its command.
    pub(crate) program: String,
    config: Arc<Value>,
    record: Arc<Mutex<Record>>,
}

#[derive(Default)]
struct Record {
    lines: Vec<String>,
    arrivals: Vec<Instant>,
}

impl Scripted {
    pub(super) fn new(program: String, config: Value) -> Self {
        Self { program, config: Arc::new(config), record: Arc::default() }
    }

    /// Its entry in a config's `servers`.
    pub(crate) fn entry(&self) -> Value {
        json!({"command": self.program})
    }

    /// Every line that it received, as it was written.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.record.lock().unwrap().lines.clone()
    }

    pub(crate) fn received(&self) -> Vec<Value> {
        self.lines().iter().map(|line| serde_json::from_str(line).unwrap_or_default()).collect()
    }

    /// When it received each of them.
    pub(crate) fn arrivals(&self) -> Vec<Instant> {
        self.record.lock().unwrap().arrivals.clone()
    }

    fn note(&self, line: &str) {
        let mut record = self.record.lock().unwrap();
        record.lines.push(line.into());
        record.arrivals.push(Instant::now());
    }

    /// The messages with this method.
    pub(crate) fn all(&self, method: &str) -> Vec<Value> {
        self.received().into_iter().filter(|message| message["method"] == method).collect()
    }

    /// The params of each `tools/call`.
    pub(crate) fn calls(&self) -> Vec<Value> {
        self.all("tools/call").iter().map(|message| message["params"].clone()).collect()
    }

    /// Every answer to a script's `ask` that reached it, in either era. An error is `{error}`.
    pub(crate) fn answers(&self) -> Vec<Value> {
        let mut answers = Vec::new();
        for message in self.received() {
            if let Some(responses) = message["params"]["inputResponses"].as_object() {
                answers.extend(responses.values().cloned());
            } else if message["method"].is_null() && message["id"].to_string().starts_with("\"ask-") {
                answers.push(answer_in(&message));
            }
        }
        answers
    }

    /// Waits until it has received a message that `matches`.
    pub(crate) async fn gets(&self, matches: impl Fn(&Value) -> bool) -> Value {
        until("the server to get a message", async || self.received().into_iter().find(&matches)).await
    }

    /// Runs one process of it, until its input ends or `stop` or `killed` fires.
    pub(super) fn start(
        &self,
        input: Drain,
        limits: Limits,
        stop: CancellationToken,
        killed: CancellationToken,
    ) -> Transport {
        let (output, printed) = mpsc::unbounded_channel();
        let (sender, incoming) = mpsc::channel(1);
        let tools = self.config.get("tools").cloned().unwrap_or_else(default_tools);
        let state = State { tools, ..State::default() };
        let process = Arc::new(ServerProcess {
            server: self.clone(),
            output,
            state: state.into(),
            exited: stop.child_token(),
        });
        let reading = tokio::spawn(read(printed, sender, limits));
        let ending = tokio::spawn(async move {
            process.exited.run_until_cancelled(killed.run_until_cancelled(process.serve(input))).await;
            process.exited.cancel();
            let _ = process.output.send(None);
            let _ = reading.await;
            format!("the server exited (exit status: {})", process.state.lock().unwrap().status)
        });
        Transport { incoming, ending }
    }
}

fn default_tools() -> Value {
    json!([
        {"name": "read", "description": "Reads a note.", "annotations": {"readOnlyHint": true}},
        {"name": "write", "description": "Writes a note.", "annotations": {"readOnlyHint": false}},
        {"name": "bare"},
    ])
}

/// Hands the gateway what a server prints, through the reader that a real process gets.
async fn read(
    mut printed: mpsc::UnboundedReceiver<Option<Vec<u8>>>,
    incoming: mpsc::Sender<Incoming>,
    limits: Limits,
) {
    while let Some(Some(line)) = printed.recv().await {
        let mut frames = Vec::new();
        // That reader has a large buffer, which a plain line does not need.
        if line.len() <= limits.message_bytes && line.ends_with(b"}") && !line.contains(&b'\n') {
            frames.push(Frame::parse(line, &limits));
        } else {
            let mut lines = mayi_transport::wire::Lines::new(line.as_slice(), limits);
            while let Some(frame) = lines.next().await {
                frames.push(frame);
            }
        }
        for message in frames.into_iter().flat_map(Frame::into_members) {
            let _ = incoming.send(Incoming::new(message, None)).await;
        }
    }
}

struct ServerProcess {
    server: Scripted,
    /// `None` marks the end.
    output: mpsc::UnboundedSender<Option<Vec<u8>>>,
    state: Mutex<State>,
    exited: CancellationToken,
}

#[derive(Default)]
struct State {
    tools: Value,
    /// The scripts that it has followed once.
    followed: HashSet<String>,
    requests_made: usize,
    /// What waits for the response to each of its requests.
    waiting: HashMap<String, oneshot::Sender<Value>>,
    status: i64,
}

impl ServerProcess {
    async fn serve(self: &Arc<Self>, mut input: Drain) {
        for line in items(&self.server.config["banner"]) {
            self.print(line);
        }
        while let Some(message) = input.next().await {
            if self.exited.is_cancelled() {
                return;
            }
            self.server.note(message.text());
            if let Ok(message) = serde_json::from_str(message.text()) {
                self.handle(message);
            }
        }
    }

    fn handle(self: &Arc<Self>, message: Value) {
        let Some(method) = message["method"].as_str() else {
            let waiting =
                self.state.lock().unwrap().waiting.remove(message["id"].as_str().unwrap_or_default());
            if let Some(waiting) = waiting {
                let _ = waiting.send(message);
            }
            return;
        };
        let params = &message["params"];
        let candidates =
            [&params["script"], &params["arguments"]["script"], &self.server.config["scripts"][method]];
        let first =
            self.due(candidates.into_iter().find(|script| script.is_object()).unwrap_or(&Value::Null));
        let is_retry = !params["inputResponses"].is_null() || !params["requestState"].is_null();
        let mut script = if is_retry { first["retry"].clone() } else { first.clone() };
        let asks_live = first["ask"].is_array() && era_of(&message) == Era::Legacy;
        if first["ask"].is_array() && !asks_live {
            script["result"] = ask_in_rounds(&first, params);
        }
        if !asks_live && script["delay"].is_null() {
            return self.follow(&message, &script);
        }
        let process = self.clone();
        tokio::spawn(self.exited.clone().run_until_cancelled_owned(async move {
            if asks_live {
                script["result"] = process.ask_live(&first).await;
            }
            if let Some(delay) = script["delay"].as_f64() {
                pass(delay).await;
            }
            process.follow(&message, &script);
        }));
    }

    fn due(&self, script: &Value) -> Value {
        if script["later"].is_object() && !self.state.lock().unwrap().followed.insert(script.to_string()) {
            return self.due(&script["later"]);
        }
        script.clone()
    }

    fn follow(&self, message: &Value, script: &Value) {
        if script["tools"].is_array() {
            self.state.lock().unwrap().tools = script["tools"].clone();
        }
        for line in items(&script["emit"]) {
            self.print(line);
        }
        let id = &message["id"];
        let keeps_listening = self.speaks(Era::Modern) && self.server.config["offers"].is_object();
        if let Some(status) = script["exit"].as_i64() {
            self.state.lock().unwrap().status = status;
            self.exited.cancel();
        } else if message["method"] == "subscriptions/listen" && keeps_listening {
            let meta = json!({"io.modelcontextprotocol/subscriptionId": id});
            let params = json!({"_meta": meta, "notifications": message["params"]["notifications"]});
            self.send(json!({"method": "notifications/subscriptions/acknowledged", "params": params}));
        } else if message.get("id").is_some() && script["hold"] != true {
            self.send(merged(json!({"id": id}), self.response(message, script)));
        }
    }

    fn speaks(&self, era: Era) -> bool {
        let name = if era == Era::Modern { "modern" } else { "legacy" };
        self.server.config["eras"].as_array().is_none_or(|eras| eras.contains(&json!(name)))
    }

    fn response(&self, message: &Value, script: &Value) -> Value {
        let era = era_of(message);
        if !self.speaks(era) {
            return json!({"error": {"code": -32601, "message": "Wrong era"}});
        }
        if let Some(error) = script.get("error") {
            return json!({"error": error});
        }
        let base = if era == Era::Modern { json!({"resultType": "complete"}) } else { json!({}) };
        let result = script.get("result").cloned().unwrap_or_else(|| self.usual_result(message));
        json!({"result": merged(base, result)})
    }

    fn usual_result(&self, message: &Value) -> Value {
        let (config, params) = (&self.server.config, &message["params"]);
        let info = json!({"name": "scripted", "version": "1.0.0"});
        let capabilities = config.get("offers").cloned().unwrap_or(json!({"tools": {"listChanged": true}}));
        let uncached = json!({"ttlMs": 0, "cacheScope": "private"});
        match message["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let version = config.get("version").unwrap_or(&params["protocolVersion"]);
                json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info})
            }
            "server/discover" => {
                let greeting = json!({"supportedVersions": [MODERN], "capabilities": capabilities});
                merged(
                    merged(greeting, uncached),
                    json!({"_meta": {"io.modelcontextprotocol/serverInfo": info}}),
                )
            }
            "tools/list" if era_of(message) == Era::Modern => merged(self.page_of_tools(params), uncached),
            "tools/list" => self.page_of_tools(params),
            "tools/call" => text_result(format!("ran {}", params["name"].as_str().unwrap_or_default())),
            _ => json!({}),
        }
    }

    fn page_of_tools(&self, params: &Value) -> Value {
        let start: usize = params["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let size = self.server.config["pageSize"].as_u64().unwrap_or(100) as usize;
        let state = self.state.lock().unwrap();
        let tools = items(&state.tools);
        let with_schema = |tool: &Value| merged(json!({"inputSchema": {"type": "object"}}), tool.clone());
        let mut page =
            json!({"tools": tools.iter().skip(start).take(size).map(with_schema).collect::<Value>()});
        if start + size < tools.len() {
            page["nextCursor"] = json!((start + size).to_string());
        }
        page
    }

    async fn ask_live(&self, script: &Value) -> Value {
        let mut answers = Vec::new();
        loop {
            for request in items(&script["ask"]) {
                answers.push(self.request(request).await);
            }
            if script["forever"] != true || answers.last().is_some_and(|last| last["error"].is_object()) {
                return text_result(json!(answers).to_string());
            }
        }
    }

    async fn request(&self, request: &Value) -> Value {
        let (sender, response) = oneshot::channel();
        let id = {
            let mut state = self.state.lock().unwrap();
            let id = format!("ask-{}", state.requests_made);
            state.requests_made += 1;
            state.waiting.insert(id.clone(), sender);
            id
        };
        self.send(merged(json!({"id": id}), request.clone()));
        answer_in(&response.await.unwrap_or_default())
    }

    fn send(&self, message: Value) {
        let _ = self.output.send(Some(merged(json!({"jsonrpc": "2.0"}), message).to_string().into()));
    }

    fn print(&self, line: &Value) {
        let bytes = if let Some(hex) = line["hex"].as_str() {
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
        } else if let Some(fill) = line["fill"].as_str() {
            fill.replacen("FILL", &"x".repeat(line["bytes"].as_u64().unwrap() as usize), 1).into()
        } else {
            line.as_str().unwrap().into()
        };
        let _ = self.output.send(Some(bytes));
    }
}

fn era_of(message: &Value) -> Era {
    let is_modern =
        message["method"] == "server/discover" || message["params"]["_meta"][VERSION_KEY].is_string();
    if is_modern { Era::Modern } else { Era::Legacy }
}

fn ask_in_rounds(script: &Value, params: &Value) -> Value {
    let requests = items(&script["ask"]);
    let responses = &params["inputResponses"];
    if responses.is_object() && script["forever"] != true {
        let answers: Value =
            (0..requests.len()).map(|index| responses[format!("q{index}")].clone()).collect();
        return text_result(answers.to_string());
    }
    let keyed: Value =
        requests.iter().enumerate().map(|(index, it)| (format!("q{index}"), it.clone())).collect();
    json!({"resultType": "input_required", "inputRequests": keyed, "requestState": "opaque/+="})
}

fn answer_in(response: &Value) -> Value {
    response.get("result").cloned().unwrap_or_else(|| json!({"error": response["error"]}))
}

fn text_result(text: String) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// The config of a server that speaks only this era.
pub(crate) fn only(era: Era) -> Value {
    json!({"eras": [if era == Era::Modern { "modern" } else { "legacy" }]})
}
