//! While a process runs a task: carries its call's requests to the store, and the host's word back.

use std::time::Duration;

use mayi_inbox::Error;
use tokio::time::{Instant, sleep};

use super::record::{Offer, Stage, Task};
use crate::host::call::State;
use crate::host::{Call, Reply};

/// How soon what the host told another process is seen here.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Where a call that is not held waits for a person. Its work can be dropped there.
pub(super) struct Halt {
    pub(super) question: String,
    pub(super) faults: usize,
    pub(super) offer: Option<Offer>,
    pub(super) note: Option<String>,
}

impl Halt {
    pub(super) fn of(state: &State) -> Option<Self> {
        let [wait] = &state.waits[..] else { return None };
        let input = state.inputs.iter().find(|input| !input.reply.is_closed());
        (!state.held && (input.is_some() || wait.in_inbox.is_some())).then(|| Self {
            question: wait.question.clone(),
            faults: input.and_then(|input| input.question.as_ref()).map_or(0, |(_, faults)| *faults),
            offer: input.map(|input| Offer::new(&input.key, &input.request)),
            note: note(state),
        })
    }
}

pub(super) fn note(state: &State) -> Option<String> {
    Some(match &state.waits.first()?.in_inbox {
        Some((_, listing)) => format!("Waiting for a person. {}", listing.advice()),
        None => "Waiting for a person to answer".into(),
    })
}

/// Returns when the call halts. It must be polled together with the call's work.
pub(super) async fn attend(task: &Task, call: &Call, lease: &str) -> Halt {
    loop {
        if let Some(halt) = Halt::of(&call.state()).filter(|_| !call.cancelled.is_cancelled()) {
            return halt;
        }
        tokio::select! {
            () = call.changed.notified() => {}
            () = sleep(LOOK_EVERY) => {}
        }
        // The halt itself tells the store what such a call asks.
        let is_halting = Halt::of(&call.state()).is_some();
        if !is_halting && let Err(error) = exchange(task, call, lease).await {
            tracing::debug!("could not update a running task: {error}");
        }
    }
}

async fn exchange(task: &Task, call: &Call, lease: &str) -> Result<(), Error> {
    let (offers, note) = offers(call);
    let changed = task.change(|record| {
        if record.runs_under(lease) {
            let known =
                |new: &Offer| record.inputs.iter().find(|it| it.key == new.key).unwrap_or(new).clone();
            record.inputs = offers.iter().map(known).collect();
            record.note.clone_from(&note);
        }
    });
    let record = changed.await?.map(|[_, after]| after).filter(|record| record.runs_under(lease));
    let is_wanted = |stage: &Stage| matches!(stage, Stage::Running { is_cancelled: false, .. });
    let Some(record) = record.filter(|record| is_wanted(&record.stage)) else {
        call.cancelled.cancel();
        return Ok(());
    };
    for Offer { key, reply, .. } in record.inputs {
        let Some((body, took)) = reply else { continue };
        if let Some(input) = call.state().inputs.extract_if(.., |input| input.key == key).next() {
            let _ = input.reply.send(Reply { body: Ok(body), took });
        }
    }
    Ok(())
}

/// What a held call wants from the host now. To drop a request tells its sender that no reply came.
fn offers(call: &Call) -> (Vec<Offer>, Option<String>) {
    let (mut state, timeout) = (call.state(), call.host.options.timeout);
    state.inputs.retain(|it| !it.reply.is_closed() && it.shown.is_none_or(|at| at.elapsed() < timeout));
    let offers = state.inputs.iter_mut().map(|input| {
        if input.shown.is_none() {
            input.key = Offer::new(&input.key, "").key;
            input.shown = Some(Instant::now());
        }
        Offer { key: input.key.clone(), request: input.request.clone(), shown: None, reply: None }
    });
    (offers.collect(), note(&state))
}
