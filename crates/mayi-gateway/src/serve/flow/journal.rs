//! What a run has done so far, in the store, so that no round, replay or restart does it again.

use std::time::{Duration, SystemTime};

use mayi_core::random_id;
use mayi_inbox::{Item, Shelf};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::time::sleep;

use super::Flow;
use super::block::Block;
use crate::call::Call;
use crate::context::{Clock, Heartbeat};

const SHELF: &str = "flow";
/// A process renews its claim on a block this often. One that has not for a `LEASE` is taken to be dead.
const HEARTBEAT: Duration = Duration::from_secs(1);
const LEASE: Duration = Duration::from_secs(5);
/// How long after a question's end the identical call may still come for the outcome.
const GRACE: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Progress {
    /// Sets this run's questions apart from those of the identical call before it.
    run: String,
    flow: String,
    /// Each finished block's value, or null if it was skipped.
    finished: Map<String, Value>,
    /// The block whose effect is under way, and until when its process is known to live.
    running: Option<(String, SystemTime)>,
    /// The block that waits for a person, and when that is over.
    asking: Option<(String, SystemTime)>,
}

pub(super) struct Journal<'a> {
    shelf: Shelf<'a>,
    stored: Item,
    progress: Progress,
    lifetime: Duration,
    clock: Clock,
}

impl<'a> Journal<'a> {
    /// The journal of the run that `call` continues, or of a new one. It must be `call`'s turn.
    pub(super) async fn open(call: &'a Call, flow: &Flow) -> Result<Self, String> {
        let (context, key) = (&call.host.context, call.fingerprint().to_string());
        let shelf = context.store.shelf(SHELF);
        let lifetime =
            flow.blocks.iter().map(Block::timeout).fold(context.settings.expire, Duration::max) + GRACE;
        loop {
            let stored = match shelf.get(&key).await.map_err(failed)? {
                Some(stored) => Some(stored),
                None if call.brings_reply() => {
                    return Err("the run that this answer belongs to has ended".into());
                }
                None => shelf.insert(&key, &Progress::new(flow).text(), lifetime).await.map_err(failed)?,
            };
            let Some(stored) = stored else { continue };
            let progress: Progress = serde_json::from_str(&stored.value).map_err(failed)?;
            match progress.running.as_ref().map(|(_, until)| *until) {
                Some(until) if until > context.clock.now() => sleep(HEARTBEAT / 4).await,
                _ => return Ok(Self { shelf, stored, progress, lifetime, clock: context.clock }),
            }
        }
    }

    pub(super) fn run_id(&self) -> &str {
        &self.progress.run
    }

    /// Whether an earlier call began this run.
    pub(super) fn is_continued(&self) -> bool {
        !self.progress.finished.is_empty() || self.progress.asking.is_some()
    }

    /// Why the run cannot go on from here, if it cannot.
    pub(super) fn obstacle(&self, flow: &Flow) -> Option<String> {
        if let Some((block, _)) = &self.progress.running {
            return Some(format!(
                "the block `{block}` was cut off while it ran, so its outcome is unknown. It was not run again. \
                 Find out whether it took effect before you repeat this call"
            ));
        }
        (self.progress.flow != flow.digest.to_string())
            .then(|| "the flow was changed while this call waited".into())
    }

    pub(super) fn finished(&self, key: &str) -> Option<&Value> {
        self.progress.finished.get(key)
    }

    /// Notes a value that can be worked out again. It is stored with the next write.
    pub(super) fn note(&mut self, key: &str, value: Value) {
        self.progress.finished.insert(key.into(), value);
    }

    pub(super) async fn record(&mut self, key: &str, value: Value) -> Result<(), String> {
        self.note(key, value);
        (self.progress.running, self.progress.asking) = (None, None);
        self.write().await
    }

    /// Notes that a block asks. Returns `false` if its question ended long ago: what it shows is stale by now.
    pub(super) async fn ask(&mut self, block: &Block) -> Result<bool, String> {
        if let Some((_, over)) = self.progress.asking.as_ref().filter(|(id, _)| id == block.id()) {
            return Ok(*over > self.clock.now());
        }
        self.progress.asking = Some((block.id().into(), self.clock.now() + block.timeout() + GRACE));
        self.write().await.map(|()| true)
    }

    /// Runs an effect, which starts only once the store knows of it. It stays unknown until it is recorded.
    pub(super) async fn effect<T>(&mut self, id: &str, effect: impl Future<Output = T>) -> Result<T, String> {
        self.renew(id).await?;
        let done = tokio_util::sync::CancellationToken::new();
        let effect = async {
            let _done = done.drop_guard_ref();
            effect.await
        };
        let heartbeat = Heartbeat::new(HEARTBEAT, done.clone());
        let renewing = async {
            while heartbeat.beat().await {
                if let Err(why) = self.renew(id).await {
                    tracing::warn!("in the block `{id}` of a flow: {why}");
                }
            }
        };
        Ok(tokio::join!(effect, renewing).0)
    }

    async fn renew(&mut self, id: &str) -> Result<(), String> {
        self.progress.running = Some((id.into(), self.clock.now() + LEASE));
        self.write().await
    }

    /// Whether a block's effect has started and has no recorded outcome.
    pub(super) fn is_running(&self) -> bool {
        self.progress.running.is_some()
    }

    /// Ends the run, so that the identical call starts a new one. A run that another process took over stays.
    pub(super) async fn close(self) {
        if let Err(error) = self.shelf.swap(&self.stored, "", Duration::ZERO).await {
            tracing::warn!("could not close a flow's journal: {error}");
        }
    }

    async fn write(&mut self) -> Result<(), String> {
        let swapped =
            self.shelf.swap(&self.stored, &self.progress.text(), self.lifetime).await.map_err(failed)?;
        self.stored = swapped.ok_or("an identical call in another process has taken over this run")?;
        Ok(())
    }
}

impl Progress {
    fn new(flow: &Flow) -> Self {
        let (run, flow) = (random_id::<16>(), flow.digest.to_string());
        Self { run, flow, finished: Map::new(), running: None, asking: None }
    }

    fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

/// Ends the run that `call` waits in, if it is a flow's, so that the identical call starts a new one.
pub(crate) async fn discard(call: &Call) -> Result<(), mayi_inbox::Error> {
    let shelf = call.host.context.store.shelf(SHELF);
    let is_at_rest =
        |it: &Item| serde_json::from_str::<Progress>(&it.value).is_ok_and(|it| it.running.is_none());
    let stored = shelf.get(&call.fingerprint().to_string()).await?.filter(is_at_rest);
    // An identical call that is under way has taken the run over, and would use up a yes and then fail.
    match stored.filter(|_| !call.host.context.flow_turns.is_taken(&call.fingerprint())) {
        Some(stored) => shelf.swap(&stored, "", Duration::ZERO).await.map(drop),
        None => Ok(()),
    }
}

fn failed(error: impl std::fmt::Display) -> String {
    format!("its progress cannot be recorded ({error})")
}
