//! While a request of the host's waits for its call: finding out what it gets.

use std::time::Duration;

use mayi_core::Digest;
use serde_json::Value;
use tokio::time::Instant;

use super::deadline::sleep_until_if_any;
use super::request::Departure;
use super::round::Round;
use super::work::Work;
use super::{Call, HostRequest, NotRun};
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// How a request's wait ends.
pub(super) enum Turn {
    Finished(Message),
    /// The host must answer something, and its retry will come under `retry_key`.
    InputRequired {
        response: Message,
        retry_key: Digest,
    },
    /// A person is taking longer than the host will wait.
    Pending(Message),
    /// The host stopped waiting without cancelling. The call waits for the identical one, as after *pending*.
    Left {
        may_yet_cancel: bool,
    },
    /// mayi gives the call up, with this response.
    Failed(Message),
    Cancelled,
}

pub(super) async fn run(call: &Call, request: &mut HostRequest, work: &mut Work<'_>) -> Turn {
    let arrived = request.arrived;
    let mut next_progress = None;
    let mut is_lost = false;
    loop {
        // A lost stream is looked at again after each change, since the call may ask only later.
        if is_lost && call.outlives(&Departure::Lost, arrived) {
            return Turn::Left { may_yet_cancel: true };
        }
        if let Some(response) = work.take_response() {
            return Turn::Finished(response);
        }
        if let Some((input_requests, round)) = next_round(call) {
            return input_required(call, &input_requests, round).await;
        }
        let is_draining = call.host.draining.is_cancelled();
        let pending_at = pending_at(call, arrived);
        if let Some(pending) = pending_at.filter(|at| *at <= Instant::now()).and_then(|_| pending(call)) {
            return Turn::Pending(pending);
        }
        let is_waiting = !call.state().waits.is_empty();
        next_progress = is_waiting.then(|| next_progress.unwrap_or_else(|| Instant::now() + FIRST_PROGRESS));
        tokio::select! {
            biased;
            departure = request.departure() => match departure {
                Departure::Lost => {
                    is_lost = true;
                    call.leave_unattended();
                }
                _ if call.outlives(&departure, arrived) => return Turn::Left { may_yet_cancel: false },
                _ => {
                    call.note_cancellation(departure);
                    return Turn::Cancelled;
                }
            },
            () = work.run() => {}
            () = call.changed.notified() => {}
            () = call.host.draining.cancelled(), if is_waiting && !is_draining => {}
            () = sleep_until_if_any(pending_at) => {}
            () = sleep_until_if_any(next_progress) => {
                call.report_waiting();
                next_progress = Some(Instant::now() + PROGRESS_EVERY);
            }
        }
    }
}

/// When a request that came at `arrived` is to return *pending*.
fn pending_at(call: &Call, arrived: Instant) -> Option<Instant> {
    call.state().waits.first_shown()?;
    let deadlines = call.deadlines();
    Some(arrived + call.state().waits.patience(&deadlines)?)
}

pub(super) fn pending(call: &Call) -> Option<Message> {
    let state = call.state();
    let wait = state.waits.first_shown()?;
    Some(NotRun::pending(&wait.question, wait.note(), state.is_held).respond(call))
}

/// The `inputRequests` that are ready for the host, if any, and the state that goes with them.
fn next_round(call: &Call) -> Option<(String, Round)> {
    let mut state = call.state();
    let batch = state.inputs.next_batch()?;
    // A state names one question, so the answers to any others would be lost if the call started afresh.
    state.is_held |= state.inputs.waiting.len() > 1;
    let is_held = state.is_held;
    // A held call goes on from memory, so its state names no question.
    let shown = batch.first.filter(|_| !is_held);
    Some((batch.requests, Round::new(batch.round, shown, call.host.context.clock.now())))
}

async fn input_required(call: &Call, input_requests: &str, round: Round) -> Turn {
    let most = call.host.context.settings.limits.rounds;
    if round.number > most {
        let why = format!("the call asked for input more than {most} times (limit rounds)");
        return Turn::Failed(call.error(INTERNAL_ERROR, why));
    }
    // The work is not polled during this wait, and it may hold the store's connection. Sealing needs
    // only the key.
    let sealed = match round.seal(call).await {
        Ok(sealed) => Value::from(sealed),
        Err(error) => return Turn::Failed(call.error(INTERNAL_ERROR, error)),
    };
    let result = format_args!(
        r#"{{"resultType":"input_required","inputRequests":{input_requests},"requestState":{sealed}}}"#
    );
    Turn::InputRequired { response: Message::result(&call.id, result), retry_key: round.retry_key() }
}
