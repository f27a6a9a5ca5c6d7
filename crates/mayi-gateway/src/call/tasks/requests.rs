//! `tasks/get`, `tasks/update` and `tasks/cancel`. Any process on the store can answer them.

use std::sync::Arc;

use mayi_inbox::Error;
use serde_json::json;

use super::record::{Record, Stage, Task};
use super::{Tasks, held_back, is_declared, pass_on, run, undeclared};
use crate::call::Call;
use crate::context::lease;
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND};

pub(super) const UNKNOWN: &str = "params.taskId names no task of yours, or one that has expired";
const CUT_OFF: &str = "The process that ran this task was lost, so the call's outcome is unknown. It was not run \
                       again. Find out whether it took effect before you repeat it.";

pub(super) async fn serve(call: Arc<Call>, tasks: Arc<Tasks>) -> Message {
    if let Some(refusal) = call.unsupported_revision() {
        return refusal;
    }
    if !is_declared(&call) {
        return undeclared(&call);
    }
    if let Some(task) = call.request.body().read("taskId").and_then(|id| Task::named(&call.host, id)) {
        match answer(&task, &call, &tasks).await {
            Ok(Some(response)) => return response,
            Ok(None) => {}
            Err(error) => return call.error(INTERNAL_ERROR, format_args!("mayi: {error}")),
        }
    }
    // It may be the server's own.
    let response = pass_on(&call, &tasks).await;
    match response.is_error().then(|| response.body().read("code")).flatten() {
        Some(METHOD_NOT_FOUND) => call.error(INVALID_PARAMS, UNKNOWN),
        _ => response,
    }
}

/// `None` if the caller has no such task.
async fn answer(task: &Task, call: &Arc<Call>, tasks: &Arc<Tasks>) -> Result<Option<Message>, Error> {
    let Some(record) = task.read().await? else { return Ok(None) };
    if let Stage::HandedOn(id) = &record.stage {
        return Ok(Some(relay(task, call, tasks, id).await));
    }
    let acknowledged = call.result(json!({}));
    Ok(match call.method() {
        "tasks/get" => get(task, record, tasks).await?.map(|it| Message::result(&call.id, it.view(&task.id))),
        "tasks/cancel" => cancel(task, tasks).await?.map(|()| acknowledged),
        _ if !call.request.body().get("inputResponses").is_some_and(|it| it.starts_with('{')) => {
            Some(call.error(INVALID_PARAMS, "params.inputResponses must be an object"))
        }
        _ => update(task, call, tasks).await?.map(|()| acknowledged),
    })
}

/// Asks the server about its task, which the host knows by mayi's id.
async fn relay(task: &Task, call: &Call, tasks: &Arc<Tasks>, id: &str) -> Message {
    if let Some(refusal) = held_back(call, tasks) {
        return refusal;
    }
    let request = call.request.edited(|params| params.set("taskId", json!(id)));
    let inner = Call::new(&call.host, &call.id, request, !call.has_connection);
    let _finished = inner.finished.drop_guard_ref();
    let response = call.cancelled.run_until_cancelled(tasks.inner.clone().serve(inner.clone())).await;
    let response = response.unwrap_or_else(|| call.cancelled_response());
    if response.is_error() || response.body().get("taskId").is_none() {
        return response;
    }
    response.edited(|result| result.set("taskId", json!(task.id)))
}

/// Runs the task here if its wait is over, or else once it is.
async fn advance(task: &Task, record: &Record, tasks: &Arc<Tasks>) -> Result<(), Error> {
    let Stage::Waiting(pause) = &record.stage else { return Ok(()) };
    let is_tended = lock(&tasks.tended).contains(&task.id);
    // Whoever tends it waits for the store alone, and does not see a reply of the host's.
    if !is_tended || !matches!(run::standing(task, pause, &record.inputs).await?, run::Standing::Open) {
        run::tend(task.clone(), tasks.clone());
    }
    Ok(())
}

async fn get(task: &Task, mut record: Record, tasks: &Arc<Tasks>) -> Result<Option<Record>, Error> {
    advance(task, &record, tasks).await?;
    // Its question has ended, so an answer to the dialog would go nowhere.
    if let Stage::Waiting(pause) = &record.stage
        && !record.inputs.is_empty()
        && !matches!(run::standing(task, pause, &[]).await?, run::Standing::Open)
    {
        record.inputs.clear();
        return Ok(Some(record));
    }
    let lost = match &record.stage {
        Stage::Running { lease, .. } if lease::has_lapsed(&task.host.context.store, lease).await? => {
            Some(lease)
        }
        Stage::Running { .. } | Stage::Waiting(_) => None,
        _ => return Ok(Some(record)),
    };
    let changed = task.change(|record| {
        if lost.is_some_and(|lease| record.runs_under(lease)) {
            record.finish(&Message::error(None, INTERNAL_ERROR, CUT_OFF));
        }
        for request in &mut record.inputs {
            request.shown.get_or_insert(task.host.context.clock.now());
        }
    });
    Ok(changed.await?.map(|[_, after]| after))
}

/// Takes the first response to each request that the host was shown, and ignores the rest.
async fn update(task: &Task, call: &Call, tasks: &Arc<Tasks>) -> Result<Option<()>, Error> {
    let params = call.request.body();
    let responses = params.child("inputResponses");
    let now = task.host.context.clock.now();
    let changed = task.change_for_host(|record| {
        for request in record.inputs.iter_mut().filter(|request| request.reply.is_none()) {
            let response = responses.get(&request.key).zip(request.shown);
            request.reply =
                response.map(|(it, shown)| (it.into(), now.duration_since(shown).unwrap_or_default()));
        }
    });
    let Some([_, record]) = changed.await? else { return Ok(None) };
    advance(task, &record, tasks).await.map(Some)
}

async fn cancel(task: &Task, tasks: &Tasks) -> Result<Option<()>, Error> {
    let changed = task.change_for_host(|record| match &mut record.stage {
        Stage::Waiting(_) => record.enter(Stage::Cancelled),
        Stage::Running { is_cancelled, .. } => *is_cancelled = true,
        _ => {}
    });
    let Some([before, _]) = changed.await? else { return Ok(None) };
    if let Stage::Waiting(pause) = &before.stage {
        run::abandon(task, tasks, pause).await;
    }
    Ok(Some(()))
}
