//! The event streams. Both follow the oldest open questions; the page's tells only their ids and count.

use std::time::{Duration, SystemTime};

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use mayi_core::Digest;
use serde_json::json;
use tokio::time::Instant;

use super::viewer::Viewer;
use crate::Watch;
use crate::store::Pulse;

/// Repeating the list keeps the connection alive.
const REPEAT: Duration = Duration::from_secs(20);

/// How many open questions are followed. As they end, later ones take their places.
pub(super) const FOLLOWED: usize = 100;

pub(super) type Events = Vec<Result<Event, axum::Error>>;

/// The ids of the oldest open questions.
pub(super) fn followed(pulse: &Pulse) -> Vec<&String> {
    pulse.open.iter().take(FOLLOWED).map(|(_, id)| id).collect()
}

/// Changes whenever a view of this reader's may have.
pub(super) fn version(pulse: &Pulse) -> String {
    format!("{:.16}", Digest::of(&[&format!("{pulse:?}")]).to_string())
}

/// What a stream says before it lists the ids of the open questions.
pub(super) trait Narrator: Send + 'static {
    /// `None` if the store failed.
    fn tell(&mut self, viewer: &Viewer, pulse: &Pulse) -> impl Future<Output = Option<Events>> + Send;
}

/// Tells the page's script whose stream this is, and when to look again.
pub(super) struct ForTabs;

impl Narrator for ForTabs {
    async fn tell(&mut self, viewer: &Viewer, pulse: &Pulse) -> Option<Events> {
        let state = json!({"viewer": viewer.view().visitor.mark(), "count": pulse.open.len(), "version": version(pulse)});
        Some(vec![Event::default().event("state").json_data(state)])
    }
}

/// Speaks at once and after each change, until the sign-in ends.
pub(super) async fn follow(viewer: Viewer, narrator: impl Narrator) -> Response {
    let watch = match viewer.watch().await {
        Ok(watch) => watch,
        Err(error) => return viewer.fail()(error),
    };
    let follower = Follower { viewer, narrator, watch, told: Pulse::default(), repeat_at: Instant::now() };
    // On a failure the stream ends: the tab shows that, and tries again.
    let batches = stream::unfold(follower, async |mut it| Some((stream::iter(it.next().await?), it)));
    // Without this header nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(batches.flatten())).into_response()
}

struct Follower<N> {
    viewer: Viewer,
    narrator: N,
    watch: Watch,
    told: Pulse,
    repeat_at: Instant,
}

impl<N: Narrator> Follower<N> {
    async fn next(&mut self) -> Option<Events> {
        self.changed().await?;
        let mut events = self.narrator.tell(&self.viewer, &self.told).await?;
        events.push(Event::default().event("waiting").json_data(followed(&self.told)));
        Some(events)
    }

    /// Passes over changes to others' questions: even an empty event would tell of them.
    async fn changed(&mut self) -> Option<()> {
        loop {
            let left = || self.viewer.until.duration_since(SystemTime::now()).ok();
            let wait = left()?.min(self.repeat_at.saturating_duration_since(Instant::now()));
            let _ = tokio::time::timeout(wait, self.watch.changed()).await;
            left()?;
            let now = self.viewer.pulse().await.ok()?;
            // After the read, so that nothing asked since a revocation gets out.
            self.viewer.is_current().await.ok()?.then_some(())?;
            if now != self.told || self.repeat_at <= Instant::now() {
                (self.told, self.repeat_at) = (now, Instant::now() + REPEAT);
                return Some(());
            }
        }
    }
}
