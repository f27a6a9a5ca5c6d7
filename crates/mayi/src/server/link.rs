use std::time::{Duration, SystemTime};

use tokio::time::{Instant, sleep};

use super::question::deadline;
use super::{Ask, Error, ErrorKind};

const CHECK_EVERY: Duration = Duration::from_millis(250);

/// A person's consent to open a link. It does not say that they did what the page asks.
///
/// ```
/// # async fn has_token() -> bool { true }
/// # async fn example(ask: mayi::Ask) -> Result<String, mayi::Error> {
/// let Some(visit) = ask.url("Sign in to your calendar", "https://example.com/connect").await?.accepted() else {
///     return Ok("Not signed in.".into());
/// };
/// visit.until(|| has_token()).await?;
/// # Ok("Signed in.".into()) }
/// ```
#[derive(Debug)]
#[must_use = "consent is not completion: wait with `until`, or call `complete`"]
pub struct Visit {
    pub(super) ask: Ask,
    pub(super) elicitation_id: String,
    /// The same on each run of the handler.
    pub(super) name: String,
}

impl Visit {
    /// Calls `is_done` a few times a second until it says so, and then tells the client.
    ///
    /// Fails with [`ErrorKind::Unanswered`] after [`Settings::timeout`](super::Settings::timeout). Once it has
    /// succeeded, later rounds of the call do not check again.
    pub async fn until<F: Future<Output = bool>>(self, mut is_done: impl FnMut() -> F) -> Result<(), Error> {
        let session = &self.ask.session;
        let began =
            self.ask.keep(format!("visit began {}", self.name), || async { Ok(SystemTime::now()) }).await?;
        let left = session.settings.timeout.saturating_sub(began.elapsed().unwrap_or_default());
        let is_last = !session.is_modern || left <= session.settings.hold;
        let end = deadline(if is_last { left } else { session.settings.hold });
        let done = format!("visit done {}", self.name);
        let check = async {
            while !is_done().await {
                if Instant::now() >= end {
                    return false;
                }
                sleep(CHECK_EVERY).await;
            }
            true
        };
        if self.ask.recall::<()>(&done)?.is_none() && !session.wait(check).await? {
            return Err(if is_last {
                Error::of(ErrorKind::Unanswered, "The step behind the link was not finished in time")
            } else {
                session.park().await
            });
        }
        self.ask.note(&done, &())?;
        self.complete().await;
        Ok(())
    }

    /// Tells the client that the step is complete, for a handler that has waited in its own way.
    pub async fn complete(self) {
        self.ask.session.tell_complete(&self.elicitation_id).await;
    }
}
