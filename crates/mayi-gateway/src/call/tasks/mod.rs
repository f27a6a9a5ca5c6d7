//! The Tasks extension: for a host that declares it, a call becomes a task where it would return *pending*.
//!
//! A task that waits for a person and has had no effect is only a record in the store. Once its question is
//! settled, one process claims it and makes the identical call. A claim is never taken over: if its process
//! dies, the task fails.

mod record;
mod requests;
mod run;
mod runner;
mod upstream;
mod watch;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use self::runner::Runner;
use super::handler::Background;
use super::profile::TASKS_EXTENSION;
use super::{Call, Handler};
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;

/// Adds the extension to another handler, for one host.
pub(crate) struct Tasks {
    inner: Arc<dyn Handler>,
    /// The ids of the waiting tasks that go on here once their question is settled.
    tended: Mutex<HashSet<String>>,
}

impl Tasks {
    pub(crate) fn around(inner: Arc<dyn Handler>) -> Arc<Self> {
        Arc::new(Self { inner, tended: Mutex::default() })
    }

    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        vec![("tended tasks", crate::sync::lock(&self.tended).len())]
    }
}

impl Handler for Tasks {
    fn serve(self: Arc<Self>, call: Arc<Call>) -> BoxFuture<'static, Message> {
        Box::pin(async move { serve(&call, &self).await })
    }

    fn is_behind(&self) -> bool {
        self.inner.is_behind()
    }

    fn background(self: Arc<Self>, call: &Call) -> Option<Box<dyn Background>> {
        Some(Box::new(Runner::adopting(self, call)?))
    }
}

/// Whether the request behind `call` declares the extension.
fn is_declared(call: &Call) -> bool {
    call.is_modern && call.profile().takes_tasks()
}

/// Whether it is the extension's request. The legacy ones of the same names are only ever a server's.
pub(super) fn is_about_a_task(call: &Call) -> bool {
    call.is_modern && matches!(call.method(), "tasks/get" | "tasks/update" | "tasks/cancel")
}

/// Answers a request: about one of mayi's tasks here, and any other through the inner handler.
async fn serve(call: &Arc<Call>, tasks: &Arc<Tasks>) -> Message {
    if is_about_a_task(call) {
        return Box::pin(requests::serve(call.clone(), tasks.clone())).await;
    }
    let is_subscription = call.is_modern && call.method() == "subscriptions/listen";
    if is_subscription
        && !is_declared(call)
        && call.request.body().child("notifications").get("taskIds").is_some()
    {
        return undeclared(call);
    }
    let response = pass_on(call, tasks).await;
    if call.method() == "server/discover" {
        return declare(call, response);
    }
    let node = &call.host.context.nodes;
    // A server that mayi started is this node's alone, and so are its tasks.
    if node.own_id().is_some()
        && call.may_become_task()
        && let Some(id) = started_by(&response)
    {
        Box::pin(node.keep_here(call.host.task_key(&id))).await;
    }
    response
}

async fn pass_on(call: &Arc<Call>, tasks: &Arc<Tasks>) -> Message {
    if let Some(refusal) = held_back(call, tasks) {
        return refusal;
    }
    let serving = tasks.inner.clone().serve(call.clone());
    if upstream::is_guarded(call) { Box::pin(upstream::guard(call, serving)).await } else { serving.await }
}

/// Over HTTP a request about a task is let in while the server stalls, since the task may be mayi's. One for
/// the server stops here, or they would pile up.
fn held_back(call: &Call, tasks: &Arc<Tasks>) -> Option<Message> {
    (call.method().starts_with("tasks/") && tasks.inner.is_behind())
        .then(|| call.error(INTERNAL_ERROR, "mayi: the server is not reading its input"))
}

fn undeclared(call: &Call) -> Message {
    call.lacks(json!({"extensions": {TASKS_EXTENSION: {}}}))
}

/// The id of the task with which a server answered.
fn started_by(response: &Message) -> Option<String> {
    let result = response.body();
    result.read("taskId").filter(|_| !response.is_error() && result.read("resultType") == Some("task"))
}

/// Adds the extension to the result of `server/discover`.
fn declare(call: &Call, greeting: Message) -> Message {
    let body = greeting.body();
    let has_it = body.child("capabilities").child("extensions").get(TASKS_EXTENSION).is_some();
    if has_it || greeting.is_error() || !is_declared(call) {
        return greeting;
    }
    greeting.edited(|result| {
        result.edit("capabilities", |it| it.edit("extensions", |it| it.set(TASKS_EXTENSION, "{}")));
        // Another host gets another answer.
        result.set("cacheScope", json!("private"));
    })
}

/// Takes the extension out of a host's capabilities.
pub(crate) fn undeclare(capabilities: &mut Value) {
    let extensions = capabilities.get_mut("extensions").and_then(Value::as_object_mut);
    if let Some(extensions) = extensions {
        extensions.shift_remove(TASKS_EXTENSION);
    }
}
