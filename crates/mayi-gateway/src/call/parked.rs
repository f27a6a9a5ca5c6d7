//! Calls that stay in memory between two requests of the host's.

use std::collections::{HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use mayi_core::Digest;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::deadline::sleep_until_if_any;
use super::request::Departure;
use super::work::Work;
use super::{Call, HostRequest};
use crate::sync::lock;

/// A host may close a request's stream just before it says that it cancels.
const CANCELLATION_MAY_FOLLOW: Duration = Duration::from_secs(2);

/// One connection's parked calls, by the key under which the next request of each will come.
#[derive(Default)]
pub(super) struct ParkedCalls(Mutex<HashMap<Digest, VecDeque<oneshot::Sender<HostRequest>>>>);

impl ParkedCalls {
    pub(super) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    #[cfg(feature = "simulation")]
    pub(super) fn len(&self) -> usize {
        lock(&self.0).len()
    }

    pub(super) fn has(&self, key: &Digest) -> bool {
        lock(&self.0).contains_key(key)
    }

    /// Hands the request to the call that has waited longest under `key`. Gives it back if there is none.
    pub(super) fn resume(&self, key: &Digest, mut request: HostRequest) -> Option<HostRequest> {
        let mut parked = lock(&self.0);
        let mut calls = parked.remove(key).unwrap_or_default();
        while let Some(call) = calls.pop_front() {
            match call.send(request) {
                Err(refused) => request = refused,
                Ok(()) => {
                    if !calls.is_empty() {
                        parked.insert(*key, calls);
                    }
                    return None;
                }
            }
        }
        Some(request)
    }

    fn forget_ended(&self, key: &Digest) {
        let mut parked = lock(&self.0);
        let Some(calls) = parked.get_mut(key) else { return };
        calls.retain(|call| !call.is_closed());
        if calls.is_empty() {
            parked.remove(key);
        }
    }
}

/// One call's wait for its next request.
pub(super) struct Parked {
    key: Digest,
    next_request: oneshot::Receiver<HostRequest>,
    deadline: Instant,
    /// A request whose stream broke, and which the host may yet cancel.
    lost_request: Option<HostRequest>,
}

/// Why a call is no longer parked.
pub(super) enum Wake {
    Request(Box<HostRequest>),
    /// The store has all of it, so nothing need stay in memory.
    NotNeeded,
    GivenUp,
}

impl Parked {
    /// Makes `call` reachable by a request that comes under `key` within `patience`.
    pub(super) fn new(call: &Call, key: Digest, patience: Duration) -> Self {
        call.leave_unattended();
        let (sender, next_request) = oneshot::channel();
        lock(&call.host.parked.0).entry(key).or_default().push_back(sender);
        Self { key, next_request, deadline: Instant::now() + patience, lost_request: None }
    }

    pub(super) fn listen_to(&mut self, lost_request: HostRequest) {
        self.lost_request = Some(lost_request);
    }

    /// Keeps the work going meanwhile. A finished result waits for as long as a question would.
    pub(super) async fn wait(mut self, call: &Call, work: &mut Work<'_>) -> Wake {
        let wake = self.next_wake(call, work).await;
        drop(self.next_request);
        call.host.parked.forget_ended(&self.key);
        wake
    }

    async fn next_wake(&mut self, call: &Call, work: &mut Work<'_>) -> Wake {
        let since = Instant::now();
        loop {
            let may_rest_at =
                if self.lost_request.is_some() { since + CANCELLATION_MAY_FOLLOW } else { since };
            let rests_at = call.state().is_at_rest().then_some(may_rest_at);
            let cancellation = async {
                match &mut self.lost_request {
                    Some(request) => (request.departure().await, request.arrived),
                    None => std::future::pending().await,
                }
            };
            tokio::select! {
                biased;
                request = &mut self.next_request => {
                    return request.map_or(Wake::GivenUp, |request| Wake::Request(Box::new(request)));
                }
                (departure, arrived) = cancellation => {
                    self.lost_request = None;
                    if matches!(departure, Departure::Notice(_)) && !call.outlives(&departure, arrived) {
                        call.note_cancellation(departure);
                        return Wake::GivenUp;
                    }
                }
                () = call.host.gone.cancelled() => {
                    return if call.state().can_start_afresh() { Wake::NotNeeded } else { Wake::GivenUp };
                }
                () = sleep_until(self.deadline) => return Wake::GivenUp,
                () = work.run(), if work.is_running() => {
                    // The store may be back when the identical call comes, and may have a yes for it.
                    if call.state().could_not_ask {
                        return Wake::NotNeeded;
                    }
                    self.deadline = self.deadline.max(Instant::now() + call.host.context.settings.expire);
                }
                () = call.changed.notified() => {}
                () = sleep_until_if_any(rests_at) => return Wake::NotNeeded,
            }
        }
    }
}
