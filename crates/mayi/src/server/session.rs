//! One request, shared by its handler's [`Ask`](super::Ask) and the wrapper that runs the handler.
//!
//! A handler is stopped by never waking it again: the wrapper drops it. So there is no error to swallow.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use mayi_core::Digest;
use mayi_core::form::Dialect;
use rmcp::model::{ClientCapabilities, ProgressToken, ProtocolVersion, RequestId};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::journal::Journal;
use super::memo::{self, Turn};
use super::settings::Values;
use super::{Error, ErrorKind, Settings};
use crate::lock;

pub(super) struct Session {
    pub(super) settings: Arc<Values>,
    pub(super) is_modern: bool,
    /// Whether it came over HTTP with no session, in which `initialize` could have declared anything.
    lacks_session: bool,
    pub(super) dialect: Dialect,
    pub(super) capabilities: ClientCapabilities,
    pub(super) peer: Peer<RoleServer>,
    pub(super) id: RequestId,
    pub(super) progress_token: Option<ProgressToken>,
    pub(super) progress: AtomicU32,
    /// Fires when the client cancels the request.
    pub(super) cancelled: CancellationToken,
    /// Fires when the wrapper has dropped the handler.
    pub(super) ended: CancellationToken,
    pub(super) journal: Mutex<Journal>,
    pub(super) turns: Mutex<HashMap<String, Arc<Turn>>>,
    /// What to say if the state outgrows its limit.
    pub(super) overflow: Mutex<Option<String>>,
    /// How many futures wait to be dropped with the handler, and how many ever did.
    parked: AtomicUsize,
    ever_parked: AtomicUsize,
    /// How many `remember` closures are at work, and must not be cut off.
    working: AtomicUsize,
    changed: Notify,
}

/// One request to the client.
pub(super) struct Request<'a> {
    pub(super) scope: &'a str,
    pub(super) key: Option<&'a str>,
    pub(super) method: &'static str,
    pub(super) params: Value,
    /// Not part of the request's identity, since it is new on each run.
    pub(super) elicitation_id: Option<&'a str>,
}

/// The client's result for a [`Request`].
pub(super) struct Reply {
    pub(super) result: Value,
    /// Where the journal has it, on a modern request.
    pub(super) slot: Option<String>,
}

impl Session {
    pub(super) fn new(settings: &Settings, context: &RequestContext<RoleServer>) -> Self {
        let revision = context.protocol_version().unwrap_or(ProtocolVersion::V_2025_11_25);
        let client = context.client_info().map(|client| client.name).unwrap_or_default();
        let http = context.extensions.get::<http::request::Parts>();
        Self {
            settings: settings.0.clone(),
            is_modern: revision.as_str() >= ProtocolVersion::V_2026_07_28.as_str(),
            lacks_session: http.is_some_and(|request| !request.headers.contains_key("mcp-session-id")),
            dialect: Dialect::of(revision.as_str(), &client),
            capabilities: context.client_capabilities().unwrap_or_default(),
            peer: context.peer.clone(),
            id: context.id.clone(),
            progress_token: context.meta.get_progress_token(),
            progress: AtomicU32::new(0),
            cancelled: context.ct.clone(),
            ended: CancellationToken::new(),
            journal: Mutex::default(),
            turns: Mutex::default(),
            overflow: Mutex::default(),
            parked: AtomicUsize::new(0),
            ever_parked: AtomicUsize::new(0),
            working: AtomicUsize::new(0),
            changed: Notify::new(),
        }
    }

    pub(super) fn shows_links(&self) -> bool {
        self.capabilities.elicitation.as_ref().is_some_and(|modes| modes.url.is_some())
    }

    /// A bare `elicitation: {}` means forms.
    pub(super) fn shows_forms(&self) -> bool {
        self.capabilities
            .elicitation
            .as_ref()
            .is_some_and(|modes| modes.form.is_some() || modes.url.is_none())
    }

    pub(super) fn require(&self, is_declared: bool, needed: impl FnOnce() -> Value) -> Result<(), Error> {
        if is_declared {
            return Ok(());
        }
        let capabilities = needed();
        let message = format!("This needs a capability that the client did not declare: {capabilities}");
        if !self.is_modern {
            let hint = " (a legacy client over HTTP can be asked only if the server keeps sessions)";
            return Err(Error::of(
                ErrorKind::Unsupported,
                message + if self.lacks_session { hint } else { "" },
            ));
        }
        let data = serde_json::json!({"requiredCapabilities": capabilities});
        let code = rmcp::model::ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY;
        Err(Error::protocol(ErrorKind::Unsupported, ErrorData::new(code, message, Some(data))))
    }

    /// The name of the next thing with this identity, which is the same on each run.
    ///
    /// What a `remember` closure asks is counted apart. Later runs skip the closure, and a like question
    /// after it would otherwise move up into its slot and take its answer.
    pub(super) fn slot(&self, identity: &[&str]) -> String {
        let within = memo::innermost();
        lock(&self.journal).slot(Digest::of(&[&[within.as_str()], identity].concat()))
    }

    /// The client's result from an earlier round. Without one, the request joins the next round.
    pub(super) async fn replay(&self, request: Request<'_>) -> Result<Reply, Error> {
        let Request { scope, key, method, mut params, elicitation_id } = request;
        let slot = self.slot(&[scope, key.unwrap_or_default(), method, &params.to_string()]);
        {
            let mut journal = lock(&self.journal);
            if let Some(result) = journal.answer(&slot) {
                return Ok(Reply { result, slot: Some(slot) });
            }
            elicitation_id.inspect(|id| params["elicitationId"] = (*id).into());
            journal.ask(&slot, key, Value::from_iter([("method", method.into()), ("params", params)]));
        }
        let _retract = OnDrop(|| lock(&self.journal).retract(&slot));
        Err(self.park().await)
    }

    /// Asks for the handler to be dropped. It returns only to a task that outlives the handler.
    pub(super) async fn park(&self) -> Error {
        self.ever_parked.fetch_add(1, Ordering::SeqCst);
        let _parked = self.count(&self.parked);
        self.ended.cancelled().await;
        Error::ended()
    }

    /// Runs `work`, and keeps the handler alive until it is done or itself waits for an answer, which
    /// fires `stalled`.
    pub(super) async fn shield<T>(&self, work: impl Future<Output = T>, stalled: &CancellationToken) -> T {
        let (mut work, mut working) = (pin!(work), Some(self.count(&self.working)));
        poll_fn(|context| {
            let before = self.ever_parked.load(Ordering::SeqCst);
            let poll = work.as_mut().poll(context);
            if working.take_if(|_| self.ever_parked.load(Ordering::SeqCst) != before).is_some() {
                stalled.cancel();
            }
            poll
        })
        .await
    }

    fn count<'a>(&'a self, counter: &'a AtomicUsize) -> OnDrop<impl FnMut() + 'a> {
        counter.fetch_add(1, Ordering::SeqCst);
        self.changed.notify_one();
        OnDrop(move || {
            counter.fetch_sub(1, Ordering::SeqCst);
            self.changed.notify_one();
        })
    }

    /// Completes when the handler can go no further in this request.
    pub(super) async fn stopped(&self) {
        let is_stuck = || self.parked.load(Ordering::SeqCst) > 0 && self.working.load(Ordering::SeqCst) == 0;
        while !is_stuck() {
            self.changed.notified().await;
        }
    }
}

pub(super) struct OnDrop<F: FnMut()>(pub(super) F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}
