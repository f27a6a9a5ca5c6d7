//! Telling webhooks and chats of new questions, from the store's outbox, and hearing the chats' buttons.

mod chat;
mod courier;
mod failure;
mod formats;
mod notice;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::{Question, Stage};
use mayi_inbox::{NewQuestion, Recipient};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use self::chat::Pairing;
pub(crate) use self::chat::pair;
use self::courier::Courier;
use crate::config::Config;
use crate::context::Context;

/// How long an ending process goes on sending what is due.
const LAST_ROUND: Duration = Duration::from_secs(2);

/// Who is to be told of this question.
pub(crate) fn recipients(config: &Config, new: &NewQuestion, allows_phone: bool) -> Vec<Recipient> {
    // Nobody could follow a link to the first, and the person has just seen the second.
    if new.host_only || matches!(&new.question, Question::Link(link) if link.stage != Stage::Consent) {
        return Vec::new();
    }
    let wanting = config.notify.iter().filter(|(_, receiver)| receiver.wants(new));
    wanting
        .map(|(name, receiver)| {
            let mut recipient = Recipient::new(name);
            (recipient.delay, recipient.with_arguments) = (receiver.delay, receiver.arguments);
            recipient.may_decide = receiver.decide && allows_phone;
            recipient
        })
        .collect()
}

/// Sends in the background, until it is finished or dropped.
pub(crate) struct Notifier {
    ending: CancellationToken,
    task: AbortOnDropHandle<()>,
}

impl Notifier {
    pub(crate) fn start(context: Arc<Context>) -> Self {
        let ending = CancellationToken::new();
        let task = tokio::spawn(supervise(context, ending.clone()));
        Self { ending, task: AbortOnDropHandle::new(task) }
    }

    /// Sends what is due, if that is quick. The rest stays in the outbox.
    pub(crate) async fn finish(self) {
        self.ending.cancel();
        let _ = tokio::time::timeout(LAST_ROUND, self.task).await;
    }
}

/// Keeps one courier for each receiver, so that none waits for another.
async fn supervise(context: Arc<Context>, ending: CancellationToken) {
    let (mut live, wake) = (context.config.clone(), watch::Sender::new(()));
    let mut couriers = HashMap::new();
    loop {
        let config = live.current();
        couriers.retain(|name, _| config.notify.contains_key(name));
        for name in config.notify.keys() {
            couriers.entry(name.clone()).or_insert_with(|| {
                let courier = Courier { context: context.clone(), name: name.clone() };
                let listening = chat::listen(context.clone(), name.clone(), wake.clone(), ending.clone());
                let sending = courier.run(wake.subscribe(), ending.clone());
                AbortOnDropHandle::new(tokio::spawn(futures_util::future::join(sending, listening)))
            });
        }
        tokio::select! {
            () = ending.cancelled() => break,
            true = live.changed() => {}
            never = context.store.watch_outbox(|| wake.send_replace(())), if !couriers.is_empty() => match never {},
        }
    }
    for courier in couriers.into_values() {
        let _ = courier.await;
    }
}
