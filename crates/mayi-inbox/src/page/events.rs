//! The event stream: the ids of the open questions, at once and after each change.

use std::time::{Duration, SystemTime};

use axum::response::sse::{Event, Sse};
use futures_util::{Stream, stream};

use crate::{Error, Store};

/// Repeating the list keeps the connection alive, and notices a sign-in that has ended.
const REPEAT: Duration = Duration::from_secs(20);

pub(super) async fn open(
    store: Store,
    until: SystemTime,
) -> Result<Sse<impl Stream<Item = Result<Event, axum::Error>>>, Error> {
    let watch = store.watch(None).await?;
    Ok(Sse::new(stream::unfold((store, watch, true), move |(store, mut watch, first)| async move {
        if !first {
            let _ = tokio::time::timeout(REPEAT, watch.changed()).await;
        }
        if SystemTime::now() >= until {
            return None;
        }
        // On a failure the stream ends: the tab shows that, and tries again.
        let ids: Vec<_> = store.open(usize::MAX).await.ok()?.into_iter().map(|entry| entry.id).collect();
        Some((Event::default().event("waiting").json_data(ids), (store, watch, false)))
    })))
}
