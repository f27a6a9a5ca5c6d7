//! Runs a call's work, and answers each of its legs: with the result, `input_required`, *pending* or a task.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::future::{MaybeDone, maybe_done};
use mayi_core::Digest;
use mayi_core::json::Object;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::deadline::Departure;
use super::state::{Asked, Round};
use super::{Call, Leg, Reply, tasks};
use crate::ask::NotRun;
use crate::connection::Service;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message};

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
/// A host may close a request's stream just before it says that it cancels.
const CANCELLATION_MAY_FOLLOW: Duration = Duration::from_secs(2);

/// How a leg ends.
enum Turn {
    Finished(Message),
    /// The leg gets this response, and the next one is expected at `berth` within `patience`.
    Paused {
        response: Message,
        berth: Digest,
        patience: Duration,
    },
    /// The host stopped waiting without cancelling. The call waits for the identical one, as after *pending*.
    Left {
        may_yet_cancel: bool,
    },
    /// The call is given up, with a last word if the host still listens.
    Abandoned(Option<Message>),
}

pub(super) async fn drive(call: &Call, mut leg: Leg, service: &Service, work: impl Future<Output = Message>) {
    let (node, mut is_known_to_nodes) = (&call.host.options.node, false);
    let mut work = pin!(maybe_done(async {
        let _finished = call.finished.drop_guard_ref();
        work.await
    }));
    loop {
        call.state().out = leg.out.clone();
        call.state().is_unattended = false;
        call.attended.notify_waiters();
        let turn = attend(call, &mut leg, work.as_mut()).await;
        // An abandoned call keeps its stream, to withdraw its questions there.
        if !matches!(turn, Turn::Abandoned(_)) {
            call.state().out = None;
        }
        let was_held = call.state().held;
        let is_pending = matches!(&turn, Turn::Paused { berth, .. } if *berth == call.fingerprint());
        if is_pending && tasks::is_eligible(call) {
            // Boxed, like what follows, so that other calls do not pay for its size.
            let Some(kept) = Box::pin(tasks::adopt(call, leg, service, work.as_mut())).await else { return };
            leg = kept;
        }
        // A legacy host's next leg comes with its session.
        if (is_pending || matches!(turn, Turn::Left { .. })) && call.is_modern && was_held {
            Box::pin(alongside(work.as_mut(), node.keep_here(call.fingerprint()))).await;
            is_known_to_nodes = true;
        }
        match turn {
            Turn::Finished(response) => {
                call.close();
                leg.respond(response);
                return release(call, is_known_to_nodes).await;
            }
            // The question is in the store, and the next leg starts afresh from there.
            Turn::Paused { response, .. } if !was_held && (call.is_modern || !call.state().has_dialog()) => {
                work.set(MaybeDone::Gone);
                leg.respond(response);
                return release(call, is_known_to_nodes).await;
            }
            Turn::Paused { response, berth, patience } => {
                let next_leg = park(call, berth);
                leg.respond(response);
                match await_leg(call, next_leg, patience, None, work.as_mut()).await {
                    Some(next) => leg = next,
                    None => break,
                }
                take_replies(call, &leg);
            }
            Turn::Left { may_yet_cancel } => {
                let (next_leg, patience) = (park(call, call.fingerprint()), call.host.options.expire);
                let lost_leg = may_yet_cancel.then_some(leg);
                match await_leg(call, next_leg, patience, lost_leg, work.as_mut()).await {
                    Some(next) => leg = next,
                    None => break,
                }
                take_replies(call, &leg);
            }
            Turn::Abandoned(last_word) => {
                if let Some(response) = last_word {
                    leg.respond(response);
                }
                break;
            }
        }
    }
    call.host.unpark_ended();
    // The work withdraws its questions and tells the server.
    call.cancelled.cancel();
    call.close();
    if matches!(*work, MaybeDone::Future(_)) {
        work.await;
    }
    call.state().out = None;
    release(call, is_known_to_nodes).await;
}

fn park(call: &Call, berth: Digest) -> oneshot::Receiver<Leg> {
    let mut state = call.state();
    state.is_unattended = true;
    state.progress_token = None;
    call.host.park(berth)
}

/// Tells the other nodes that the identical call need not come here any more.
async fn release(call: &Call, is_known_to_nodes: bool) {
    let node = &call.host.options.node;
    if let Some(id) =
        node.own_id().filter(|_| is_known_to_nodes && !call.host.has_parked(&call.fingerprint()))
    {
        Box::pin(node.release(call.fingerprint(), id)).await;
    }
}

/// Keeps the work going during `other`: it may have the connection to the store that `other` waits for.
pub(super) async fn alongside<F: Future, T>(
    work: Pin<&mut MaybeDone<F>>,
    other: impl Future<Output = T>,
) -> T {
    let working = async {
        work.await;
        std::future::pending().await
    };
    tokio::select! {
        output = other => output,
        never = working => never,
    }
}

async fn attend<F: Future<Output = Message>>(
    call: &Call,
    leg: &mut Leg,
    mut work: Pin<&mut MaybeDone<F>>,
) -> Turn {
    let options = &call.host.options;
    let mut next_progress = None;
    let mut is_lost = false;
    loop {
        if let Some(response) = work.as_mut().take_output() {
            return Turn::Finished(response);
        }
        if let Some((inputs, round)) = next_round(call) {
            return match round {
                Ok(round) => input_required(call, &inputs, round).await,
                Err(error) => Turn::Abandoned(Some(error)),
            };
        }
        if is_lost && call.outlives(&Departure::Lost, leg.arrived) {
            return Turn::Left { may_yet_cancel: true };
        }
        let is_draining = call.host.draining.is_cancelled();
        let pending_at = match pending(call, leg) {
            Some((at, response)) if at <= Instant::now() => {
                return Turn::Paused { response, berth: call.fingerprint(), patience: options.expire };
            }
            later => later.map(|(at, _)| at),
        };
        let is_waiting = !call.state().waits.is_empty();
        next_progress = is_waiting.then(|| next_progress.unwrap_or_else(|| Instant::now() + FIRST_PROGRESS));
        tokio::select! {
            biased;
            notice = &mut leg.cancelled => {
                let departure = notice.clone().map_or(Departure::Closed, Departure::Notice);
                if (call.is_modern || notice.is_ok()) && call.outlives(&departure, leg.arrived) {
                    return Turn::Left { may_yet_cancel: false };
                }
                call.state().cancel_notice = notice.ok();
                return Turn::Abandoned(None);
            }
            () = lost(leg.lost.as_ref()), if !is_lost => {
                is_lost = true;
                let mut state = call.state();
                state.is_unattended = true;
                state.out = None;
            }
            () = work.as_mut() => {}
            () = call.changed.notified() => {}
            () = call.host.draining.cancelled(), if is_waiting && !is_draining => {}
            () = until(pending_at) => {}
            () = until(next_progress) => {
                call.report_waiting();
                next_progress = Some(Instant::now() + PROGRESS_EVERY);
            }
        }
    }
}

/// When the leg is to return *pending*, and that response.
fn pending(call: &Call, leg: &Leg) -> Option<(Instant, Message)> {
    if call.state().waits.is_empty() {
        return None;
    }
    let deadlines = call.deadlines();
    let state = call.state();
    let (at, wait) = state.pending_at(leg.arrived, &deadlines)?;
    let listing = wait.in_inbox.as_ref().map(|(_, listing)| listing);
    Some((at, NotRun::pending(&wait.question, listing, state.held).respond(call)))
}

async fn lost(stream: Option<&tokio_util::sync::CancellationToken>) {
    match stream {
        Some(stream) => stream.cancelled().await,
        None => std::future::pending().await,
    }
}

async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// The `inputRequests` that are ready for the host, if any.
fn next_round(call: &Call) -> Option<(String, Result<Round, Message>)> {
    let mut state = call.state();
    state.inputs.retain(|input| !input.reply.is_closed());
    let first = state.inputs.first().filter(|_| state.reserved == 0)?;
    let asked = first.question.clone().filter(|_| !state.held).map(|(question, faults)| Asked {
        key: first.key.clone(),
        question,
        faults,
    });
    let mut inputs = Object::default();
    for input in &mut state.inputs {
        inputs.set(&input.key, &input.request);
        input.shown = Some(Instant::now());
    }
    state.rounds += 1;
    let most = call.host.options.limits.rounds;
    let round = if state.rounds > most {
        Err(call
            .error(INTERNAL_ERROR, format!("the call asked for input more than {most} times (limit rounds)")))
    } else {
        Ok(Round::new(state.rounds, asked))
    };
    Some((inputs.to_string(), round))
}

async fn input_required(call: &Call, inputs: &str, round: Round) -> Turn {
    // The work is not polled during this wait, and it may hold the store's connection. Sealing needs
    // only the key.
    let sealed = match round.seal(call).await {
        Ok(sealed) => Value::from(sealed),
        Err(error) => return Turn::Abandoned(Some(call.error(INTERNAL_ERROR, error))),
    };
    let result =
        format_args!(r#"{{"resultType":"input_required","inputRequests":{inputs},"requestState":{sealed}}}"#);
    Turn::Paused {
        response: Message::result(&call.id, result),
        berth: round.berth(),
        patience: call.host.options.timeout,
    }
}

/// Keeps the work going until the next leg comes. A finished result waits for as long as a question would.
/// Work that the store has all of is dropped, which leaves its question open.
async fn await_leg<F: Future>(
    call: &Call,
    mut next_leg: oneshot::Receiver<Leg>,
    patience: Duration,
    mut lost_leg: Option<Leg>,
    mut work: Pin<&mut MaybeDone<F>>,
) -> Option<Leg> {
    let mut deadline = Instant::now() + patience;
    let last_cancellation = Instant::now() + CANCELLATION_MAY_FOLLOW;
    loop {
        let working = matches!(*work, MaybeDone::Future(_));
        let may_rest_at = if lost_leg.is_some() { last_cancellation } else { Instant::now() };
        let rests_at = call.state().is_at_rest().then_some(may_rest_at);
        let cancelled = async {
            match &mut lost_leg {
                Some(leg) => (&mut leg.cancelled).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            leg = &mut next_leg => return leg.ok(),
            notice = cancelled => {
                let (Ok(notice), Some(leg)) = (notice, lost_leg.take()) else { continue };
                if !call.outlives(&Departure::Notice(notice.clone()), leg.arrived) {
                    call.state().cancel_notice = Some(notice);
                    return None;
                }
            }
            () = call.host.gone.cancelled() => break,
            () = sleep_until(deadline) => return None,
            () = work.as_mut(), if working => deadline = deadline.max(Instant::now() + call.host.options.expire),
            () = call.changed.notified() => {}
            () = until(rests_at) => break,
        }
    }
    if call.state().can_start_afresh() {
        work.set(MaybeDone::Gone);
    }
    None
}

/// Hands each input that was shown its response. One that has none stays for the next round.
fn take_replies(call: &Call, leg: &Leg) {
    let params = leg.request.body();
    let responses = params.child("inputResponses");
    let mut state = call.state();
    state.progress_token = params.child("_meta").get("progressToken").and_then(Id::parse);
    for mut input in std::mem::take(&mut state.inputs) {
        match input.shown.take().zip(responses.get(&input.key)) {
            Some((shown, body)) => {
                drop(input.reply.send(Reply { body: Ok(body.into()), took: leg.arrived - shown }))
            }
            None => state.inputs.push(input),
        }
    }
}
