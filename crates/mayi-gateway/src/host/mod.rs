//! The host's side of a connection. Only this module knows how each era is asked something.
//!
//! A [`Call`] is what the host wants done. It may take several requests, its *legs*: a retry after
//! `input_required`, or the identical call after *pending*.

mod call;
mod caller;
mod deadline;
mod driver;
mod leg;
mod load;
mod place;
mod profile;
mod response;
mod seat;
mod state;
mod subscriptions;
mod target;
mod tasks;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt as _;
use mayi_core::Digest;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::call::{Asking, Call, Carried, Waiting};
pub(crate) use self::caller::Caller;
pub(crate) use self::deadline::LearnedLimits;
use self::leg::Leg;
pub(crate) use self::leg::Stream;
pub(crate) use self::place::Place;
pub(crate) use self::profile::Profile;
pub(crate) use self::seat::{Reply, Seat};
pub(crate) use self::target::Target;
pub(crate) use self::tasks::{Leases, undeclare as undeclare_tasks};
use crate::ask::Asker;
use crate::connection::Service;
use crate::wire::protocol::{INVALID_REQUEST, METHOD_NOT_FOUND, may_ask};
use crate::wire::{Id, Message, Outbox, OwnIds};
use crate::{Options, Via, lock};

pub(crate) struct Host {
    pub(crate) out: Outbox,
    /// Fires when the connection ends.
    pub(crate) gone: CancellationToken,
    /// Fires when the host sends `initialize`.
    pub(crate) initializing: CancellationToken,
    /// Fires when the process is about to stop. No call then waits on the inbox.
    pub(crate) draining: CancellationToken,
    /// The work that must finish before the process does.
    pub(crate) tasks: TaskTracker,
    pub(crate) options: Arc<Options>,
    pub(crate) caller: Caller,
    pub(crate) asker: Asker,
    /// A random name for this connection, to which a grant can be bound.
    pub(crate) connection: String,
    /// Renews its grants. Not among `tasks`, where that would pass for a call and keep a session alive.
    pub(crate) leases: TaskTracker,
    /// What serves it, under `mayi serve`.
    pub(crate) hub: std::sync::OnceLock<std::sync::Weak<crate::hub::Hub>>,
    subscriptions: subscriptions::Subscriptions,
    /// Which server this is; part of every call's fingerprint.
    scope: String,
    ids: OwnIds,
    load: load::Load,
    /// What a legacy host said in `initialize`.
    session: Mutex<Option<Arc<Profile>>>,
    /// The host's requests that have no response yet, and how to cancel each.
    legs: Mutex<HashMap<Id, Option<oneshot::Sender<Message>>>>,
    /// mayi's requests that have no response yet.
    asked: Mutex<HashMap<Id, oneshot::Sender<Message>>>,
    /// Held calls that wait for their next leg.
    parked: Mutex<HashMap<Digest, Vec<oneshot::Sender<Leg>>>>,
    /// The ids of the waiting tasks that go on here once their question is settled.
    tended: Mutex<HashSet<String>>,
}

impl Host {
    pub(crate) fn new(out: Outbox, options: Arc<Options>, caller: Caller, scope: String) -> Arc<Self> {
        Arc::new(Self {
            out,
            gone: CancellationToken::new(),
            initializing: CancellationToken::new(),
            draining: CancellationToken::new(),
            tasks: TaskTracker::new(),
            asker: Asker::new(options.clone(), caller.clone()),
            leases: TaskTracker::new(),
            connection: mayi_core::random_id::<16>(),
            hub: std::sync::OnceLock::new(),
            subscriptions: subscriptions::Subscriptions::default(),
            options,
            caller,
            scope,
            ids: OwnIds::new(),
            load: load::Load::default(),
            session: Mutex::default(),
            legs: Mutex::default(),
            asked: Mutex::default(),
            parked: Mutex::default(),
            tended: Mutex::default(),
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

    /// Runs `task` at once up to its first wait, so that a message reaches the server before what follows it.
    pub(crate) fn run_in_order(&self, task: impl Future<Output = ()> + Send + 'static) {
        let mut task = Box::pin(task);
        if (&mut task).now_or_never().is_none() {
            self.tasks.spawn(task);
        }
    }

    /// Takes a request: it resumes the call that it belongs to, or starts one that `service` answers.
    pub(crate) fn accept(
        self: &Arc<Self>,
        id: &Id,
        request: Message,
        stream: Option<Stream>,
        service: Service,
    ) {
        let has_stream = stream.is_some();
        let Some(leg) = Leg::open(self, id, &request, stream) else {
            let text = format!("the id {id} belongs to a request that is still in flight");
            return self.out.send(Message::error(Some(id), INVALID_REQUEST, text));
        };
        if request.method() == Some("initialize") {
            *lock(&self.session) = Some(Arc::new(Profile::from_initialize(&request.body())));
            self.initializing.cancel();
        }
        let call = Call::new(self, id, request, has_stream);
        if call.method() == "server/discover" && self.wants_legacy(&call.profile()) {
            let why = "mayi can withdraw this host's dialogs only in a legacy revision: send initialize";
            return leg.respond(call.error(METHOD_NOT_FOUND, why));
        }
        self.run_in_order(async move {
            let leg = if may_ask(call.method()) { state::route(&call, leg).await } else { Some(leg) };
            let Some(leg) = leg else { return };
            let _share = match call.host.load.admit(&call) {
                Ok(share) => share,
                Err(refusal) => return leg.respond(refusal),
            };
            // Boxed: passed by value, the work would take its room three times over.
            driver::drive(&call, leg, &service, Box::pin(tasks::serve(&call, &service))).await;
        });
    }

    /// Whether a decision in the inbox would leave this host's agent stuck behind a modern dialog.
    fn wants_legacy(&self, host: &Profile) -> bool {
        self.options.via == Via::Auto && host.facts().needs_legacy_dialogs && host.shows_forms()
    }

    /// Takes `notifications/cancelled`. Returns `false` if it names no request in flight.
    pub(crate) fn cancel(&self, notice: &Message) -> bool {
        let id = notice.body().get("requestId").and_then(Id::parse);
        let leg = id.and_then(|id| lock(&self.legs).get_mut(&id)?.take());
        leg.is_some_and(|leg| leg.send(notice.clone()).is_ok())
    }

    /// Takes a response to one of mayi's own requests, and gives any other back.
    pub(crate) fn answered(&self, response: Message) -> Option<Message> {
        let Some(id) = response.id().filter(|id| self.ids.made(id)) else { return Some(response) };
        if let Some(waiting) = lock(&self.asked).remove(id) {
            let _ = waiting.send(response);
        }
        None
    }
}
