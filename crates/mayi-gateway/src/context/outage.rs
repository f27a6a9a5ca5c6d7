use std::time::Duration;

use mayi_inbox::Error;
use tokio::time::{Instant, sleep};

const PAUSE: Duration = Duration::from_millis(500);

/// Tries again while the store is away, for up to `patience`. It must do no harm to make `attempt` twice.
pub(crate) async fn persist<T, F>(patience: Duration, attempt: impl Fn() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(Error::Unavailable(_)) if started.elapsed() < patience => {}
            outcome => return outcome,
        }
        sleep(PAUSE).await;
    }
}
