//! Whether a tab is watching or about to, in a form that every process can read.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use super::page_lock::Slot;
use crate::{Error, Home};

/// Each open event stream holds a shared lock on it.
const WATCHED: &str = "page.watched";
/// Not empty from when a browser is started until a tab connects.
const SUMMONED: &str = "page.summoned";
const BROWSER_START: Duration = Duration::from_secs(15);

/// The sole right to start a browser, so that a burst of questions opens one tab.
pub(super) struct Summons(File);

impl Summons {
    pub(super) async fn lock(home: &Home) -> Result<Self, Error> {
        home.locked(SUMMONED).await.map(Self)
    }

    pub(super) fn is_recent(&self) -> bool {
        let Ok(file) = self.0.metadata() else { return false };
        let age = file.modified().ok().and_then(|at| at.elapsed().ok());
        file.len() > 0 && age.is_some_and(|age| age < BROWSER_START)
    }

    pub(super) fn record(mut self) {
        // At worst a failure opens one tab too many.
        let _ = self.0.write_all(b"\n");
    }
}

/// Ask only while holding the [`Summons`]: two who probe at once would take each other for tabs.
pub(super) fn is_watched(home: &Home, slot: Slot) -> Result<bool, Error> {
    Ok(matches!(home.file(&slot.file(WATCHED))?.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Counts each event stream as a watching tab, for as long as its body lives.
pub(super) async fn track(
    State((home, slot)): State<(Home, Slot)>,
    request: Request,
    next: Next,
) -> Response {
    let response = next.run(request).await;
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
        return response;
    }
    let watching = arrive(&home, slot).await;
    response.map(|body| {
        Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _held = &watching;
        }))
    })
}

async fn arrive(home: &Home, slot: Slot) -> Option<File> {
    let summons = Summons::lock(home).await.ok()?;
    let watching = home.file(&slot.file(WATCHED)).ok()?;
    watching.try_lock_shared().ok()?;
    let _ = summons.0.set_len(0);
    Some(watching)
}
