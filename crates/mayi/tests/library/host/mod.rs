//! `mayi::host`, against a server whose every message the test writes.

mod cards;
mod forms;
mod http;
mod links;
mod rounds;
mod saved;
mod wire;

use mayi::host::{Connection, Error, FormQuestion, Handlers, Host, Link, Outcome, Request};
use rmcp::model::CallToolResult;
use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

use self::wire::{Speaks, Wire, soon};

const ERAS: [Speaks; 2] = [Speaks::Legacy, Speaks::Modern];

type Shown<Q> = (Request<Q>, oneshot::Sender<Outcome>);

/// The test in the place of a person.
struct Screen {
    forms: mpsc::UnboundedReceiver<Shown<FormQuestion>>,
    links: mpsc::UnboundedReceiver<Shown<Link>>,
}

impl Screen {
    fn new() -> (Self, Handlers) {
        async fn show<Q>(
            screen: mpsc::UnboundedSender<Shown<Q>>,
            request: Request<Q>,
        ) -> Result<Outcome, mayi::host::HandlerError> {
            let (answer, outcome) = oneshot::channel();
            screen.send((request, answer)).map_err(|_| "the test is over")?;
            Ok(outcome.await?)
        }
        let ((to_forms, forms), (to_links, links)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let handlers = Handlers::new()
            .form(move |request| show(to_forms.clone(), request))
            .url(move |request| show(to_links.clone(), request));
        (Self { forms, links }, handlers)
    }

    async fn form(&mut self) -> Shown<FormQuestion> {
        soon(self.forms.recv()).await.unwrap()
    }

    async fn link(&mut self) -> Shown<Link> {
        soon(self.links.recv()).await.unwrap()
    }
}

struct Rig {
    wire: Wire,
    connection: std::sync::Arc<Connection>,
}

type Call = JoinHandle<Result<CallToolResult, Error>>;

impl Rig {
    async fn new(speaks: Speaks, handlers: Handlers) -> Self {
        Self::on(speaks, &Host::new(()).with_handlers(handlers)).await
    }

    async fn on(speaks: Speaks, host: &Host) -> Self {
        let wire = Wire::start(speaks).await;
        host.add("notes", wire.server());
        Self::connect(wire, host).await
    }

    async fn connect(wire: Wire, host: &Host) -> Self {
        Self { wire, connection: soon(host.connect("notes")).await.unwrap().into() }
    }

    fn call(&self, tool: &'static str) -> Call {
        let connection = self.connection.clone();
        tokio::spawn(async move { connection.call_tool(tool, Map::new()).await })
    }

    /// Starts a call, and asks in the server's era.
    async fn ask(&mut self, params: Value) -> (Call, wire::Post) {
        let call = self.call("tool");
        let post = self.wire.next().await;
        post.send(match self.wire.speaks {
            Speaks::Modern => json!({"id": post.body["id"], "result": needs(params, "st-1")}),
            _ => json!({"id": "q", "method": "elicitation/create", "params": params}),
        });
        (call, post)
    }

    /// The answer that the server gets next.
    async fn answer(&mut self) -> Value {
        let body = self.wire.next().await.body;
        body.get("result").unwrap_or(&body["params"]["inputResponses"]["q"]).clone()
    }
}

async fn failure(call: Call) -> String {
    soon(call).await.unwrap().unwrap_err().to_string()
}

fn needs(params: Value, state: &str) -> Value {
    let question = json!({"method": "elicitation/create", "params": params});
    json!({"resultType": "input_required", "inputRequests": {"q": question}, "requestState": state})
}

fn form(schema: Value) -> Value {
    json!({"mode": "form", "message": "Go on?", "requestedSchema": schema})
}

/// A form whose only field is required.
fn single(name: &str, field: Value) -> Value {
    form(json!({"type": "object", "properties": {name: field}, "required": [name]}))
}

fn confirm() -> Value {
    single("confirm", json!({"type": "boolean"}))
}

fn link() -> Value {
    json!({"mode": "url", "message": "Link it", "url": "https://app.example.com/link/7", "elicitationId": "l-7"})
}

fn accepted(content: Value) -> Outcome {
    Outcome::Accepted(serde_json::from_value(content).unwrap())
}

fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

fn cancel() -> Value {
    json!({"action": "cancel"})
}

fn done() -> Value {
    json!({"content": [{"type": "text", "text": "done"}]})
}
