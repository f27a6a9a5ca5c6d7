//! Runs a call's work, and answers each of its legs: with the result, `input_required`, *pending* or a task.

use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::future::{MaybeDone, maybe_done};
use mayi_core::Digest;
use mayi_core::json::Object;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::state::{Asked, Round};
use super::{Call, Leg, Reply, tasks};
use crate::ask::NotRun;
use crate::connection::Service;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message};

const FIRST_PROGRESS: Duration = Duration::from_millis(500);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

/// How a leg ends.
enum Turn {
    Finished(Message),
    /// The leg gets this response, and the next one is expected at `berth` within `patience`.
    Paused {
        response: Message,
        berth: Digest,
        patience: Duration,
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
        if is_pending && call.is_modern && was_held {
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
            Turn::Paused { response, .. } if !was_held => {
                work.set(MaybeDone::Gone);
                leg.respond(response);
                return release(call, is_known_to_nodes).await;
            }
            Turn::Paused { response, berth, patience } => {
                let next_leg = call.host.park(berth);
                call.state().progress_token = None;
                leg.respond(response);
                let Some(next) = await_leg(call, next_leg, patience, work.as_mut()).await else {
                    call.host.unpark_ended();
                    break;
                };
                leg = next;
                take_replies(call, &leg);
            }
            Turn::Abandoned(last_word) => {
                last_word.into_iter().zip([leg]).for_each(|(response, leg)| leg.respond(response));
                break;
            }
        }
    }
    // The work withdraws its questions and tells the server.
    call.cancelled.cancel();
    call.close();
    work.await;
    call.state().out = None;
    release(call, is_known_to_nodes).await;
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
        let is_draining = call.host.draining.is_cancelled();
        let wait = if is_draining { Duration::ZERO } else { options.wait };
        let pending = call.state().pending_at(leg.arrived, wait);
        if let Some((_, question, listing)) = pending.as_ref().filter(|(at, ..)| *at <= Instant::now()) {
            let response = NotRun::pending(question, listing, call.state().held).respond(call);
            return Turn::Paused { response, berth: call.fingerprint(), patience: options.expire };
        }
        let is_waiting = !call.state().waits.is_empty();
        next_progress = is_waiting.then(|| next_progress.unwrap_or_else(|| Instant::now() + FIRST_PROGRESS));
        tokio::select! {
            biased;
            notice = &mut leg.cancelled => {
                call.state().cancel_notice = notice.ok();
                return Turn::Abandoned(None);
            }
            () = work.as_mut() => {}
            () = call.changed.notified() => {}
            () = call.host.draining.cancelled(), if is_waiting && !is_draining => {}
            () = until(pending.map(|(at, ..)| at)) => {}
            () = until(next_progress) => {
                call.report_waiting();
                next_progress = Some(Instant::now() + PROGRESS_EVERY);
            }
        }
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
async fn await_leg<F: Future>(
    call: &Call,
    mut next_leg: oneshot::Receiver<Leg>,
    patience: Duration,
    mut work: Pin<&mut MaybeDone<F>>,
) -> Option<Leg> {
    let mut deadline = Instant::now() + patience;
    loop {
        let working = matches!(*work, MaybeDone::Future(_));
        tokio::select! {
            biased;
            leg = &mut next_leg => return leg.ok(),
            () = call.host.gone.cancelled() => return None,
            () = sleep_until(deadline) => return None,
            () = work.as_mut(), if working => deadline = deadline.max(Instant::now() + call.host.options.expire),
        }
    }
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
