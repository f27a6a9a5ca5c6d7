//! While a process runs a task: carries its call's requests to the store, and the host's word back.

use std::time::Duration;

use mayi_inbox::Error;
use tokio::time::{Instant, sleep};

use super::record::{InputRequest, Stage, Task};
use crate::call::state::State;
use crate::call::{Attempt, Call};

/// The host's changes come by mail. This finds one whose mail was lost.
const LOOK_EVERY: Duration = Duration::from_secs(30);
/// For the first look, and after one that failed.
const SOON: Duration = Duration::from_millis(500);

/// Where a call that is not held waits for a person. Its work can be dropped there.
pub(super) struct Halt {
    pub(super) attempt: Attempt,
    pub(super) request: Option<InputRequest>,
    pub(super) note: Option<String>,
}

impl Halt {
    pub(super) fn of(state: &State) -> Option<Self> {
        let [wait] = state.waits.all() else { return None };
        let input = state.inputs.waiting.iter().find(|input| !input.response.is_closed());
        if state.is_held || (input.is_none() && wait.note().is_none()) {
            return None;
        }
        let faults = input.and_then(|input| input.attempt.as_ref()).map_or(0, |attempt| attempt.faults);
        Some(Self {
            attempt: Attempt { question: wait.question.clone(), faults },
            request: input.map(|input| InputRequest::new(&input.key, &input.request)),
            note: note(state),
        })
    }
}

/// What the task waits for, in words for the model.
pub(super) fn note(state: &State) -> Option<String> {
    Some(match state.waits.all().first()?.note() {
        Some(note) => format!("Waiting for a person. {}", note.advice()),
        None => "Waiting for a person to answer".into(),
    })
}

/// Returns when the call halts. It must be polled together with the call's work.
pub(super) async fn until_halt(task: &Task, call: &Call, lease: &str) -> Halt {
    let (mail, mut pause) = (call.host.context.mail.open(task.key().to_string()), SOON);
    loop {
        if let Some(halt) = Halt::of(&call.state()).filter(|_| !call.cancelled.is_cancelled()) {
            return halt;
        }
        tokio::select! {
            biased;
            () = call.changed.notified() => {}
            () = mail.notified() => {}
            () = sleep(pause) => {}
        }
        // The halt itself tells the store what such a call asks.
        let is_halting = Halt::of(&call.state()).is_some();
        pause = SOON;
        if !is_halting {
            match exchange(task, call, lease).await {
                Ok(()) => pause = until_a_dialog_times_out(call).unwrap_or(LOOK_EVERY).min(LOOK_EVERY),
                Err(error) => tracing::debug!("could not update a running task: {error}"),
            }
        }
    }
}

fn until_a_dialog_times_out(call: &Call) -> Option<Duration> {
    let first_shown = call.state().inputs.waiting.iter().filter_map(|input| input.shown).min()?;
    Some(call.host.context.settings.timeout.saturating_sub(first_shown.elapsed()))
}

async fn exchange(task: &Task, call: &Call, lease: &str) -> Result<(), Error> {
    let (requests, note) = open_requests(call);
    let changed = task.change(|record| {
        if record.runs_under(lease) {
            let known =
                |new: &InputRequest| record.inputs.iter().find(|it| it.key == new.key).unwrap_or(new).clone();
            record.inputs = requests.iter().map(known).collect();
            record.note.clone_from(&note);
        }
    });
    let record = changed.await?.map(|[_, after]| after).filter(|record| record.runs_under(lease));
    let is_wanted = |stage: &Stage| matches!(stage, Stage::Running { is_cancelled: false, .. });
    let Some(record) = record.filter(|record| is_wanted(&record.stage)) else {
        call.cancelled.cancel();
        return Ok(());
    };
    for InputRequest { key, reply, .. } in record.inputs {
        let Some((body, took)) = reply else { continue };
        if let Some(input) = call.state().inputs.waiting.extract_if(.., |input| input.key == key).next() {
            input.answer(body, took);
        }
    }
    Ok(())
}

/// What a held call wants from the host now. To drop a request tells its sender that no reply came.
fn open_requests(call: &Call) -> (Vec<InputRequest>, Option<String>) {
    let timeout = call.host.context.settings.timeout;
    let mut state = call.state();
    state
        .inputs
        .waiting
        .retain(|it| !it.response.is_closed() && it.shown.is_none_or(|at| at.elapsed() < timeout));
    let requests = state.inputs.waiting.iter_mut().map(|input| {
        if input.shown.is_none() {
            input.key = InputRequest::new(&input.key, "").key;
            input.shown = Some(Instant::now());
        }
        InputRequest { key: input.key.clone(), request: input.request.clone(), shown: None, reply: None }
    });
    (requests.collect(), note(&state))
}
