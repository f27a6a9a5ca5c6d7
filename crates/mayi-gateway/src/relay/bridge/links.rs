//! A link's outside step: from a person's consent until the server has what it wanted.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt as _;
use mayi_core::json::Object;
use mayi_core::{Link, Outcome, Question, Stage};
use serde_json::json;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::question;
use crate::call::{Call, NotRun};
use crate::relay::Relay;
use crate::sync::lock;
use crate::wire::Message;

const COMPLETE: &str = "notifications/elicitation/complete";
/// A step that ends this soon needs no controls.
pub(super) const MOMENT: Duration = Duration::from_secs(1);

/// Waits for a legacy server's word that the step is complete.
pub(super) struct Completion {
    relay: Arc<Relay>,
    id: Option<String>,
    pub(super) done: CancellationToken,
}

impl Completion {
    /// For the link with these params. Without an elicitation id it never completes.
    pub(super) fn of(relay: &Arc<Relay>, params: &str) -> Self {
        let id: Option<String> = Object::parse(params).ok().and_then(|params| params.read("elicitationId"));
        let mut waiting = lock(&relay.bridge.completions);
        let done = id.clone().map(|id| waiting.entry(id).or_default().clone()).unwrap_or_default();
        Self { relay: relay.clone(), id, done }
    }
}

impl Drop for Completion {
    fn drop(&mut self) {
        self.id.as_ref().map(|id| lock(&self.relay.bridge.completions).remove(id));
    }
}

/// Returns the notification if the host can use it.
pub(super) fn on_complete(relay: &Relay, notice: Message) -> Option<Message> {
    let id: String = notice.body().read("elicitationId").unwrap_or_default();
    lock(&relay.bridge.completions).remove(&id).inspect(CancellationToken::cancel);
    relay.host.session().is_some_and(|host| host.shows_links()).then_some(notice)
}

/// A modern server never says this, and a legacy host may wait for it.
pub(crate) fn tell_complete(call: &Call, id: &str) {
    call.send(Message::notification(COMPLETE, json!({"elicitationId": id})));
}

/// While the call waits for the step, lets a person who consented in the inbox reopen the link or cancel.
pub(super) fn offer_controls(relay: &Arc<Relay>, call: &Arc<Call>, mut link: Link, completion: Completion) {
    link.stage = Stage::Waiting;
    let (relay, call, moved_on) = (relay.clone(), call.clone(), call.next_question());
    relay.host.tasks.clone().spawn(async move {
        let over = async {
            tokio::select! {
                biased;
                () = completion.done.cancelled() => {}
                () = moved_on.cancelled() => {}
                () = call.finished.cancelled() => {}
                () = relay.upstream.unwanted(&call) => {}
            }
        }
        .shared();
        while timeout(MOMENT, over.clone()).await.is_err() {
            let (asked, calls) = ((Question::Link(link.clone()), "{}"), std::slice::from_ref(&call));
            let Ok(answered) = question::ask(&relay, asked, None, calls, over.clone(), None).await else {
                return;
            };
            match answered.outcome {
                Outcome::Accepted(_) => {}
                Outcome::Unanswered(_) => return,
                _ => return call.end_with(NotRun::stopped(answered.id, &answered.outcome).respond(&call)),
            }
        }
    });
}
