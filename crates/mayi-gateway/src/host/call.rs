use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use mayi_core::Digest;
use serde_json::json;
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::deadline::Deadlines;
use super::target::Target;
use super::{Host, Profile, Reply};
use crate::ask::Listing;
use crate::lock;
use crate::wire::protocol::VERSION;
use crate::wire::{Id, Message, Outbox};

/// mayi's progress moves by this much, so that it stays below whatever the server reports later.
const PROGRESS_STEP: f64 = 1.0 / 1_048_576.0;

/// Something the host wants done, from its first request to its last response.
pub(crate) struct Call {
    pub(crate) host: Arc<Host>,
    /// The id of the first request. Responses are readdressed to whichever leg takes them.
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
    pub(super) changed: Notify,
    /// Fires when a request of the host's takes the call up again.
    pub(super) attended: Notify,
    fingerprint: OnceLock<Digest>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    /// Whether the work goes on between legs. If not, the next leg starts it again.
    pub(super) held: bool,
    /// Whether no more legs will come.
    pub(super) over: bool,
    /// Whether no request of the host's waits for the call just now.
    pub(super) is_unattended: bool,
    /// Whether the work has stopped until one does.
    pub(super) awaits_leg: bool,
    /// Whether a person has been asked anything, so that there may be work of theirs to lose.
    pub(super) has_asked: bool,
    pub(super) rounds: usize,
    pub(super) waits: Vec<Wait>,
    /// Seats that may yet add to the round.
    pub(super) reserved: usize,
    pub(super) inputs: Vec<Input>,
    pub(super) carried: Option<Carried>,
    pub(super) cancel_notice: Option<Message>,
    /// The token of the current leg.
    pub(super) progress_token: Option<Id>,
    /// The current leg's own way back, if it has one.
    pub(super) out: Option<Outbox>,
    /// The response of a call that mayi itself ended.
    pub(super) last_word: Option<Message>,
    asking: usize,
    /// How often the server has asked for input.
    requests: usize,
    next_question: Option<CancellationToken>,
    progress: f64,
    progress_is_ours: bool,
}

/// A question that the call waits for.
pub(super) struct Wait {
    pub(super) question: String,
    /// Since when a person has been pointed to the inbox, and where to.
    pub(super) in_inbox: Option<(Instant, Listing)>,
    pub(super) has_dialog: bool,
    /// Whether `--wait` applies.
    may_pend: bool,
}

/// A request for the next `input_required`.
pub(super) struct Input {
    pub(super) key: String,
    pub(super) request: String,
    /// The question that it shows, and how many answers to that were not valid.
    pub(super) question: Option<(String, usize)>,
    pub(super) shown: Option<Instant>,
    pub(super) reply: oneshot::Sender<Reply>,
}

/// What a retry brings to a call that was not held.
pub(crate) struct Carried {
    pub(crate) question: String,
    pub(crate) reply: Option<Reply>,
    /// How many earlier answers were not valid.
    pub(crate) faults: usize,
}

/// While this lives, the call reports progress and may return *pending*.
pub(crate) struct Waiting<'a> {
    call: &'a Call,
    question: &'a str,
}

/// While this lives, the call waits for an answer to its server's question.
pub(crate) struct Asking(Arc<Call>);

impl Drop for Asking {
    fn drop(&mut self) {
        self.0.state().asking -= 1;
    }
}

impl Call {
    pub(super) fn new(host: &Arc<Host>, id: &Id, request: Message, has_stream: bool) -> Arc<Self> {
        let params = request.body();
        let meta = params.child("_meta");
        let (is_modern, progress_token) =
            (meta.get(VERSION).is_some(), meta.get("progressToken").and_then(Id::parse));
        Arc::new(Self {
            host: host.clone(),
            id: id.clone(),
            is_modern,
            has_connection: !(is_modern && has_stream),
            state: Mutex::new(State { progress_token: progress_token.clone(), ..State::default() }),
            progress_token,
            request,
            cancelled: CancellationToken::new(),
            finished: CancellationToken::new(),
            changed: Notify::new(),
            attended: Notify::new(),
            fingerprint: OnceLock::new(),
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
            let via = self.host.options.via.name();
            let (scope, caller) = (&self.host.scope, &self.host.caller.name);
            Digest::of(&[scope, caller, via, self.profile().name(), self.method(), &name, &arguments])
        })
    }

    /// Sends the host something that belongs to this call.
    pub(crate) fn send(&self, message: Message) {
        self.state().send(&self.host, message);
    }

    /// From here on the call has effects, so it must go on between legs and not start again.
    pub(crate) fn hold(&self) {
        self.state().held = true;
    }

    /// Undoes [`Call::hold`], once all that the call has done is in the store.
    pub(crate) fn let_go(&self) {
        self.state().held = false;
    }

    /// Fails whatever still waits for the host's next leg.
    pub(super) fn close(&self) {
        let mut state = self.state();
        state.over = true;
        state.inputs.clear();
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

    /// The host's own `notifications/cancelled`, if it sent one.
    pub(crate) fn cancel_notice(&self) -> Option<Message> {
        self.state().cancel_notice.clone()
    }

    pub(crate) fn wait_for<'a>(&'a self, question: &'a str) -> Waiting<'a> {
        self.state().waits.push(Wait {
            question: question.into(),
            in_inbox: None,
            has_dialog: false,
            may_pend: false,
        });
        self.changed.notify_one();
        Waiting { call: self, question }
    }

    /// From here on, a timeout of the host's must not end the call.
    pub(crate) fn note_question(&self) {
        self.state().has_asked = true;
        self.changed.notify_one();
    }

    /// Completes when a request of the host's waits for the call.
    pub(crate) async fn until_attended(&self) {
        loop {
            let attended = self.attended.notified();
            let is_unattended = self.state().is_unattended;
            self.state().awaits_leg = is_unattended;
            if !is_unattended {
                return;
            }
            self.changed.notify_one();
            attended.await;
        }
    }

    /// Marks the call as waiting for an answer to its server's question.
    pub(crate) fn start_asking(self: &Arc<Self>) -> Asking {
        let mut state = self.state();
        state.asking += 1;
        state.next_question.take().inspect(CancellationToken::cancel);
        Asking(self.clone())
    }

    /// Counts one more time that the server asks for input. Past the limit, says so.
    pub(crate) fn count_request(&self) -> Result<(), String> {
        let (mut state, most) = (self.state(), self.host.options.limits.rounds);
        state.requests += 1;
        if state.requests > most {
            return Err(format!("the server asked for input more than {most} times (limit rounds)"));
        }
        Ok(())
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.state().asking > 0
    }

    /// Fires when the server asks its next question in this call.
    pub(crate) fn next_question(&self) -> CancellationToken {
        self.state().next_question.get_or_insert_default().clone()
    }

    /// Passes on the server's progress, under the current leg's token and never below mayi's own.
    pub(crate) fn relay_progress(&self, notice: Message) {
        let mut state = self.state();
        let Some(token) = state.progress_token.clone() else { return };
        let reported: f64 = notice.body().read("progress").unwrap_or_default();
        let behind = state.progress_is_ours && reported <= state.progress;
        state.progress = if behind { state.progress + PROGRESS_STEP } else { reported };
        state.progress_is_ours = behind;
        if !behind && notice.body().get("progressToken").and_then(Id::parse).as_ref() == Some(&token) {
            return state.send(&self.host, notice);
        }
        state.send(
            &self.host,
            notice.edited(|params| {
                params.set("progressToken", token);
                params.set("progress", json!(state.progress));
            }),
        );
    }

    pub(super) fn report_waiting(&self) {
        let mut state = self.state();
        let (Some(token), Some(wait)) = (state.progress_token.clone(), state.waits.first()) else { return };
        let text = match &wait.in_inbox {
            Some((_, Listing { link, is_too_long: true, .. })) => {
                format!("Too long to show here. Decide at {}", link.as_deref().unwrap_or("the inbox"))
            }
            Some((_, Listing { link: Some(link), .. })) => {
                format!("Waiting for a person to answer at {link}")
            }
            _ => "Waiting for a person to answer".into(),
        };
        state.progress += PROGRESS_STEP;
        state.progress_is_ours = true;
        let (progress, text) = (json!(state.progress), json!(text));
        let params = format_args!(r#"{{"progressToken":{token},"progress":{progress},"message":{text}}}"#);
        state.send(&self.host, Message::notification("notifications/progress", params));
    }
}

impl State {
    fn send(&self, host: &Host, message: Message) {
        self.out.as_ref().unwrap_or(&host.out).send(message);
    }

    /// When a leg that arrived at `arrived` must return *pending*, and for which question.
    pub(super) fn pending_at(&self, arrived: Instant, deadlines: &Deadlines) -> Option<(Instant, &Wait)> {
        let wait = self.waits.iter().find(|wait| wait.in_inbox.is_some() || wait.has_dialog)?;
        let after = if self.has_dialog() {
            // A person may be looking at it, so the leg lasts for as long as the host lets it.
            deadlines.with_dialog
        } else if self.waits.iter().all(|wait| wait.may_pend) {
            Some(deadlines.wait)
        } else {
            deadlines.last_moment
        };
        Some((arrived + after?, wait))
    }

    pub(super) fn has_dialog(&self) -> bool {
        self.waits.iter().any(|wait| wait.has_dialog)
    }

    /// Whether the store has all of the call, so that its work can be dropped and started again.
    pub(super) fn can_start_afresh(&self) -> bool {
        !self.held && (self.awaits_leg || !self.waits.is_empty())
    }

    /// Whether, besides, nothing more would happen here until the next leg.
    pub(super) fn is_at_rest(&self) -> bool {
        self.can_start_afresh() && self.waits.iter().all(|wait| wait.in_inbox.is_some() && !wait.has_dialog)
    }
}

impl Waiting<'_> {
    /// A person has been pointed to the inbox.
    pub(crate) fn in_inbox(&self, listing: Listing, may_pend: bool) {
        self.change(|wait| {
            wait.in_inbox = Some((Instant::now(), listing));
            wait.may_pend = may_pend;
        });
    }

    pub(crate) fn set_dialog(&self, is_up: bool) {
        self.change(|wait| wait.has_dialog = is_up);
    }

    fn change(&self, change: impl FnOnce(&mut Wait)) {
        if let Some(wait) = self.call.state().waits.iter_mut().find(|wait| wait.question == self.question) {
            change(wait);
        }
        self.call.changed.notify_one();
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.call.state().waits.retain(|wait| wait.question != self.question);
        self.call.changed.notify_one();
    }
}
