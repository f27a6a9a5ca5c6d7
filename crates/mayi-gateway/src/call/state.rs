//! A call, and what its work and its driver share.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use mayi_core::Digest;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::inputs::{Carried, Inputs};
use super::progress::Progress;
use super::request::Departure;
use super::waits::Waits;
use super::{Host, HostRequest, Profile, PromptAnswer, Target};
use crate::sync::lock;
use crate::wire::protocol::VERSION;
use crate::wire::{Id, Message, Outbox};

/// Something the host wants done, from its first request to its last response.
pub(crate) struct Call {
    pub(crate) host: Arc<Host>,
    /// The id of the first request. A response is readdressed to whichever request takes it.
    pub(crate) id: Id,
    pub(crate) request: Message,
    /// Whether the request carries its own protocol version.
    pub(crate) is_modern: bool,
    /// Whether it came on stdio or in a session. A modern request over HTTP belongs to no connection.
    pub(crate) has_connection: bool,
    /// The token under which the server reports progress.
    pub(crate) progress_token: Option<Id>,
    /// Fires when the host cancels or abandons the call.
    pub(crate) cancelled: CancellationToken,
    /// Fires when the call's work has ended.
    pub(crate) finished: CancellationToken,
    /// Wakes the driver.
    pub(super) changed: Notify,
    /// Wakes work that waits for somebody to attend the call.
    attended: Notify,
    fingerprint: OnceLock<Digest>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    attendance: Attendance,
    /// Whether the work has had effects, and so must go on between requests. If not, the next starts it again.
    pub(super) is_held: bool,
    /// Whether a person has been asked anything, so that there may be work of theirs to lose.
    pub(super) has_asked: bool,
    /// Whether it ended, with no effect, because its question could not be asked.
    pub(super) could_not_ask: bool,
    pub(super) waits: Waits,
    pub(super) inputs: Inputs,
    pub(super) carried: Option<Carried>,
    pub(super) prompt_answer: Option<PromptAnswer>,
    pub(super) progress: Progress,
    /// The waiting request's own way back, if it has one.
    pub(super) out: Option<Outbox>,
    pub(super) cancellation: Option<Cancellation>,
    server_questions: ServerQuestions,
}

/// What the work knows of its driver's phase.
#[derive(Clone, Copy, Default, PartialEq)]
enum Attendance {
    /// A request or a task waits for the call.
    #[default]
    Attended,
    /// Nobody does, for now.
    Unattended,
    /// The same, and the work has stopped until somebody does.
    Stalled,
    /// Nobody will again.
    Closed,
}

/// Who cancelled a call.
pub(super) enum Cancellation {
    /// With this `notifications/cancelled`.
    ByHost(Message),
    /// With this response for the host.
    ByMayi(Message),
}

/// What the server has asked in this call.
#[derive(Default)]
struct ServerQuestions {
    open: usize,
    total: usize,
    /// Fires at the next one.
    next: Option<CancellationToken>,
}

/// While this lives, the call waits for an answer to its server's question.
pub(crate) struct Asking(Arc<Call>);

impl Drop for Asking {
    fn drop(&mut self) {
        self.0.state().server_questions.open -= 1;
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the server asked for input more than {0} times (limit rounds)")]
pub(crate) struct TooManyRounds(usize);

impl Call {
    pub(super) fn new(host: &Arc<Host>, id: &Id, request: Message, has_stream: bool) -> Arc<Self> {
        let params = request.body();
        let meta = params.child("_meta");
        let is_modern = meta.get(VERSION).is_some();
        let progress_token = meta.get("progressToken").and_then(Id::parse);
        let mut state = State::default();
        state.progress.token.clone_from(&progress_token);
        Arc::new(Self {
            host: host.clone(),
            id: id.clone(),
            request,
            is_modern,
            has_connection: !(is_modern && has_stream),
            progress_token,
            cancelled: CancellationToken::new(),
            finished: CancellationToken::new(),
            changed: Notify::new(),
            attended: Notify::new(),
            fingerprint: OnceLock::new(),
            state: Mutex::new(state),
        })
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(crate) fn method(&self) -> &str {
        self.request.method().unwrap_or_default()
    }

    pub(crate) fn profile(&self) -> Arc<Profile> {
        if self.is_modern {
            Arc::new(Profile::from_meta(&self.request.body().child("_meta")))
        } else {
            self.host.session().unwrap_or_default()
        }
    }

    pub(crate) fn target(&self) -> Result<Target<'_>, String> {
        Target::of(&self.request)
    }

    /// The same for the identical call, and for no other.
    pub(crate) fn fingerprint(&self) -> Digest {
        *self.fingerprint.get_or_init(|| {
            let (name, arguments) = match self.target() {
                Ok(target) => (target.name.clone(), target.identity()),
                Err(_) => (String::new(), self.request.raw_body().into()),
            };
            let Host { scope, caller, context, .. } = &*self.host;
            let via = context.settings.via.name();
            Digest::of(&[scope, &caller.name, via, self.profile().name(), self.method(), &name, &arguments])
        })
    }

    /// Sends the host something that belongs to this call.
    pub(crate) fn send(&self, message: Message) {
        self.state().send(&self.host, message);
    }

    /// From here on the call has effects, so it must go on between requests and not start again.
    pub(crate) fn hold(&self) {
        self.state().is_held = true;
    }

    /// Undoes [`Call::hold`], once all that the call has done is in the store.
    pub(crate) fn let_go(&self) {
        self.state().is_held = false;
    }

    pub(super) fn is_held(&self) -> bool {
        self.state().is_held
    }

    /// Whether it only waits for the inbox, so that its work can be dropped and started again.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.state().is_at_rest()
    }

    /// From here on, a timeout of the host's must not end the call.
    pub(crate) fn note_question(&self) {
        self.state().has_asked = true;
        self.changed.notify_one();
    }

    /// The call has had no effect, and fails because the store does.
    pub(crate) fn note_failure_to_ask(&self) {
        self.state().could_not_ask = true;
    }

    /// Somebody waits for the call, and hears of it through `out` if they have a way of their own.
    pub(super) fn attend(&self, out: Option<Outbox>) {
        let mut state = self.state();
        state.attendance = Attendance::Attended;
        state.out = out;
        self.attended.notify_waiters();
    }

    /// Takes what a later request brings to a call that was parked.
    pub(super) fn take_up(&self, request: &HostRequest) {
        let params = request.message.body();
        let mut state = self.state();
        state.progress.token = params.child("_meta").get("progressToken").and_then(Id::parse);
        state.inputs.take_responses(&params.child("inputResponses"), request.arrived);
    }

    pub(super) fn leave_unattended(&self) {
        let mut state = self.state();
        if state.attendance == Attendance::Attended {
            state.attendance = Attendance::Unattended;
        }
        state.progress.token = None;
        state.out = None;
    }

    /// Fails whatever still waits for the host's next request.
    pub(super) fn close(&self) {
        let mut state = self.state();
        state.attendance = Attendance::Closed;
        state.inputs.waiting.clear();
    }

    /// Completes when somebody waits for the call.
    pub(crate) async fn until_attended(&self) {
        loop {
            let attended = self.attended.notified();
            match &mut self.state().attendance {
                Attendance::Attended => return,
                Attendance::Closed => {}
                unattended => *unattended = Attendance::Stalled,
            }
            self.changed.notify_one();
            attended.await;
        }
    }

    /// Completes when nobody wants the call's questions answered any more.
    pub(crate) async fn unwanted(&self) {
        self.cancelled.run_until_cancelled(self.host.gone.cancelled()).await;
    }

    /// Whether it is a retry with the host's reply to a question.
    pub(crate) fn brings_reply(&self) -> bool {
        self.state().carried.is_some()
    }

    pub(crate) fn take_carried(&self) -> Option<Carried> {
        self.state().carried.take()
    }

    /// Keeps the host's own words, which the server will be told.
    pub(super) fn note_cancellation(&self, departure: Departure) {
        if let Departure::Notice(notice) = departure {
            self.state().cancellation = Some(Cancellation::ByHost(notice));
        }
    }

    /// The host's own `notifications/cancelled`, if it sent one.
    pub(crate) fn cancel_notice(&self) -> Option<Message> {
        match &self.state().cancellation {
            Some(Cancellation::ByHost(notice)) => Some(notice.clone()),
            _ => None,
        }
    }

    /// Marks the call as waiting for an answer to its server's question.
    pub(crate) fn start_asking(self: &Arc<Self>) -> Asking {
        let questions = &mut self.state().server_questions;
        questions.open += 1;
        if let Some(next) = questions.next.take() {
            next.cancel();
        }
        Asking(self.clone())
    }

    /// Counts one more time that the server asks for input.
    pub(crate) fn count_request(&self) -> Result<(), TooManyRounds> {
        let most = self.host.context.settings.limits.rounds;
        let questions = &mut self.state().server_questions;
        questions.total += 1;
        if questions.total > most { Err(TooManyRounds(most)) } else { Ok(()) }
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.state().server_questions.open > 0
    }

    /// Fires when the server asks its next question in this call.
    pub(crate) fn next_question(&self) -> CancellationToken {
        self.state().server_questions.next.get_or_insert_default().clone()
    }
}

impl State {
    pub(super) fn send(&self, host: &Host, message: Message) {
        self.out.as_ref().unwrap_or(&host.out).send(message);
    }

    pub(super) fn is_closed(&self) -> bool {
        self.attendance == Attendance::Closed
    }

    /// Whether the store has all of the call, so that its work can be dropped and started again.
    pub(super) fn can_start_afresh(&self) -> bool {
        !self.is_held && (self.attendance == Attendance::Stalled || !self.waits.is_empty())
    }

    /// Whether, besides, nothing more would happen here until the next request.
    pub(super) fn is_at_rest(&self) -> bool {
        self.can_start_afresh() && self.waits.are_only_in_inbox()
    }
}
