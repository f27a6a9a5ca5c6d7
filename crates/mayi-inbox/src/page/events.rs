//! The event streams. Both follow the open questions; the page's tells only their ids.

use std::time::{Duration, SystemTime};

use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};

use super::viewer::Viewer;
use crate::Entry;

/// Repeating the list keeps the connection alive.
const REPEAT: Duration = Duration::from_secs(20);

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
    let start = (viewer, narrator, watch, true);
    let batches = stream::unfold(start, |(viewer, mut narrator, mut watch, first)| async move {
        let left = || viewer.until.duration_since(SystemTime::now()).ok();
        if !first {
            let _ = tokio::time::timeout(left()?.min(REPEAT), watch.changed()).await;
        }
        left()?;
        // On a failure the stream ends: the tab shows that, and tries again.
        let open = viewer.open().await.ok()?;
        let mut events = narrator.tell(&viewer, &open).await?;
        let ids: Vec<_> = open.iter().map(|entry| &entry.id).collect();
        events.push(Event::default().event("waiting").json_data(ids));
        Some((stream::iter(events), (viewer, narrator, watch, false)))
    });
    // Without this header nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(batches.flatten())).into_response()
}
