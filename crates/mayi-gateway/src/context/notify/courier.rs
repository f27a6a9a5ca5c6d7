//! Delivery to one receiver: leases, attempts and the waits between them.

use std::hash::{BuildHasher as _, RandomState};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mayi_inbox::{Entry, Error, Lease, Turn};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Method, StatusCode};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::formats;
use super::notice::Notice;
use crate::config::{Format, Receiver};
use crate::context::Context;
use mayi_transport::outbound;

/// The first wait after a failure, and the least for which any failure pauses the receiver.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3_600);
/// How long after its question's expiry a notification is still tried.
const PATIENCE: Duration = Duration::from_secs(24 * 3_600);
/// What a lease has beyond the receiver's timeout: for the store, the link, and clocks that differ.
const LEASE_MARGIN: Duration = Duration::from_secs(10);

pub(super) struct Courier {
    pub(super) context: Arc<Context>,
    pub(super) name: String,
}

/// Why an attempt failed. No text here holds more of the URL than its host.
enum Failure {
    Again { why: String, asked_wait: Option<Duration> },
    Gone,
}

impl Courier {
    pub(super) async fn run(self, mut wake: watch::Receiver<()>, ending: CancellationToken) {
        let mut store_failures = 0;
        loop {
            wake.mark_unchanged();
            let is_last = ending.is_cancelled();
            let wait = match self.send_what_is_due().await {
                Ok(wait) => {
                    store_failures = 0;
                    wait
                }
                Err(error) => {
                    store_failures += 1;
                    if store_failures == 1 {
                        tracing::warn!("notifications for `{}` wait for the store: {error}", self.name);
                    }
                    Some(back_off(store_failures.min(5)))
                }
            };
            if is_last {
                return;
            }
            tokio::select! {
                () = ending.cancelled() => {}
                Ok(()) = wake.changed() => {}
                () = sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    /// Returns the time until more is due, if anything waits.
    async fn send_what_is_due(&self) -> Result<Option<Duration>, Error> {
        loop {
            let config = self.context.config.current();
            let Some(receiver) = config.notify.get(&self.name) else { return Ok(None) };
            match self.context.store.lease_notification(&self.name, receiver.timeout + LEASE_MARGIN).await? {
                Turn::Send(lease) => self.deliver(receiver, &lease).await?,
                Turn::Wait(wait) => return Ok(Some(wait)),
                _ => return Ok(None),
            }
        }
    }

    async fn deliver(&self, receiver: &Receiver, lease: &Lease) -> Result<(), Error> {
        let (store, name) = (&self.context.store, &self.name);
        let entry = store.get(&lease.question).await?;
        let id = &entry.id;
        if is_moot(receiver, &entry) {
            return store.finish_notification(lease).await;
        }
        if self.context.clock.now().duration_since(entry.expires_at).is_ok_and(|since| since > PATIENCE) {
            tracing::error!("gave up telling `{name}` of question {id}, which expired over a day ago");
            return store.finish_notification(lease).await;
        }
        let link = self.context.link(&entry).await;
        let notice = Notice::new(&lease.id, &entry, link, lease.with_arguments && receiver.arguments);
        match attempt(receiver, &notice).await {
            Ok(()) if lease.attempt == 1 => {}
            Ok(()) => tracing::info!("told `{name}` of question {id} at attempt {}", lease.attempt),
            Err(Failure::Gone) => {
                tracing::error!(
                    "`{name}` is not told of question {id}: it answered 410 Gone; take it out of the config"
                );
            }
            Err(Failure::Again { why, asked_wait }) => {
                let pause = asked_wait.unwrap_or_default().clamp(FIRST_WAIT, LONGEST_RETRY_AFTER);
                let wait = back_off(lease.attempt).max(pause);
                let stored = store.retry_notification(lease, wait, pause).await;
                tracing::warn!(
                    "could not tell `{name}` of question {id}: {why}; next try in {} s",
                    wait.as_secs()
                );
                return stored;
            }
        }
        store.finish_notification(lease).await
    }
}

/// A person has no use for a question that is over. A program gets it all the same, unless it ended in the delay.
fn is_moot(receiver: &Receiver, entry: &Entry) -> bool {
    entry.settlement.as_ref().is_some_and(|ended| {
        !matches!(receiver.format, Format::Webhook(_)) || ended.at < entry.asked_at + receiver.delay
    })
}

async fn attempt(receiver: &Receiver, notice: &Notice<'_>) -> Result<(), Failure> {
    let failed = |why| Failure::Again { why, asked_wait: None };
    let (remote, body) =
        formats::request(&receiver.format, receiver.remote.clone(), notice).map_err(failed)?;
    let place = remote.label();
    let request = outbound::request(Method::POST, remote).map_err(failed)?;
    let request = request.header(CONTENT_TYPE, "application/json").timeout(receiver.timeout).body(body);
    let response = request.send().await.map_err(|error| failed(outbound::lost(&place, error)))?;
    match response.status() {
        status if status.is_success() => Ok(()),
        StatusCode::GONE => Err(Failure::Gone),
        status => {
            let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
            let asked_wait = asked.and_then(|text| retry_after(text, SystemTime::now()));
            Err(Failure::Again { why: format!("{place} answered {status}"), asked_wait })
        }
    }
}

/// Doubles with each failure, plus up to a quarter at random.
fn back_off(failures: i64) -> Duration {
    let wait = (FIRST_WAIT * (1 << (failures - 1).clamp(0, 16))).min(LONGEST_WAIT);
    wait + wait * u32::from(RandomState::new().hash_one(failures) as u8) / 1_024
}

fn retry_after(text: &str, now: SystemTime) -> Option<Duration> {
    let date = || httpdate::parse_http_date(text).ok()?.duration_since(now).ok();
    text.parse().ok().map(Duration::from_secs).or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_a_bound() {
        for (failures, seconds) in [(1, 1), (2, 2), (5, 16), (10, 300), (i64::MAX, 300)] {
            let least = Duration::from_secs(seconds);
            assert!((least..=least * 5 / 4).contains(&back_off(failures)));
        }
    }

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let read = |text| retry_after(text, SystemTime::UNIX_EPOCH + Duration::from_secs(30));
        assert_eq!(read("7"), Some(Duration::from_secs(7)));
        assert_eq!(read("Thu, 01 Jan 1970 00:02:00 GMT"), Some(Duration::from_secs(90)));
        assert_eq!(["Thu, 01 Jan 1970 00:00:01 GMT", "-1", "soon"].map(read), [None; 3]);
    }
}
