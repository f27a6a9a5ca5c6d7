//! A task that waits in the store: claiming it when its wait is over, and making its call again.

use std::sync::{Arc, OnceLock};

use mayi_core::{Outcome, Silence};
use mayi_inbox::Error;

use super::Tasks;
use super::record::{InputRequest, Pause, Record, Stage, Task};
use super::runner::Runner;
use crate::call::driver::{self, Phase};
use crate::call::{Call, Carried, HostResponse, NotRun};
use crate::context::lease::Lease;
use crate::context::persist;
use crate::sync::lock;
use crate::wire::Message;

/// The sole right to make a waiting task's call.
struct Claim {
    lease: Lease,
    pause: Pause,
    reply: Option<HostResponse>,
    /// How the question ended, if that can no longer be collected.
    missed: Option<Outcome>,
}

/// Takes a task on whenever its wait is over, so that it runs even if nobody polls.
pub(super) fn tend(task: Task, tasks: Arc<Tasks>) {
    let is_first = lock(&tasks.tended).insert(task.id.clone());
    task.host.tasks.clone().spawn(async move {
        if let Err(error) = take_turns(&task, &tasks).await {
            tracing::warn!("a task goes on only when it is next polled: {error}");
        }
        if is_first {
            lock(&tasks.tended).remove(&task.id);
        }
    });
}

async fn take_turns(task: &Task, tasks: &Arc<Tasks>) -> Result<(), Error> {
    let host = &task.host;
    let patience = host.context.settings.expire;
    loop {
        let due = host.draining.run_until_cancelled(persist(patience, || wait(task)));
        let due = host.gone.run_until_cancelled(due).await.flatten().transpose()?.flatten();
        let Some((pause, missed)) = due else { return Ok(()) };
        let lease = persist(patience, || task.take_lease()).await?;
        let reply = OnceLock::new();
        // Of several processes that try, one succeeds. A write that failed may have, so it is looked at again.
        let claiming = || {
            task.change(|record| {
                if matches!(&record.stage, Stage::Waiting(now) if *now == pause) {
                    if let Some(brought) = record.inputs.first().and_then(|input| input.reply.clone()) {
                        let _ = reply.set(brought);
                    }
                    record.enter(Stage::running(&lease));
                }
            })
        };
        if persist(patience, claiming).await?.is_some_and(|[_, after]| after.runs_under(&lease.name)) {
            let reply = reply.into_inner().map(|(body, took)| HostResponse { body: Ok(body), took });
            resume(task, tasks, Claim { lease, pause, reply, missed }).await;
        }
    }
}

/// Waits until the task can go on. `None` if it does not wait.
async fn wait(task: &Task) -> Result<Option<(Pause, Option<Outcome>)>, Error> {
    loop {
        let Some(Record { stage: Stage::Waiting(pause), inputs, .. }) = task.read().await? else {
            return Ok(None);
        };
        match standing(task, &pause, &inputs).await? {
            Standing::Open => drop(task.host.context.settled(&pause.attempt.question).await?),
            Standing::Due => return Ok(Some((pause, None))),
            Standing::Missed(outcome) => return Ok(Some((pause, Some(outcome)))),
        }
    }
}

/// How it stands with the question that a task waits for.
pub(super) enum Standing {
    Open,
    Due,
    /// It ended so, and nothing is left to collect.
    Missed(Outcome),
}

pub(super) async fn standing(task: &Task, pause: &Pause, inputs: &[InputRequest]) -> Result<Standing, Error> {
    let expired = Standing::Missed(Outcome::Unanswered(Silence::Expired));
    let entry = match task.host.context.store.get(&pause.attempt.question).await {
        // It was pruned.
        Err(Error::Unknown(_)) => return Ok(expired),
        entry => entry?,
    };
    let is_live = entry.is_live();
    let is_unused = entry.settlement.as_ref().is_some_and(|settlement| !settlement.delivered);
    Ok(match entry.settlement.map(|settlement| settlement.outcome) {
        None if inputs.iter().all(|request| request.reply.is_none()) => Standing::Open,
        Some(yes @ Outcome::Accepted(_)) if !is_live && is_unused => Standing::Missed(yes),
        // An identical call took the yes or withdrew the question. This one asks for itself, if there is time.
        Some(Outcome::Accepted(_) | Outcome::Unanswered(Silence::Withdrawn)) if !is_live => {
            if pause.expires > task.host.context.clock.now() { Standing::Due } else { expired }
        }
        Some(outcome) if !is_live => Standing::Missed(outcome),
        _ => Standing::Due,
    })
}

fn call_of(task: &Task, pause: &Pause) -> Arc<Call> {
    let id = task.host.ids.next();
    Call::new(&task.host, &id, Message::request(&id, "tools/call", &pause.params), !pause.has_connection)
}

async fn resume(task: &Task, tasks: &Arc<Tasks>, Claim { lease, pause, reply, missed }: Claim) {
    let call = call_of(task, &pause);
    let work = match missed {
        Some(outcome) => {
            let refusal = NotRun::missed(pause.attempt.question.clone(), &outcome).respond(&call);
            Box::pin(async { refusal })
        }
        None => tasks.inner.clone().serve(call.clone()),
    };
    // With this the call asks even if the rules have been eased since, so a person's no stands.
    call.state().carried = Some(Carried { attempt: pause.attempt, response: reply });
    let runner = Runner::resuming(tasks.clone(), task.clone(), lease);
    driver::drive(&call, Phase::InBackground(Box::new(runner)), &tasks.inner, work).await;
}

/// Withdraws the question of a task that will not go on, and ends its flow.
pub(super) async fn abandon(task: &Task, tasks: &Tasks, pause: &Pause) {
    let ended = tasks.inner.abandon(&call_of(task, pause)).await;
    let withdrawn = task.host.context.withdraw(&pause.attempt.question, pause.expires).await;
    if let Err(error) = withdrawn.and(ended) {
        tracing::warn!("could not tidy up after a cancelled task: {error}");
    }
}
