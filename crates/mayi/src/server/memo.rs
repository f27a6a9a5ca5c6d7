//! Values that are computed once for a whole call.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::{Ask, Error};
use crate::lock;

tokio::task_local! {
    /// The memos that are being computed, outermost first.
    static WITHIN: Vec<String>;
}

/// The memo that the current code computes. Empty outside any.
pub(super) fn innermost() -> String {
    WITHIN.try_with(|memos| memos.last().cloned()).ok().flatten().unwrap_or_default()
}

/// Lets one of several concurrent callers compute a memo.
#[derive(Default)]
pub(super) struct Turn {
    taken: tokio::sync::Mutex<()>,
    /// Fires when the value cannot come in this round.
    stalled: CancellationToken,
}

impl Ask {
    /// Computes a value once for the whole call, however often the handler runs. The same key gives the same value.
    ///
    /// The value travels in the call's encrypted state as JSON, so keep it small. `compute` may ask, though not
    /// from a task that it spawns; it then runs again from its top like a handler.
    pub async fn remember<T, F>(&self, key: &str, compute: impl FnOnce() -> F) -> Result<T, Error>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = T>,
    {
        self.try_remember(key, || async { Ok(compute().await) }).await
    }

    /// Like [`Ask::remember`], for work that can fail. A failure is not remembered.
    pub async fn try_remember<T, F>(&self, key: &str, compute: impl FnOnce() -> F) -> Result<T, Error>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Error>>,
    {
        self.keep(format!("memo {key}"), compute).await
    }

    pub(super) async fn keep<T, F>(&self, key: String, compute: impl FnOnce() -> F) -> Result<T, Error>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Error>>,
    {
        let (session, name) = (&self.session, format!("{}/{key}", self.scope));
        let mut within = WITHIN.try_with(Vec::clone).unwrap_or_default();
        if within.contains(&name) {
            return Err(Error::new(format!("The {key} needs itself: give the inner `remember` another key")));
        }
        let turn = lock(&session.turns).entry(name.clone()).or_default().clone();
        let _mine = tokio::select! {
            biased;
            mine = turn.taken.lock() => mine,
            () = turn.stalled.cancelled() => return Err(session.park().await),
        };
        if let Some(value) = self.recall(&key)? {
            return Ok(value);
        }
        if session.ended.is_cancelled() {
            return Err(Error::ended());
        }
        within.push(name);
        let value = session.shield(WITHIN.scope(within, compute()), &turn.stalled).await?;
        self.note(&key, &value)?;
        // Read back at once, so that what does not survive JSON shows on a legacy request too.
        Ok(self.recall(&key)?.unwrap_or(value))
    }

    pub(super) fn recall<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let value = lock(&self.session.journal).memo(&format!("{}/{key}", self.scope)).cloned();
        let value = value.map(serde_json::from_value).transpose();
        value.map_err(|error| Error::new(format!("The {key} cannot be read back: {error}")))
    }

    pub(super) fn note(&self, key: &str, value: &impl Serialize) -> Result<(), Error> {
        let value = serde_json::to_value(value)
            .map_err(|error| Error::new(format!("The {key} cannot be kept: {error}")))?;
        lock(&self.session.journal).note(&format!("{}/{key}", self.scope), value);
        Ok(())
    }
}
