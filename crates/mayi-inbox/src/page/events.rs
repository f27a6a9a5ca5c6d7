//! The event streams. Both follow the oldest open questions; the page's tells only their ids and count.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep_until, timeout};

use super::api::Announcement;
use super::viewer::Viewer;
use crate::Watch;
use crate::store::{Brief, Pulse};

/// Repeating the list keeps the connection alive.
const REPEAT: Duration = Duration::from_secs(20);
/// In a burst of changes, a stream looks no more often than this.
const CALM: Duration = Duration::from_millis(25);

/// How many open questions are followed. As they end, later ones take their places.
pub(super) const FOLLOWED: usize = 100;

pub(super) enum Event {
    Ready(Bytes),
    /// It holds a whole question, so it is read only when its turn to be sent has come.
    Later(Arc<Announcement>),
}

/// An event as it is sent. JSON from serde has no line break.
pub(super) fn text(name: &str, data: &impl Serialize) -> Bytes {
    let mut text = format!("event: {name}\ndata: ").into_bytes();
    let _ = serde_json::to_writer(&mut text, data);
    text.extend(b"\n\n");
    text.into()
}

/// The oldest open questions.
pub(super) fn followed(pulse: &Pulse) -> &[Arc<Brief>] {
    &pulse.open[..pulse.open.len().min(FOLLOWED)]
}

/// What a stream says before it lists the ids of the open questions.
pub(super) trait Narrator: Send + 'static {
    fn tell(&mut self, viewer: &Viewer, pulse: &Pulse) -> Vec<Event>;
}

/// Tells the page's script whose stream this is, and when to look again.
pub(super) struct ForTabs;

impl Narrator for ForTabs {
    fn tell(&mut self, viewer: &Viewer, pulse: &Pulse) -> Vec<Event> {
        let (viewer, version) = (viewer.view().visitor.mark(), format!("{:016x}", pulse.version));
        vec![Event::Ready(text(
            "state",
            &json!({"viewer": viewer, "count": pulse.open.len(), "version": version}),
        ))]
    }
}

/// Speaks at once and after each change, until the sign-in ends.
pub(super) async fn follow(viewer: Viewer, narrator: impl Narrator) -> Response {
    let watch = match viewer.watch().await {
        Ok(watch) => watch,
        Err(error) => return viewer.fail()(error),
    };
    let now = Instant::now();
    let follower = Follower {
        viewer,
        narrator,
        watch,
        seen: Arc::default(),
        unsent: VecDeque::new(),
        look_at: now,
        repeat_at: now,
    };
    // On a failure the stream ends: the tab shows that, and tries again.
    let events = stream::unfold(follower, async |mut it| Some((Ok::<_, Infallible>(it.next().await?), it)));
    // Without the last, nginx holds events back until its buffer is full.
    let headers =
        [("content-type", "text/event-stream"), ("cache-control", "no-cache"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(events)).into_response()
}

struct Follower<N> {
    viewer: Viewer,
    narrator: N,
    watch: Watch,
    seen: Arc<Pulse>,
    unsent: VecDeque<Event>,
    look_at: Instant,
    repeat_at: Instant,
}

impl<N: Narrator> Follower<N> {
    async fn next(&mut self) -> Option<Bytes> {
        if self.unsent.is_empty() {
            self.changed().await?;
            self.unsent.extend(self.narrator.tell(&self.viewer, &self.seen));
            let ids: Vec<_> = followed(&self.seen).iter().map(|brief| &brief.id).collect();
            self.unsent.push_back(Event::Ready(text("waiting", &ids)));
        }
        match self.unsent.pop_front()? {
            Event::Ready(text) => Some(text),
            Event::Later(announcement) => announcement.text().await.ok(),
        }
    }

    /// Passes over changes to others' questions: even an empty event would tell of them.
    async fn changed(&mut self) -> Option<()> {
        loop {
            let left = || self.viewer.until.duration_since(SystemTime::now()).ok();
            if self.look_at > Instant::now() {
                sleep_until(self.look_at).await;
            }
            let wait = left()?.min(self.repeat_at.saturating_duration_since(Instant::now()));
            let _ = timeout(wait, self.watch.changed()).await;
            left()?;
            let now = self.viewer.pulse().await.ok()?;
            self.look_at = Instant::now() + CALM;
            let is_due = self.repeat_at <= Instant::now();
            // After the read, so that nothing asked since a revocation gets out.
            if is_due || now.access != self.seen.access {
                self.viewer.is_current().await.ok()?.then_some(())?;
            }
            let is_news = now.version != self.seen.version;
            self.seen = now;
            if is_news || is_due {
                self.repeat_at = Instant::now() + REPEAT;
                return Some(());
            }
        }
    }
}
