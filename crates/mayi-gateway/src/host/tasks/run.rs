//! A task's life: it is made, waits, is claimed, runs, and waits again or ends.

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use futures_util::future::{MaybeDone, maybe_done};
use mayi_core::{Outcome, Silence};
use mayi_inbox::Error;
use serde_json::json;

use super::lease::Lease;
use super::record::{Offer, Pause, Record, Stage, Task};
use super::steward::{self, Halt};
use crate::ask::{NotRun, persist};
use crate::connection::Service;
use crate::host::driver::alongside;
use crate::host::{Call, Carried, Leg, Reply};
use crate::lock;
use crate::wire::{Edit as _, Message, Outbox};

/// Makes a task of a call that would return *pending*. Gives the leg back if the store cannot take it.
pub(in crate::host) async fn adopt<F: Future<Output = Message>>(
    call: &Call,
    leg: Leg,
    service: &Service,
    mut work: Pin<&mut MaybeDone<F>>,
) -> Option<Leg> {
    let (task, halt) = (Task::new(&call.host), Halt::of(&call.state()));
    let created = if let Some(halt) = halt {
        work.set(MaybeDone::Gone);
        create_waiting(&task, call, halt).await.map(|record| (record, None))
    } else if call.state().held {
        alongside(work.as_mut(), create_running(&task, call)).await.map(|(it, lease)| (it, Some(lease)))
    } else {
        return Some(leg);
    };
    let (record, lease) = match created {
        Ok(created) => created,
        Err(error) => {
            tracing::warn!("could not make a task of a call: {error}");
            return Some(leg);
        }
    };
    let mut result = record.view(&task.id);
    result.set("resultType", json!("task"));
    leg.respond(Message::result(&call.id, result));
    if let Some(lease) = lease {
        carry(&task, call, &lease.name, work).await;
    }
    tend(task, service.clone());
    None
}

async fn create_waiting(task: &Task, call: &Call, halt: Halt) -> Result<Record, Error> {
    let record = Record::new(Stage::Waiting(pause(call, &halt).await?), halt.note);
    task.create(&record).await.map(|()| record)
}

async fn create_running(task: &Task, call: &Call) -> Result<(Record, Lease), Error> {
    let lease = take_lease(task).await?;
    let record = Record::new(running(&lease.name), steward::note(&call.state()));
    task.create(&record).await.map(|()| (record, lease))
}

async fn take_lease(task: &Task) -> Result<Lease, Error> {
    task.host.options.leases.take(&task.host.options.store).await
}

fn running(lease: &str) -> Stage {
    Stage::Running { lease: lease.into(), is_cancelled: false }
}

async fn pause(call: &Call, halt: &Halt) -> Result<Pause, Error> {
    let request = call.request.edited(|params| {
        params.remove_meta(&["progressToken"]);
        ["requestState", "inputResponses"].into_iter().for_each(|key| params.remove(key));
    });
    let expires = call.host.options.store.get(&halt.question).await?.expires_at;
    Ok(Pause {
        params: request.raw_body().into(),
        question: halt.question.clone(),
        faults: halt.faults,
        expires,
        has_connection: call.has_connection,
    })
}

/// The sole right to make a waiting task's call.
struct Claim {
    lease: Lease,
    pause: Pause,
    reply: Option<Reply>,
    /// How the question ended, if that can no longer be collected.
    missed: Option<Outcome>,
}

/// Takes a task on whenever its wait is over, so that it runs even if nobody polls.
pub(super) fn tend(task: Task, service: Service) {
    let is_first = lock(&task.host.tended).insert(task.id.clone());
    task.host.tasks.clone().spawn(async move {
        if let Err(error) = take_turns(&task, &service).await {
            tracing::warn!("a task goes on only when it is next polled: {error}");
        }
        if is_first {
            lock(&task.host.tended).remove(&task.id);
        }
    });
}

async fn take_turns(task: &Task, service: &Service) -> Result<(), Error> {
    let (host, patience) = (&task.host, task.host.options.expire);
    loop {
        let due = host.draining.run_until_cancelled(persist(patience, || wait(task)));
        let due = host.gone.run_until_cancelled(due).await.flatten().transpose()?.flatten();
        let Some((pause, missed)) = due else { return Ok(()) };
        let lease = persist(patience, || take_lease(task)).await?;
        let reply = OnceLock::new();
        // Of several processes that try, one succeeds. A write that failed may have, so it is looked at again.
        let claiming = || {
            task.change(|record| {
                if matches!(&record.stage, Stage::Waiting(now) if *now == pause) {
                    let brought = record.inputs.first().and_then(|offer| offer.reply.clone());
                    let _ = brought.map(|brought| reply.set(brought));
                    record.enter(running(&lease.name));
                }
            })
        };
        if persist(patience, claiming).await?.is_some_and(|[_, after]| after.runs_under(&lease.name)) {
            let reply = reply.into_inner().map(|(body, took)| Reply { body: Ok(body), took });
            resume(task, service, Claim { lease, pause, reply, missed }).await;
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
            Standing::Open => task.host.asker.settled(&pause.question).await?,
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

pub(super) async fn standing(task: &Task, pause: &Pause, inputs: &[Offer]) -> Result<Standing, Error> {
    let expired = Standing::Missed(Outcome::Unanswered(Silence::Expired));
    let entry = match task.host.options.store.get(&pause.question).await {
        // It was pruned.
        Err(Error::Unknown(_)) => return Ok(expired),
        entry => entry?,
    };
    let is_live = entry.is_live();
    let is_unused = entry.settlement.as_ref().is_some_and(|settlement| !settlement.delivered);
    Ok(match entry.settlement.map(|settlement| settlement.outcome) {
        None if inputs.iter().all(|offer| offer.reply.is_none()) => Standing::Open,
        Some(yes @ Outcome::Accepted(_)) if !is_live && is_unused => Standing::Missed(yes),
        // An identical call took the yes or withdrew the question. This one asks for itself, if there is time.
        Some(Outcome::Accepted(_) | Outcome::Unanswered(Silence::Withdrawn)) if !is_live => {
            if pause.expires > SystemTime::now() { Standing::Due } else { expired }
        }
        Some(outcome) if !is_live => Standing::Missed(outcome),
        _ => Standing::Due,
    })
}

fn call_of(task: &Task, pause: &Pause) -> Arc<Call> {
    let id = task.host.ids.next();
    Call::new(&task.host, &id, Message::request(&id, "tools/call", &pause.params), !pause.has_connection)
}

async fn resume(task: &Task, service: &Service, Claim { lease, pause, reply, missed }: Claim) {
    let call = call_of(task, &pause);
    let Pause { question, faults, .. } = pause;
    let refusal = missed.map(|outcome| NotRun::missed(question.clone(), &outcome).respond(&call));
    // With this the call asks even if the rules have been eased since, so a person's no stands.
    call.state().carried = Some(Carried { question, reply, faults });
    let work = Box::pin(async {
        let _finished = call.finished.drop_guard_ref();
        match refusal {
            Some(refusal) => refusal,
            None => service.clone().serve(call.clone()).await,
        }
    });
    carry(task, &call, &lease.name, pin!(maybe_done(work))).await;
}

/// Runs the work until it ends or halts, and records which.
async fn carry<F: Future<Output = Message>>(
    task: &Task,
    call: &Call,
    lease: &str,
    mut work: Pin<&mut MaybeDone<F>>,
) {
    {
        // A task has no stream for progress or logs.
        let mut state = call.state();
        (state.progress_token, state.out) = (None, Some(Outbox::new().0));
    }
    let halt = tokio::select! {
        biased;
        () = work.as_mut() => None,
        halt = steward::attend(task, call, lease) => Some(halt),
    };
    let response = work.as_mut().take_output();
    work.set(MaybeDone::Gone);
    call.close();
    let patience = task.host.options.expire;
    let recorded = match (response, halt) {
        (Some(response), _) => {
            if super::started_by(&response).is_some() {
                task.host.options.node.keep_here(task.key()).await;
            }
            persist(patience, || finish(task, call, lease, &response)).await
        }
        (None, Some(halt)) => persist(patience, || rest(task, call, lease, &halt)).await,
        (None, None) => Ok(()),
    };
    if let Err(error) = recorded {
        tracing::error!("could not record what became of a task: {error}");
    }
}

async fn finish(task: &Task, call: &Call, lease: &str, response: &Message) -> Result<(), Error> {
    let changed = task.change(|record| match (record.runs_under(lease), call.cancelled.is_cancelled()) {
        (false, _) => {}
        (true, true) if matches!(record.stage, Stage::Running { is_cancelled: true, .. }) => {
            record.enter(Stage::Cancelled);
        }
        (true, _) => record.finish(response),
    });
    changed.await.map(drop)
}

async fn rest(task: &Task, call: &Call, lease: &str, halt: &Halt) -> Result<(), Error> {
    let pause = pause(call, halt).await?;
    let changed = task.change(|record| match record.stage {
        _ if !record.runs_under(lease) => {}
        Stage::Running { is_cancelled: true, .. } => record.enter(Stage::Cancelled),
        _ => {
            record.stage = Stage::Waiting(pause.clone());
            record.note.clone_from(&halt.note);
            record.inputs = halt.offer.iter().map(Offer::clone).collect();
        }
    });
    if changed.await?.is_some_and(|[_, after]| matches!(after.stage, Stage::Cancelled | Stage::Failed(_))) {
        abandon(task, &pause).await;
    }
    Ok(())
}

/// Withdraws the question of a task that will not go on, and ends its flow.
pub(super) async fn abandon(task: &Task, pause: &Pause) {
    let ended = crate::flow::discard(&call_of(task, pause)).await;
    if let Err(error) = task.host.asker.withdraw(&pause.question, pause.expires).await.and(ended) {
        tracing::warn!("could not tidy up after a cancelled task: {error}");
    }
}
