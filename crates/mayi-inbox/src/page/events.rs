//! The event streams. Both follow the oldest open questions; the page's tells only their ids.

use std::time::{Duration, SystemTime};

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use tokio::time::Instant;

use super::viewer::Viewer;
use crate::{Entry, Vote, Watch};

/// Repeating the list keeps the connection alive.
const REPEAT: Duration = Duration::from_secs(20);

/// How many open questions are followed. As they end, later ones take their places.
pub(super) const FOLLOWED: usize = 100;

pub(super) type Events = Vec<Result<Event, axum::Error>>;

/// What a stream says of the open questions before it lists their ids.
pub(super) trait Narrator: Send + 'static {
    /// `None` if the store failed.
    fn tell(&mut self, viewer: &Viewer, open: &[Entry]) -> impl Future<Output = Option<Events>> + Send;
}

/// Says nothing more.
impl Narrator for () {
    async fn tell(&mut self, _: &Viewer, _: &[Entry]) -> Option<Events> {
        Some(Events::new())
    }
}

/// Speaks at once and after each change, until the sign-in ends.
pub(super) async fn follow(viewer: Viewer, narrator: impl Narrator) -> Response {
    let watch = match viewer.watch().await {
        Ok(watch) => watch,
        Err(error) => return viewer.fail()(error),
    };
    let follower = Follower { viewer, narrator, watch, told: Vec::new(), repeat_at: Instant::now() };
    // On a failure the stream ends: the tab shows that, and tries again.
    let batches = stream::unfold(follower, async |mut it| Some((stream::iter(it.next().await?), it)));
    // Without this header nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(batches.flatten())).into_response()
}

struct Follower<N> {
    viewer: Viewer,
    narrator: N,
    watch: Watch,
    /// Each question's id, whether it was open, and its votes.
    told: Vec<(String, bool, Vec<Vote>)>,
    repeat_at: Instant,
}

impl<N: Narrator> Follower<N> {
    async fn next(&mut self) -> Option<Events> {
        let mut open = self.changed().await?;
        open.retain(|entry| entry.settlement.is_none());
        let mut events = self.narrator.tell(&self.viewer, &open).await?;
        let ids: Vec<_> = open.iter().map(|entry| &entry.id).collect();
        events.push(Event::default().event("waiting").json_data(ids));
        Some(events)
    }

    /// Passes over changes to others' questions: even an empty event would tell of them.
    async fn changed(&mut self) -> Option<Vec<Entry>> {
        loop {
            let left = || self.viewer.until.duration_since(SystemTime::now()).ok();
            let wait = left()?.min(self.repeat_at.saturating_duration_since(Instant::now()));
            let _ = tokio::time::timeout(wait, self.watch.changed()).await;
            left()?;
            let mut entries = self.viewer.open(0, FOLLOWED).await.ok()?.entries;
            entries.extend(self.viewer.uncollected(FOLLOWED).await.ok()?);
            // After the read, so that nothing asked since a revocation gets out.
            self.viewer.is_current().await.ok()?.then_some(())?;
            let state = |it: &Entry| (it.id.clone(), it.settlement.is_none(), it.votes.clone());
            let now: Vec<_> = entries.iter().map(state).collect();
            if now != self.told || self.repeat_at <= Instant::now() {
                (self.told, self.repeat_at) = (now, Instant::now() + REPEAT);
                return Some(entries);
            }
        }
    }
}
