//! Hearing a receiver's buttons. Of all the processes on a store, the one that holds its lease listens.

use std::sync::Arc;
use std::time::Duration;

use mayi_inbox::{Channel, Error, Item, Store};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::super::courier::back_off;
use super::super::failure::Failure;
use super::{offer, service};
use crate::config::{Config, Format};
use crate::context::{Context, Heartbeat};

const SHELF: &str = "listener";
const LEASE: Duration = Duration::from_secs(10);
const RENEW_EVERY: Duration = Duration::from_secs(3);
const TRY_EVERY: Duration = Duration::from_secs(1);
/// A connection that has lasted this long has worked.
const STEADY: Duration = Duration::from_secs(30);

/// Where a service hands in what it hears.
pub(super) struct Ear {
    pub(super) store: Store,
    pub(super) receiver: String,
}

impl Ear {
    pub(super) fn new(context: &Context, receiver: &str) -> Self {
        Self { store: context.store.clone(), receiver: receiver.into() }
    }

    /// Takes a press, and returns what to tell whoever pressed. On an error it must be handed in again.
    pub(super) async fn press(
        &self,
        secret: &str,
        person: Option<&str>,
        channel: Channel,
    ) -> Result<String, Error> {
        match self.store.press_button((&self.receiver, secret), person, channel).await {
            Ok(entry) if entry.settlement.is_none() => {
                Ok("Your approval is counted. The call waits for more.".into())
            }
            Ok(entry) => Ok(offer::ending(&entry)),
            Err(Error::Settled(_)) => Ok("Not recorded: this question is no longer open.".into()),
            Err(Error::Unknown(_)) => Ok(NOT_YOURS.into()),
            Err(refusal @ (Error::Forbidden(_) | Error::Invalid(_))) => {
                Ok(format!("Not recorded: {refusal}."))
            }
            Err(error) => Err(error),
        }
    }
}

pub(super) const NOT_YOURS: &str = "Not recorded: you may not decide this question.";

/// Listens whenever the receiver is a chat and no other process does. `wake` stirs this process's couriers.
pub(in crate::context::notify) async fn listen(
    context: Arc<Context>,
    name: String,
    wake: watch::Sender<()>,
    ending: CancellationToken,
) {
    let (mut live, shelf) = (context.config.clone(), context.store.shelf(SHELF));
    while !ending.is_cancelled() {
        let config = live.current();
        if !config.notify.get(&name).is_some_and(|receiver| matches!(receiver.format, Format::Chat(_))) {
            match ending.run_until_cancelled(live.changed()).await {
                Some(true) => continue,
                _ => return,
            }
        }
        // Looking needs no write lock.
        let taken = match shelf.get(&name).await {
            Ok(None) => shelf.insert(&name, "", LEASE).await.ok().flatten(),
            _ => None,
        };
        let Some(lease) = taken else {
            ending.run_until_cancelled(sleep(TRY_EVERY)).await;
            continue;
        };
        let done = ending.child_token();
        let hearing = async {
            tokio::select! {
                () = done.cancelled() => {}
                true = live.changed() => {}
                () = hear(&context, &config, &name) => {}
            }
            done.cancel();
        };
        tokio::join!(hearing, hold(&context.store, lease, &wake, &done));
    }
}

/// Renews the lease until it is `done` with, and then gives it up. If it is lost, that ends `done`.
async fn hold(store: &Store, mut lease: Item, wake: &watch::Sender<()>, done: &CancellationToken) {
    let (shelf, heartbeat) = (store.shelf(SHELF), Heartbeat::new(RENEW_EVERY, done.clone()));
    while heartbeat.beat().await {
        match timeout(LEASE - RENEW_EVERY, shelf.swap(&lease, "", LEASE)).await {
            Ok(Ok(Some(renewed))) => lease = renewed,
            _ => return done.cancel(),
        }
        // The process that sent a message may be gone, and this one must then update it.
        wake.send_replace(());
    }
    let _ = shelf.swap(&lease, "", Duration::ZERO).await;
}

async fn hear(context: &Context, config: &Config, name: &str) {
    let Some(service) = config.notify.get(name).and_then(service) else { return };
    let (ear, mut failures) = (Ear::new(context, name), 0);
    loop {
        let started = Instant::now();
        let ended = service.listen(&ear).await;
        failures = if started.elapsed() >= STEADY { 0 } else { failures + 1 };
        let (why, asked_wait) = match ended {
            // A service may ask for a new connection, and a press in between would be lost.
            Ok(()) if failures <= 2 => continue,
            Ok(()) => ("it keeps closing the connection".into(), None),
            Err(Failure::Again { why, asked_wait }) => (why, asked_wait),
            Err(Failure::Gone(why)) => (why, None),
        };
        let wait = back_off(failures.min(6)).max(asked_wait.unwrap_or_default());
        tracing::warn!("cannot hear the buttons of `{name}`: {why}; next try in {} s", wait.as_secs());
        sleep(wait).await;
    }
}
