//! What a call wants from a modern host: the requests of its next `input_required`.

use std::time::Duration;

use mayi_core::json::Object;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::HostResponse;

/// One showing of a question. It is part of sealed states and stored tasks, so its keys stay as they are.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub(crate) question: String,
    /// How many earlier answers to it were not valid.
    pub(crate) faults: usize,
}

/// The question that a round shows. It is part of sealed states too.
#[derive(Serialize, Deserialize)]
pub(super) struct ShownQuestion {
    /// Its key in `inputRequests`.
    pub(super) key: String,
    #[serde(flatten)]
    pub(super) attempt: Attempt,
}

/// What a retry brings to a call that starts afresh.
pub(crate) struct Carried {
    pub(crate) attempt: Attempt,
    pub(crate) response: Option<HostResponse>,
}

/// A request to the host that waits for its response. To drop it tells its sender that none came.
pub(super) struct Input {
    pub(super) key: String,
    pub(super) request: String,
    /// Set if it shows a question.
    pub(super) attempt: Option<Attempt>,
    pub(super) shown: Option<Instant>,
    pub(super) response: oneshot::Sender<HostResponse>,
}

#[derive(Default)]
pub(super) struct Inputs {
    pub(super) waiting: Vec<Input>,
    /// Channels that may yet add to the round.
    pub(super) reserved: usize,
    /// How many rounds the host has been sent.
    pub(super) rounds: usize,
}

/// The requests of one round.
pub(super) struct Batch {
    /// As `inputRequests`.
    pub(super) requests: String,
    pub(super) round: usize,
    pub(super) first: Option<ShownQuestion>,
}

impl Inputs {
    /// Starts a round, if any request waits and no more are on their way.
    pub(super) fn next_batch(&mut self) -> Option<Batch> {
        self.waiting.retain(|input| !input.response.is_closed());
        if self.reserved > 0 {
            return None;
        }
        let first = self.waiting.first()?;
        let first = first.attempt.clone().map(|attempt| ShownQuestion { key: first.key.clone(), attempt });
        let mut requests = Object::default();
        for input in &mut self.waiting {
            requests.set(&input.key, &input.request);
            input.shown = Some(Instant::now());
        }
        self.rounds += 1;
        Some(Batch { requests: requests.to_string(), round: self.rounds, first })
    }

    /// Hands each request that was shown its entry in `responses`. One that has none stays for the next round.
    pub(super) fn take_responses(&mut self, responses: &Object<'_>, arrived: Instant) {
        for mut input in std::mem::take(&mut self.waiting) {
            match (input.shown.take(), responses.get(&input.key)) {
                (Some(shown), Some(body)) => input.answer(body.into(), arrived - shown),
                _ => self.waiting.push(input),
            }
        }
    }
}

impl Input {
    pub(super) fn answer(self, body: String, took: Duration) {
        // Whoever asked may have stopped waiting.
        let _ = self.response.send(HostResponse { body: Ok(body), took });
    }
}
