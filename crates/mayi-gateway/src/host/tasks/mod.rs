//! The Tasks extension: for a host that declares it, a call becomes a task where it would return *pending*.
//!
//! A task that waits for a person and has had no effect is only a record in the store. Once its question is
//! settled, one process claims it and makes the identical call. A claim is never taken over: if its process
//! dies, the task fails.

mod lease;
mod record;
mod requests;
mod run;
mod steward;
mod upstream;

use std::sync::Arc;

use serde_json::{Value, json};

pub(crate) use self::lease::Leases;
pub(super) use self::run::adopt;
use super::Call;
use crate::connection::Service;
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

/// Whether the request behind `call` declares the extension.
pub(super) fn is_declared(call: &Call) -> bool {
    call.is_modern && call.profile().capabilities["extensions"][EXTENSION].is_object()
}

/// Whether `call` may be answered with a task.
pub(super) fn is_eligible(call: &Call) -> bool {
    call.method() == "tools/call" && is_declared(call)
}

/// Whether it is the extension's request. The legacy ones of the same names are only ever a server's.
pub(super) fn is_about_a_task(call: &Call) -> bool {
    call.is_modern && matches!(call.method(), "tasks/get" | "tasks/update" | "tasks/cancel")
}

/// Answers a request: about one of mayi's tasks here, and any other through `service`.
pub(super) async fn serve(call: &Arc<Call>, service: &Service) -> Message {
    if is_about_a_task(call) {
        return Box::pin(requests::serve(call.clone(), service.clone())).await;
    }
    let is_subscription = call.is_modern && call.method() == "subscriptions/listen";
    if is_subscription
        && !is_declared(call)
        && call.request.body().child("notifications").get("taskIds").is_some()
    {
        return undeclared(call);
    }
    let response = pass_on(call, service).await;
    if call.method() == "server/discover" {
        return declare(call, response);
    }
    let node = &call.host.options.node;
    // A server that mayi started is this node's alone, and so are its tasks.
    if node.own_id().is_some()
        && is_eligible(call)
        && let Some(id) = started_by(&response)
    {
        Box::pin(node.keep_here(call.host.task_key(&id))).await;
    }
    response
}

async fn pass_on(call: &Arc<Call>, service: &Service) -> Message {
    if let Some(refusal) = held_back(call, service) {
        return refusal;
    }
    let serving = service.clone().serve(call.clone());
    if upstream::is_guarded(call) { Box::pin(upstream::guard(call, serving)).await } else { serving.await }
}

/// Over HTTP a request about a task is let in while the server stalls, since the task may be mayi's. One for
/// the server stops here, or they would pile up.
fn held_back(call: &Call, service: &Service) -> Option<Message> {
    (call.method().starts_with("tasks/") && service.is_behind())
        .then(|| call.error(INTERNAL_ERROR, "mayi: the server is not reading its input"))
}

fn undeclared(call: &Call) -> Message {
    call.lacks(json!({"extensions": {EXTENSION: {}}}))
}

/// The id of the task with which a server answered.
fn started_by(response: &Message) -> Option<String> {
    let result = response.body();
    result.read("taskId").filter(|_| !response.is_error() && result.read("resultType") == Some("task"))
}

/// Adds the extension to the result of `server/discover`.
fn declare(call: &Call, greeting: Message) -> Message {
    let body = greeting.body();
    let has_it = body.child("capabilities").child("extensions").get(EXTENSION).is_some();
    if has_it || greeting.is_error() || !is_declared(call) {
        return greeting;
    }
    greeting.edited(|result| {
        result.edit("capabilities", |it| it.edit("extensions", |it| it.set(EXTENSION, "{}")));
        // Another host gets another answer.
        result.set("cacheScope", json!("private"));
    })
}

/// Takes the extension out of a host's capabilities.
pub(crate) fn undeclare(capabilities: &mut Value) {
    let extensions = capabilities.get_mut("extensions").and_then(Value::as_object_mut);
    extensions.map(|extensions| extensions.shift_remove(EXTENSION));
}
