//! One host: its requests in flight, and mayi's requests to it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt as _;
use mayi_inbox::serving::slow;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::driver::{self, Phase};
use super::load::Load;
use super::parked::ParkedCalls;
use super::subscriptions::Subscriptions;
use super::{Call, Caller, Handler, HostRequest, Profile, Stream, round};
use crate::config::Via;
use crate::context::Context;
use crate::sync::lock;
use crate::wire::protocol::{INVALID_REQUEST, METHOD_NOT_FOUND, may_ask};
use crate::wire::{Id, Message, Outbox, OwnIds};

/// Work on a longer message takes long enough to hold up other callers.
pub(crate) const LARGE_MESSAGE: usize = 64 << 10;

pub(crate) struct Host {
    pub(crate) context: Arc<Context>,
    pub(crate) caller: Caller,
    /// Takes whatever belongs to no request's own [`Stream`].
    pub(crate) out: Outbox,
    /// Fires when the connection ends.
    pub(crate) gone: CancellationToken,
    /// Fires when the host sends `initialize`.
    pub(crate) initializing: CancellationToken,
    /// Under a hub, fires when the host's handshake is over. Its servers' may be over sooner.
    pub(crate) greeted: CancellationToken,
    /// Fires when the process is about to stop. No call then waits on the inbox.
    pub(crate) draining: CancellationToken,
    /// The work that must finish before the process does.
    pub(crate) tasks: TaskTracker,
    /// A random name for this connection, to which a grant can be bound.
    pub(crate) connection: String,
    /// Renews its grants. Not among `tasks`, where that would pass for a call and keep a session alive.
    pub(crate) leases: TaskTracker,
    pub(super) subscriptions: Subscriptions,
    /// Which server this is; part of every call's fingerprint.
    pub(super) scope: String,
    /// Whether it has a connection, and is not made for one hook's or one script's question.
    is_connected: bool,
    pub(super) ids: OwnIds,
    load: Load,
    /// What a legacy host said in `initialize`.
    pub(super) session: Mutex<Option<Arc<Profile>>>,
    /// The host's requests that have no response yet, and how to cancel each.
    pub(super) requests: Mutex<HashMap<Id, Option<oneshot::Sender<Message>>>>,
    /// mayi's requests that have no response yet.
    pub(super) own_requests: Mutex<HashMap<Id, oneshot::Sender<Message>>>,
    pub(super) parked: ParkedCalls,
}

impl Host {
    pub(crate) fn new(out: Outbox, context: Arc<Context>, caller: Caller, scope: String) -> Arc<Self> {
        Self::with(out, context, caller, scope, true)
    }

    pub(super) fn with(
        out: Outbox,
        context: Arc<Context>,
        caller: Caller,
        scope: String,
        is_connected: bool,
    ) -> Arc<Self> {
        Arc::new(Self {
            is_connected,
            context,
            caller,
            out,
            gone: CancellationToken::new(),
            initializing: CancellationToken::new(),
            greeted: CancellationToken::new(),
            draining: CancellationToken::new(),
            tasks: TaskTracker::new(),
            connection: mayi_core::random_id::<16>(),
            leases: TaskTracker::new(),
            subscriptions: Subscriptions::default(),
            scope,
            ids: OwnIds::new(),
            load: Load::default(),
            session: Mutex::default(),
            requests: Mutex::default(),
            own_requests: Mutex::default(),
            parked: ParkedCalls::default(),
        })
    }

    /// What the host said in `initialize`; `None` for a modern host.
    pub(crate) fn session(&self) -> Option<Arc<Profile>> {
        lock(&self.session).clone()
    }

    /// Whether the host has opened no legacy session.
    pub(crate) fn is_modern(&self) -> bool {
        lock(&self.session).is_none()
    }

    /// Which of its caller's open questions count against one limit, if not all. Every agent on this machine is
    /// the same caller, and one must not use up the others' share.
    pub(crate) fn counted_as(&self) -> Option<String> {
        (self.caller == Caller::local())
            .then(|| if self.is_connected { &self.connection } else { &self.scope }.clone())
    }

    /// Runs `task` at once up to its first wait, so that a message reaches the server before what follows it.
    pub(crate) fn run_in_order(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut task = Box::pin(task);
        if (&mut task).now_or_never().is_none() {
            self.tasks.spawn(task);
        }
    }

    /// Takes a request: it resumes the call that it belongs to, or starts one that `handler` serves.
    pub(crate) fn accept(
        self: &Arc<Self>,
        id: &Id,
        message: Message,
        stream: Option<Stream>,
        handler: Arc<dyn Handler>,
    ) {
        let has_stream = stream.is_some();
        let Some(request) = HostRequest::open(self, id, &message, stream) else {
            let text = format!("the id {id} belongs to a request that is still in flight");
            return self.out.send(Message::error(Some(id), INVALID_REQUEST, text));
        };
        if message.method() == Some("initialize") {
            *lock(&self.session) = Some(Arc::new(Profile::from_initialize(&message.body())));
            self.initializing.cancel();
        }
        let call = Call::new(self, id, message, has_stream);
        if call.method() == "server/discover" && self.wants_legacy(&call.profile()) {
            let why = "mayi can withdraw this host's dialogs only in a legacy revision: send initialize";
            return request.respond(call.error(METHOD_NOT_FOUND, why));
        }
        // Over HTTP this process serves others too.
        let is_large = has_stream && call.request.text().len() > LARGE_MESSAGE;
        let task = async move {
            let request =
                if may_ask(call.method()) { round::route(&call, request).await } else { Some(request) };
            let Some(request) = request else { return };
            let _share = match call.host.load.admit(&call) {
                Ok(share) => share,
                Err(refusal) => return request.respond(refusal),
            };
            let work = handler.clone().serve(call.clone());
            driver::drive(&call, Phase::Answering(request), &handler, work).await;
        };
        if is_large { self.run_in_order(slow(task)) } else { self.run_in_order(task) }
    }

    /// Whether a decision in the inbox would leave this host's agent stuck behind a modern dialog.
    fn wants_legacy(&self, host: &Profile) -> bool {
        self.context.settings.via == Via::Auto && host.facts().needs_legacy_dialogs && host.shows_forms()
    }

    /// Takes `notifications/cancelled`. Returns `false` if it names no request in flight.
    pub(crate) fn cancel(&self, notice: &Message) -> bool {
        let id = notice.body().get("requestId").and_then(Id::parse);
        let cancel = id.and_then(|id| lock(&self.requests).get_mut(&id)?.take());
        cancel.is_some_and(|cancel| cancel.send(notice.clone()).is_ok())
    }

    /// Takes a response to one of mayi's own requests, and gives any other back.
    pub(crate) fn answered(&self, response: Message) -> Option<Message> {
        let Some(id) = response.id().filter(|id| self.ids.made(id)) else { return Some(response) };
        if let Some(waiting) = lock(&self.own_requests).remove(id) {
            let _ = waiting.send(response);
        }
        None
    }

    /// How much it holds of each kind. Once its calls have ended, that is nothing.
    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        vec![
            ("running tasks", self.tasks.len()),
            ("bytes in flight", self.load.bytes()),
            ("host requests", lock(&self.requests).len()),
            ("requests to the host", lock(&self.own_requests).len()),
            ("parked calls", self.parked.len()),
        ]
    }
}
