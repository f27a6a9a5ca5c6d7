//! The host's side of a history: its requests, its dialogs and its tasks, across restarts of mayi.

use std::time::Duration;

use super::cast::{Call, Subject};
use super::ledger::{Ledger, Time};
use crate::support::*;

pub(super) struct Agent {
    pub(super) host: Host,
    /// How many of this host's messages have been read.
    read: usize,
    /// Those of this process.
    pub(super) requests: Vec<Request>,
    /// Every dialog so far, of any process, answered or not.
    pub(super) dialogs: Vec<Shown>,
    pub(super) tasks: Vec<Task>,
}

pub(super) struct Request {
    pub(super) id: Value,
    pub(super) call: Call,
    pub(super) method: &'static str,
    pub(super) params: Value,
    pub(super) sent: Time,
    pub(super) posted: Option<Posted>,
    pub(super) responses: usize,
    /// Whether the host has stopped waiting for it.
    pub(super) is_left: bool,
}

impl Request {
    pub(super) fn is_waiting(&self) -> bool {
        self.responses == 0 && !self.is_left
    }
}

/// A dialog.
#[derive(Clone)]
pub(super) struct Shown {
    pub(super) subject: Subject,
    pub(super) since: Time,
    pub(super) way_back: WayBack,
    pub(super) is_answered: bool,
    /// Whether it was withdrawn, or went with its process. Only a legacy one can be.
    pub(super) is_gone: bool,
}

#[derive(Clone, PartialEq)]
pub(super) enum WayBack {
    Response { id: Value },
    Retry { params: Value, state: Value, key: String },
    Update { task: Value, key: String },
}

#[derive(Clone)]
pub(super) struct Task {
    pub(super) id: Value,
    pub(super) call: Call,
    pub(super) began: Time,
}

impl Agent {
    pub(super) async fn start(world: &World, setup: &Setup, ledger: &Ledger) -> Self {
        let host = connect(world, setup, ledger).await;
        Self {
            read: host.received().len(),
            host,
            requests: Vec::new(),
            dialogs: Vec::new(),
            tasks: Vec::new(),
        }
    }

    /// Goes on with a new mayi, once the old one is gone.
    pub(super) async fn reconnect(&mut self, world: &World, setup: &Setup, ledger: &mut Ledger) {
        self.listen(ledger);
        self.host.end_input();
        for dialog in &mut self.dialogs {
            dialog.is_gone |= matches!(dialog.way_back, WayBack::Response { .. });
        }
        self.requests.clear();
        self.host = connect(world, setup, ledger).await;
        self.read = self.host.received().len();
    }

    pub(super) fn send(&mut self, call: Call, method: &'static str, params: Value, ledger: &mut Ledger) {
        let request = self.host.new_request(method, params.clone());
        let id = request["id"].clone();
        ledger.log(format!("host sends {id}: {method} {call:?}"));
        let mut posted = None;
        if ledger.setting.has_streams {
            posted = Some(self.host.post(&request));
        } else {
            self.host.send(request);
        }
        self.requests.push(Request {
            id,
            call,
            method,
            params,
            sent: ledger.now(),
            posted,
            responses: 0,
            is_left: false,
        });
    }

    /// Takes in what mayi has sent since the last time.
    pub(super) fn listen(&mut self, ledger: &mut Ledger) {
        for message in self.host.received_since(self.read) {
            let at = ledger.time_of(self.host.arrival(self.read));
            self.read += 1;
            let (id, params) = (&message["id"], &message["params"]);
            match message["method"].as_str() {
                Some("elicitation/create") => {
                    self.show(params, WayBack::Response { id: id.clone() }, at, ledger)
                }
                Some("notifications/cancelled") => {
                    let withdrawn = WayBack::Response { id: params["requestId"].clone() };
                    if let Some(number) = self.dialogs.iter().position(|dialog| dialog.way_back == withdrawn)
                    {
                        ledger.log_at(at, format!("dialog {number} is withdrawn"));
                        self.dialogs[number].is_gone = true;
                    }
                }
                Some(_) => {}
                None => self.take_response(&message, at, ledger),
            }
        }
    }

    fn take_response(&mut self, response: &Value, at: Time, ledger: &mut Ledger) {
        let request = self.requests.iter_mut().find(|request| request.id == response["id"]).unwrap();
        request.responses += 1;
        let (call, params, result) = (request.call, request.params.clone(), &response["result"]);
        let status = result.get("result").unwrap_or(result)["_meta"]["mayi/outcome"]["status"].as_str();
        let (kind, error) = (&result["resultType"], &response["error"]["code"]);
        let summary = format!("{kind} {} {status:?} {} {error}", result["status"], result["isError"]);
        ledger.log_at(at, format!("host gets {}: {summary}", request.id));
        let is_first_round = request.method == "tools/call" && params["requestState"].is_null();
        assert!(!is_first_round || *error != -32602, "the agent made a call that does not exist: {response}");
        if matches!(status, Some("declined" | "cancelled")) {
            ledger.refusals.push((at, call));
        }
        if status == Some("pending") || kind == "input_required" {
            ledger.pauses.push((at, call));
        }
        if request.is_left {
            return;
        }
        if kind == "task" {
            self.tasks.push(Task { id: result["taskId"].clone(), call, began: at });
        }
        for (key, input) in result["inputRequests"].as_object().into_iter().flatten() {
            let key = key.clone();
            let way_back = match result.get("taskId") {
                Some(task) => WayBack::Update { task: task.clone(), key },
                None => WayBack::Retry { params: params.clone(), state: result["requestState"].clone(), key },
            };
            self.show(&input["params"], way_back, at, ledger);
        }
    }

    fn show(&mut self, params: &Value, way_back: WayBack, since: Time, ledger: &mut Ledger) {
        // Each poll of a task repeats its open requests.
        if self.dialogs.iter().any(|dialog| dialog.way_back == way_back) {
            return;
        }
        let subject = Subject::shown_in(&string(&params["message"]));
        ledger.log_at(since, format!("dialog {} shows {subject:?}", self.dialogs.len()));
        self.dialogs.push(Shown { subject, since, way_back, is_answered: false, is_gone: false });
    }
}

async fn connect(world: &World, setup: &Setup, ledger: &Ledger) -> Host {
    let host = world.connect(setup).await;
    host.process.change_store(|store| store.latency = Duration::from_millis(ledger.setting.store_latency));
    host
}
