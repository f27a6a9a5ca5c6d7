//! Delivery to one receiver: leases, attempts and the waits between them.

use std::hash::{BuildHasher as _, RandomState};
use std::sync::Arc;
use std::time::Duration;

use mayi_inbox::{Entry, Error, Lease, Turn};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::failure::{self, Failure};
use super::notice::Notice;
use super::{chat, formats};
use crate::config::{Format, Receiver};
use crate::context::Context;
use crate::context::health::Part;

/// The first wait after a failure, and the least for which any failure pauses the receiver.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3_600);
const LOOK_FOR_ENDINGS: Duration = Duration::from_secs(1);
/// How long after its question's expiry a notification is still tried.
const PATIENCE: Duration = Duration::from_secs(24 * 3_600);
/// What a lease has beyond the receiver's timeout: for the store, the link, and clocks that differ.
const LEASE_MARGIN: Duration = Duration::from_secs(10);

pub(super) struct Courier {
    pub(super) context: Arc<Context>,
    pub(super) name: String,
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
                // On SQLite nothing else tells that another process has settled a question whose message is out.
                Turn::Wait(wait) if matches!(receiver.format, Format::Chat(_)) => {
                    return Ok(Some(wait.min(LOOK_FOR_ENDINGS)));
                }
                Turn::Wait(wait) => return Ok(Some(wait)),
                _ => return Ok(None),
            }
        }
    }

    async fn deliver(&self, receiver: &Receiver, lease: &Lease) -> Result<(), Error> {
        let (store, name) = (&self.context.store, &self.name);
        let entry = store.get(&lease.question).await?;
        let id = &entry.id;
        if lease.sent.is_none() && is_moot(receiver, &entry) {
            return store.finish_notification(lease).await;
        }
        if self.context.clock.now().duration_since(entry.expires_at).is_ok_and(|since| since > PATIENCE) {
            tracing::error!("gave up telling `{name}` of question {id}, which expired over a day ago");
            return store.finish_notification(lease).await;
        }
        let link = self.context.link(&entry).await;
        let notice = Notice::new(&lease.id, &entry, link, lease.with_arguments && receiver.arguments);
        let attempted = match &receiver.format {
            Format::Chat(_) => chat::deliver(&self.context, (name, receiver), lease, &notice).await,
            _ => attempt(receiver, &notice).await,
        };
        match &attempted {
            Ok(()) => self.context.health.note_success(Part::Receiver, || name.clone()),
            Err(Failure::Gone(why) | Failure::Again { why, .. }) => {
                self.context.health.note_failure(Part::Receiver, name, why);
            }
        }
        match attempted {
            Ok(()) => {
                if lease.attempt > 1 {
                    tracing::info!("told `{name}` of question {id} at attempt {}", lease.attempt);
                }
                let may_change = entry.settlement.is_none() || entry.has_unused_yes();
                if matches!(receiver.format, Format::Chat(_)) && may_change {
                    return store.keep_notification(lease, &entry).await;
                }
            }
            Err(Failure::Gone(why)) => {
                tracing::error!("`{name}` is not told of question {id}: {why}; take it out of the config");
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
    let (remote, body) = formats::request(&receiver.format, receiver.remote.clone(), notice)?;
    let place = remote.label();
    let response = failure::send(remote, body, receiver.timeout).await?;
    if matches!(receiver.format, Format::Slack) {
        return failure::taken_by_slack(response, &place).await;
    }
    failure::successful(response, &place).map(drop)
}

/// Doubles with each failure, plus up to a quarter at random.
pub(super) fn back_off(failures: i64) -> Duration {
    let wait = (FIRST_WAIT * (1 << (failures - 1).clamp(0, 16))).min(LONGEST_WAIT);
    wait + wait * u32::from(RandomState::new().hash_one(failures) as u8) / 1_024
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
}
