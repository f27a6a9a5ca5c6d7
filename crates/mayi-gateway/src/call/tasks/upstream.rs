//! The tasks that a wrapped server makes, in either era. To a remote server all callers look like mayi, so
//! mayi remembers whose each task is.

use std::time::Duration;

use mayi_core::json::Object;
use mayi_inbox::Error;
use serde_json::value::RawValue;

use super::record::Task;
use super::requests::UNKNOWN;
use crate::call::Call;
use crate::config::LOCAL_CALLER;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS};

const SHELF: &str = "server-task";
const KEPT: Duration = Duration::from_secs(30 * 24 * 3_600);

/// Whether `call` can make or name a task, and its caller has others to be kept from.
pub(super) fn is_guarded(call: &Call) -> bool {
    let may_concern_a_task =
        call.method().starts_with("tasks/") || matches!(call.method(), "subscriptions/listen" | "tools/call");
    may_concern_a_task && call.host.caller.name != LOCAL_CALLER
}

/// Passes `call` on by `serve`, unless it names another's task.
pub(super) async fn guard(call: &Call, serve: impl Future<Output = Message>) -> Message {
    let guarded = async {
        for id in named_by(call) {
            if !is_theirs(call, id.as_deref()).await? {
                return Ok(call.error(INVALID_PARAMS, UNKNOWN));
            }
        }
        let response = serve.await;
        if call.method() == "tasks/list" && !response.is_error() {
            return Box::pin(only_theirs(call, response)).await;
        }
        if let Some(id) = made_by(call, &response) {
            let key = call.host.task_key(&id).to_string();
            // The call has run, so its response goes out whatever happens here.
            if let Err(error) = Box::pin(call.host.context.store.shelf(SHELF).put(&key, "", KEPT)).await {
                tracing::warn!("could not record whose task a server made, so nobody can follow it: {error}");
            }
        }
        Ok(response)
    };
    guarded.await.unwrap_or_else(|error: Error| call.error(INTERNAL_ERROR, format_args!("mayi: {error}")))
}

/// `None` stands for an id that cannot be read for certain.
fn named_by(call: &Call) -> Vec<Option<String>> {
    match call.method() {
        "tools/call" | "tasks/list" => Vec::new(),
        "subscriptions/listen" => {
            let params = call.request.body();
            let wanted = params.child("notifications");
            if params.unambiguous(&["notifications"]).and(wanted.unambiguous(&["taskIds"])).is_err() {
                return vec![None];
            }
            wanted.get("taskIds").map_or(Vec::new(), |_| wanted.read("taskIds").unwrap_or(vec![None]))
        }
        _ => {
            let params = call.request.body();
            vec![params.read("taskId").filter(|_| params.unambiguous(&["taskId"]).is_ok())]
        }
    }
}

fn made_by(call: &Call, response: &Message) -> Option<String> {
    if call.method() != "tools/call" {
        None
    } else if call.is_modern {
        super::is_declared(call).then(|| super::started_by(response))?
    } else {
        call.request.body().get("task")?;
        response.body().child("task").read("taskId")
    }
}

async fn is_theirs(call: &Call, id: Option<&str>) -> Result<bool, Error> {
    let Some(id) = id else { return Ok(false) };
    let key = call.host.task_key(id).to_string();
    if Box::pin(call.host.context.store.shelf(SHELF).get(&key)).await?.is_some() {
        return Ok(true);
    }
    // A host may subscribe to one of mayi's own.
    let Some(task) = Task::named(&call.host, id.into()) else { return Ok(false) };
    Ok(call.is_modern && Box::pin(task.read()).await?.is_some())
}

async fn only_theirs(call: &Call, response: Message) -> Result<Message, Error> {
    let listed: Vec<Box<RawValue>> = response.body().read("tasks").unwrap_or_default();
    let mut kept = Vec::new();
    for task in &listed {
        let id: Option<String> = Object::parse(task.get()).ok().and_then(|task| task.read("taskId"));
        if is_theirs(call, id.as_deref()).await? {
            kept.push(task.get());
        }
    }
    Ok(response.edited(|result| result.set("tasks", format_args!("[{}]", kept.join(",")))))
}
