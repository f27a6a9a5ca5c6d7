//! The host as an SDK's client behaves: it shows dialogs to a person, and makes a modern call's retries.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use super::{Host, merged, string, until};

type Answering = dyn Fn(&Value) -> Option<Value> + Send + Sync;

/// Who sits at the host.
#[derive(Clone)]
pub(crate) struct Person {
    answering: Arc<Answering>,
    pace: Duration,
}

impl Person {
    /// Answers each dialog by its params. `None` leaves it open.
    pub(crate) fn new(answering: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static) -> Self {
        Self { answering: Arc::new(answering), pace: Duration::ZERO }
    }

    /// Gives these answers in turn, then the last one again.
    pub(crate) fn answers(answers: impl IntoIterator<Item = Value>) -> Self {
        let answers = Mutex::new(VecDeque::from_iter(answers));
        Self::new(move |_| {
            let mut answers = answers.lock().unwrap();
            if answers.len() > 1 { answers.pop_front() } else { answers.front().cloned() }
        })
    }

    /// Leaves every dialog open. The test may answer later, with [`Dialog::answer`].
    pub(crate) fn away() -> Self {
        Self::new(|_| None)
    }

    /// Takes this many seconds for each answer.
    pub(crate) fn taking(self, seconds: f64) -> Self {
        Self { pace: Duration::from_secs_f64(seconds), ..self }
    }
}

/// A question that the host has shown.
#[derive(Clone)]
pub(crate) struct Dialog {
    pub(crate) params: Value,
    /// The id of a legacy request for it.
    id: Option<Value>,
    answer: Arc<OnceLock<Value>>,
    answered: CancellationToken,
    withdrawn: CancellationToken,
}

impl Dialog {
    pub(crate) fn message(&self) -> String {
        string(&self.params["message"])
    }

    pub(crate) fn answer(&self, answer: Value) {
        let _ = self.answer.set(answer);
        self.answered.cancel();
    }

    pub(crate) fn is_withdrawn(&self) -> bool {
        self.withdrawn.is_cancelled()
    }

    /// `None` if it is withdrawn first.
    async fn outcome(&self, person: Person) -> Option<Value> {
        if let Some(answer) = (person.answering)(&self.params) {
            tokio::time::sleep(person.pace).await;
            self.answer(answer);
        }
        self.withdrawn.run_until_cancelled(self.answered.cancelled()).await?;
        self.answer.get().cloned().filter(|_| !self.is_withdrawn())
    }
}

/// A request that the client sees through, whether or not the test waits. To await it gives its result.
#[derive(Clone)]
pub(crate) struct Call {
    response: Arc<OnceLock<Value>>,
    reason: Arc<OnceLock<String>>,
    aborted: CancellationToken,
}

impl Call {
    /// The whole last response, be it a result or an error.
    pub(crate) async fn response(&self) -> Value {
        until("a call's response", async || self.response.get().cloned()).await
    }

    /// The error with which it must end.
    pub(crate) async fn error(&self) -> Value {
        let response = self.response().await;
        response.get("error").cloned().unwrap_or_else(|| panic!("expected an error, got {response}"))
    }

    pub(crate) fn is_over(&self) -> bool {
        self.response.get().is_some()
    }

    /// As when a person interrupts the agent.
    pub(crate) fn cancel(&self) {
        self.abort("The user stopped it");
    }

    /// In the words of the official TypeScript client.
    pub(crate) fn time_out(&self) {
        self.abort("McpError: MCP error -32001: Request timed out");
    }

    pub(crate) fn abort(&self, reason: &str) {
        let _ = self.reason.set(reason.into());
        self.aborted.cancel();
    }
}

impl IntoFuture for Call {
    type Output = Value;
    type IntoFuture = Pin<Box<dyn Future<Output = Value>>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let response = self.response().await;
            response.get("result").cloned().unwrap_or_else(|| panic!("expected a result, got {response}"))
        })
    }
}

impl Host {
    /// Calls a tool, with a progress token.
    pub(crate) fn call(&self, name: &str, arguments: Value) -> Call {
        self.perform("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// The same for any method.
    pub(crate) fn perform(&self, method: &'static str, params: Value) -> Call {
        let call =
            Call { response: Arc::default(), reason: Arc::default(), aborted: CancellationToken::new() };
        let first = self.start_with_progress(method, params.clone());
        tokio::spawn(self.clone().see_through(call.clone(), first, method, params));
        call
    }

    /// The dialogs shown so far.
    pub(crate) fn dialogs(&self) -> Vec<Dialog> {
        self.state.lock().unwrap().dialogs.clone()
    }

    /// Waits for the dialog with this index.
    pub(crate) async fn dialog(&self, index: usize) -> Dialog {
        until(&format!("dialog {index}"), async || self.dialogs().into_iter().nth(index)).await
    }

    /// The params of the progress notifications of all calls.
    pub(crate) fn progress(&self) -> Vec<Value> {
        self.all("notifications/progress").iter().map(|notice| notice["params"].clone()).collect()
    }

    fn start_with_progress(&self, method: &str, params: Value) -> Value {
        let mut request = self.new_request(method, params);
        let id = request["id"].clone();
        request["params"]["_meta"]["progressToken"] = id.clone();
        self.send(request);
        id
    }

    async fn see_through(self, call: Call, mut id: Value, method: &'static str, params: Value) {
        loop {
            let Some(response) = call.aborted.run_until_cancelled(self.hear_response(&id)).await else {
                return self.cancel_request(&id, call.reason.get().unwrap());
            };
            let result = &response["result"];
            if result["resultType"] != "input_required" {
                let _ = call.response.set(response);
                return;
            }
            let mut retry = json!({});
            if let Some(requests) = result["inputRequests"].as_object() {
                let Some(responses) = call.aborted.run_until_cancelled(self.fulfil(requests)).await else {
                    return;
                };
                retry["inputResponses"] = responses;
            }
            if let Some(state) = result.get("requestState") {
                retry["requestState"] = state.clone();
            }
            id = self.start_with_progress(method, merged(params.clone(), retry));
        }
    }

    /// Waits without limit, and without letting time pass.
    async fn hear_response(&self, id: &Value) -> Value {
        loop {
            let heard = self.heard.notified();
            if let Some(response) = self.responses(id).into_iter().next() {
                return response;
            }
            heard.await;
        }
    }

    async fn fulfil(&self, requests: &Map<String, Value>) -> Value {
        let responses = join_all(requests.values().map(|request| async {
            assert_eq!(request["method"], "elicitation/create", "this client only shows dialogs");
            let person = self.setup.person.clone().expect("a host with nobody at it was sent a dialog");
            self.show(&request["params"], None).outcome(person).await
        }));
        requests.keys().zip(responses.await).collect()
    }

    fn show(&self, params: &Value, id: Option<Value>) -> Dialog {
        let dialog = Dialog {
            params: params.clone(),
            id,
            answer: Arc::default(),
            answered: CancellationToken::new(),
            withdrawn: CancellationToken::new(),
        };
        self.state.lock().unwrap().dialogs.push(dialog.clone());
        dialog
    }

    /// Shows and withdraws a legacy server's dialogs, if somebody sits at the host.
    pub(super) fn react(&self, message: &Value) {
        let Some(person) = self.setup.person.clone() else { return };
        if message["method"] == "elicitation/create" {
            let dialog = self.show(&message["params"], Some(message["id"].clone()));
            let host = self.clone();
            tokio::spawn(async move {
                if let Some(answer) = dialog.outcome(person).await {
                    host.send(json!({"id": dialog.id, "result": answer}));
                }
            });
        }
        if message["method"] == "notifications/cancelled" {
            for dialog in self.dialogs() {
                if dialog.id.as_ref() == Some(&message["params"]["requestId"]) {
                    dialog.withdrawn.cancel();
                }
            }
        }
    }
}
