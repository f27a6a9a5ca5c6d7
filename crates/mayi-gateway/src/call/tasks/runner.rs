//! A task's side of a call that this process drives: it records how the call begins, halts and ends.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mayi_inbox::Error;
use serde_json::json;

use super::record::{Pause, Record, Stage, Task};
use super::watch::{self, Halt};
use super::{Tasks, run};
use crate::call::Call;
use crate::call::handler::Background;
use crate::context::lease::Lease;
use crate::context::persist;
use crate::wire::{Edit as _, Message};

pub(super) struct Runner {
    tasks: Arc<Tasks>,
    task: Task,
    /// Held while the task runs here. A task that only waits is any process's.
    lease: Option<Lease>,
    /// Where the call waits for a person, once its work is to be dropped.
    halt: Option<Halt>,
    /// Whether something here already takes the task on whenever its wait is over.
    is_tended: bool,
}

impl Runner {
    /// For a call that would return *pending*, if it can become a task.
    pub(super) fn adopting(tasks: Arc<Tasks>, call: &Call) -> Option<Self> {
        let halt = Halt::of(&call.state());
        let can_go_on = halt.is_some() || call.is_held();
        (can_go_on && call.may_become_task()).then(|| Self {
            tasks,
            task: Task::new(&call.host),
            lease: None,
            halt,
            is_tended: false,
        })
    }

    /// For a waiting task that this process has claimed.
    pub(super) fn resuming(tasks: Arc<Tasks>, task: Task, lease: Lease) -> Self {
        Self { tasks, task, lease: Some(lease), halt: None, is_tended: true }
    }

    async fn create(&mut self, call: &Call) -> Result<Record, Error> {
        let (stage, note) = match self.halt.take() {
            Some(halt) => (Stage::Waiting(pause(call, &halt).await?), halt.note),
            None => {
                let lease = self.lease.insert(self.task.take_lease().await?);
                (Stage::running(lease), watch::note(&call.state()))
            }
        };
        let record = Record::new(stage, note, call.host.context.clock.now());
        self.task.create(&record).await?;
        Ok(record)
    }

    async fn record_end(&self, call: &Call, response: Option<Message>) -> Result<(), Error> {
        let Some(lease) = &self.lease else { return Ok(()) };
        let context = &call.host.context;
        match (response, &self.halt) {
            (Some(response), _) => {
                if super::started_by(&response).is_some() {
                    context.nodes.keep_here(self.task.key()).await;
                }
                persist(context.settings.expire, || self.finish(call, &lease.name, &response)).await
            }
            (None, Some(halt)) => {
                persist(context.settings.expire, || self.rest(call, &lease.name, halt)).await
            }
            (None, None) => Ok(()),
        }
    }

    async fn finish(&self, call: &Call, lease: &str, response: &Message) -> Result<(), Error> {
        let changed = self.task.change(|record| match record.stage {
            _ if !record.runs_under(lease) => {}
            Stage::Running { is_cancelled: true, .. } if call.cancelled.is_cancelled() => {
                record.enter(Stage::Cancelled)
            }
            _ => record.finish(response),
        });
        changed.await.map(drop)
    }

    /// Leaves the task waiting in the store, for any process to go on with.
    async fn rest(&self, call: &Call, lease: &str, halt: &Halt) -> Result<(), Error> {
        let pause = pause(call, halt).await?;
        let changed = self.task.change(|record| match record.stage {
            _ if !record.runs_under(lease) => {}
            Stage::Running { is_cancelled: true, .. } => record.enter(Stage::Cancelled),
            _ => {
                record.stage = Stage::Waiting(pause.clone());
                record.note.clone_from(&halt.note);
                record.inputs = halt.request.iter().cloned().collect();
            }
        });
        if changed.await?.is_some_and(|[_, after]| matches!(after.stage, Stage::Cancelled | Stage::Failed(_)))
        {
            run::abandon(&self.task, &self.tasks, &pause).await;
        }
        Ok(())
    }
}

impl Background for Runner {
    fn begin<'a>(&'a mut self, call: &'a Call) -> BoxFuture<'a, Option<Message>> {
        Box::pin(async move {
            let created = self.create(call).await;
            let record = created
                .inspect_err(|error| tracing::warn!("could not make a task of a call: {error}"))
                .ok()?;
            let mut result = record.view(&self.task.id);
            result.set("resultType", json!("task"));
            Some(Message::result(&call.id, result))
        })
    }

    fn watch<'a>(&'a mut self, call: &'a Call) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if let Some(lease) = &self.lease {
                self.halt = Some(watch::until_halt(&self.task, call, &lease.name).await);
            }
        })
    }

    fn end<'a>(self: Box<Self>, call: &'a Call, response: Option<Message>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if let Err(error) = self.record_end(call, response).await {
                tracing::error!("could not record what became of a task: {error}");
            }
            if !self.is_tended {
                run::tend(self.task, self.tasks);
            }
        })
    }
}

async fn pause(call: &Call, halt: &Halt) -> Result<Pause, Error> {
    let request = call.request.edited(|params| {
        params.remove_meta(&["progressToken"]);
        params.remove("requestState");
        params.remove("inputResponses");
    });
    Ok(Pause {
        params: request.raw_body().into(),
        attempt: halt.attempt.clone(),
        expires: call.host.context.store.get(&halt.attempt.question).await?.expires_at,
        has_connection: call.has_connection,
    })
}
