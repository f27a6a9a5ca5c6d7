//! A task in the store, and as its host sees it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mayi_core::json::Object;
use mayi_core::{Digest, random_id};
use mayi_inbox::{Error, Item, Shelf};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::call::{Attempt, Host};
use crate::context::lease::Lease;
use crate::wire::Message;

/// Saves a look into the store for the id of a server's own task.
const PREFIX: &str = "mayi-";
/// How long a task outlasts its last change, or the question that it waits for.
const KEPT: Duration = Duration::from_secs(24 * 3_600);
const POLL_MS: u64 = 1_000;

/// The name of a task. It finds nothing for another caller or another server.
#[derive(Clone)]
pub(super) struct Task {
    pub(super) host: Arc<Host>,
    pub(super) id: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    created: SystemTime,
    updated: SystemTime,
    pub(super) stage: Stage,
    /// What the task waits for, in words for the model.
    pub(super) note: Option<String>,
    pub(super) inputs: Vec<InputRequest>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    /// No process has it, and any may go on from here.
    Waiting(Pause),
    Running {
        lease: String,
        is_cancelled: bool,
    },
    /// The server answered with a task of its own, which has this id.
    HandedOn(String),
    Completed(String),
    Failed(String),
    Cancelled,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Pause {
    /// Those of the `tools/call`.
    pub(super) params: String,
    #[serde(flatten)]
    pub(super) attempt: Attempt,
    pub(super) expires: SystemTime,
    pub(super) has_connection: bool,
}

/// One of a task's `inputRequests`.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct InputRequest {
    pub(super) key: String,
    pub(super) request: String,
    /// When the host first got it.
    pub(super) shown: Option<SystemTime>,
    /// The host's response, and how long it took.
    pub(super) reply: Option<(String, Duration)>,
}

impl Stage {
    pub(super) fn running(lease: &Lease) -> Self {
        Self::Running { lease: lease.name.clone(), is_cancelled: false }
    }
}

impl InputRequest {
    /// Under a key that the task has never used.
    pub(super) fn new(key: &str, request: &str) -> Self {
        Self { key: format!("{key}-{}", random_id::<6>()), request: request.into(), shown: None, reply: None }
    }
}

impl Task {
    pub(super) fn new(host: &Arc<Host>) -> Self {
        Self { host: host.clone(), id: format!("{PREFIX}{}", random_id::<16>()) }
    }

    /// `None` if mayi makes no such id.
    pub(super) fn named(host: &Arc<Host>, id: String) -> Option<Self> {
        id.starts_with(PREFIX).then(|| Self { host: host.clone(), id })
    }

    pub(super) fn key(&self) -> Digest {
        self.host.task_key(&self.id)
    }

    pub(super) async fn take_lease(&self) -> Result<Lease, Error> {
        self.host.context.leases.take(&self.host.context.store).await
    }

    fn shelf(&self) -> Shelf<'_> {
        self.host.context.store.shelf("task")
    }

    pub(super) async fn create(&self, record: &Record) -> Result<(), Error> {
        self.shelf().put(&self.key().to_string(), &serde_json::to_string(record)?, record.lifetime()).await
    }

    async fn item(&self) -> Result<Option<(Record, Item)>, Error> {
        let Some(item) = self.shelf().get(&self.key().to_string()).await? else { return Ok(None) };
        Ok(Some((serde_json::from_str(&item.value)?, item)))
    }

    pub(super) async fn read(&self) -> Result<Option<Record>, Error> {
        Ok(self.item().await?.map(|(record, _)| record))
    }

    /// Applies `change` to the record as it is at the moment of the write. Returns it before and after.
    pub(super) async fn change(&self, change: impl Fn(&mut Record)) -> Result<Option<[Record; 2]>, Error> {
        loop {
            let Some((before, item)) = self.item().await? else { return Ok(None) };
            let mut after = before.clone();
            change(&mut after);
            if after == before {
                return Ok(Some([before, after]));
            }
            after.updated = self.host.context.clock.now();
            if self.shelf().swap(&item, &serde_json::to_string(&after)?, after.lifetime()).await?.is_some() {
                return Ok(Some([before, after]));
            }
        }
    }

    /// Like [`Task::change`], and tells whichever process runs the task.
    pub(super) async fn change_for_host(
        &self,
        change: impl Fn(&mut Record),
    ) -> Result<Option<[Record; 2]>, Error> {
        let changed = self.change(change).await?;
        if let Some([before, after]) = &changed
            && before != after
            && matches!(before.stage, Stage::Running { .. })
            && let Err(error) = self.host.context.mail.send(&self.key().to_string()).await
        {
            tracing::debug!("a task learns of its change only at its next look: {error}");
        }
        Ok(changed)
    }
}

impl Record {
    pub(super) fn new(stage: Stage, note: Option<String>, now: SystemTime) -> Self {
        Self { created: now, updated: now, stage, note, inputs: Vec::new() }
    }

    pub(super) fn enter(&mut self, stage: Stage) {
        self.stage = stage;
        self.note = None;
        self.inputs.clear();
    }

    pub(super) fn runs_under(&self, own: &str) -> bool {
        matches!(&self.stage, Stage::Running { lease, .. } if lease == own)
    }

    fn lifetime(&self) -> Duration {
        let Stage::Waiting(pause) = &self.stage else { return KEPT };
        KEPT + pause.expires.duration_since(self.updated).unwrap_or_default()
    }

    /// The result of `tasks/get`.
    pub(super) fn view(&self, id: &str) -> Object<'static> {
        let mut open = Object::default();
        for input in self.inputs.iter().filter(|input| input.reply.is_none()) {
            open.set(&input.key, &input.request);
        }
        let (status, detail) = match &self.stage {
            Stage::Completed(result) => ("completed", Some(("result", result.clone()))),
            Stage::Failed(error) => ("failed", Some(("error", error.clone()))),
            Stage::Cancelled => ("cancelled", None),
            _ if open.members().next().is_none() => ("working", None),
            _ => ("input_required", Some(("inputRequests", open.to_string()))),
        };
        let time =
            |time: SystemTime| json!(jiff::Timestamp::try_from(time).map(|it| format!("{it:.3}")).ok());
        let ttl = self.updated.duration_since(self.created).unwrap_or_default() + self.lifetime();
        let mut view = Object::default();
        view.set("resultType", json!("complete"));
        view.set("taskId", json!(id));
        view.set("status", json!(status));
        if let Some(note) = &self.note {
            view.set("statusMessage", json!(note));
        }
        view.set("createdAt", time(self.created));
        view.set("lastUpdatedAt", time(self.updated));
        view.set("ttlMs", ttl.as_millis());
        view.set("pollIntervalMs", POLL_MS);
        if let Some((key, json)) = detail {
            view.set(key, json);
        }
        view
    }

    /// Ends the task with its call's response.
    pub(super) fn finish(&mut self, response: &Message) {
        let body = response.raw_body().into();
        if response.is_error() {
            self.enter(Stage::Failed(body));
            self.note = response.body().read("message");
        } else {
            self.enter(super::started_by(response).map_or(Stage::Completed(body), Stage::HandedOn));
        }
    }
}
