//! One [`Connection`] over HTTP: a legacy session, or all the modern requests of one caller.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use tokio::sync::oneshot;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::params::Params;
use super::refusal::Refusal;
use crate::call::Caller;
use crate::config::ListenSettings;
use crate::front::connection::Connection;
use crate::sync::lock;
use crate::wire::{Drain, Id, Message};

const SHORTEST_KEEP_ALIVE: Duration = Duration::from_millis(50);

pub(super) struct Session {
    /// `None` for modern requests.
    id: Option<String>,
    pub(super) connection: Connection,
    pub(super) params: Params,
    /// Fires to end the session.
    pub(super) ending: CancellationToken,
    settings: Arc<ListenSettings>,
    /// What belongs to no request. A modern host has no stream for that.
    strays: Option<tokio::sync::Mutex<Drain>>,
    state: Mutex<State>,
}

struct State {
    /// When it was last seen in use.
    used: Instant,
    /// When the host was last there.
    heard: Instant,
    exchanges: usize,
    /// Those of the exchanges that have no end to wait for.
    endless: usize,
    /// Fires when the stream that GET opened has ended or must.
    watcher: Option<CancellationToken>,
    /// How to cancel each legacy request. Here, and not with its stream: a disconnect does not cancel it.
    cancels: Vec<(Id, oneshot::Sender<Message>)>,
}

/// A POST that has not been answered in full.
pub(super) struct Exchange {
    pub(super) session: Arc<Session>,
    endless: bool,
}

/// The stream that GET opened.
pub(super) struct Watch {
    pub(super) session: Arc<Session>,
    pub(super) replaced: CancellationToken,
}

impl Session {
    pub(super) fn new(
        id: Option<String>,
        connection: Connection,
        strays: Drain,
        settings: Arc<ListenSettings>,
    ) -> Self {
        let (now, strays) = (Instant::now(), id.is_some().then(|| strays.into()));
        let state =
            State { used: now, heard: now, exchanges: 0, endless: 0, watcher: None, cancels: Vec::new() };
        let (params, ending) = (Params::default(), CancellationToken::new());
        Self { id, connection, params, ending, settings, strays, state: Mutex::new(state) }
    }

    pub(super) fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    pub(super) fn caller(&self) -> &Caller {
        &self.connection.host.caller
    }

    pub(super) fn keep_alive(&self) -> Duration {
        self.settings.keep_alive.0.max(SHORTEST_KEEP_ALIVE)
    }

    /// How many calls run, wait or are held.
    pub(super) fn calls(&self) -> usize {
        self.connection.host.tasks.len()
    }

    /// Room is kept for a request that follows up on a call, so that a full session can still end its calls.
    pub(super) fn exchange(self: &Arc<Self>, is_follow_up: bool) -> Result<Exchange, Refusal> {
        let (mut state, most) = (lock(&self.state), self.settings.max_calls.get());
        let taken = if is_follow_up { state.exchanges / 2 } else { state.exchanges.max(self.calls()) };
        if taken >= most {
            let why = format!("{most} calls are in flight already (listen.max_calls)");
            return Err(Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, why, 1));
        }
        if self.connection.is_behind() && !is_follow_up {
            let why = "the server is not reading its input";
            return Err(Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, 1));
        }
        state.exchanges += 1;
        Ok(Exchange { session: self.clone(), endless: false })
    }

    pub(super) fn await_cancellation(&self, id: Id, cancel: oneshot::Sender<Message>) {
        let cancels = &mut lock(&self.state).cancels;
        cancels.retain(|(_, cancel)| !cancel.is_closed());
        cancels.push((id, cancel));
    }

    /// Takes a legacy host's notification or response.
    pub(super) fn tell(&self, message: Message) {
        let mut state = lock(&self.state);
        state.touch();
        if message.method() == Some("notifications/cancelled") {
            let id = message.body().get("requestId").and_then(Id::parse);
            // Where requests share the id, all go: to run one that was cancelled is the worse mistake.
            for (_, cancel) in state.cancels.extract_if(.., |(its, _)| Some(&*its) == id.as_ref()) {
                let _ = cancel.send(message.clone());
            }
            return;
        }
        drop(state);
        if message.method().is_none() || !self.connection.is_behind() {
            self.connection.on_message(message, None);
        }
    }

    /// The next message that belongs to no request, or `None` once the session has ended. Safe to cancel.
    pub(super) async fn stray(&self) -> Option<Message> {
        let mut strays = self.strays.as_ref()?.lock().await;
        loop {
            // A response without a request has no stream that may carry it.
            let message = strays.next().await?;
            if message.method().is_some() {
                return Some(message);
            }
        }
    }

    pub(super) fn watch(self: Arc<Self>) -> Watch {
        let replaced = CancellationToken::new();
        lock(&self.state).watcher.replace(replaced.clone()).inspect(CancellationToken::cancel);
        Watch { session: self, replaced }
    }

    pub(super) fn has_watcher(&self) -> bool {
        lock(&self.state).has_watcher()
    }

    /// Whether only subscriptions are left.
    pub(super) fn is_drained(&self) -> bool {
        let state = lock(&self.state);
        state.exchanges.max(self.calls()) <= state.endless
    }

    /// `None` while it has a call. Else the lowest is the one to end first.
    pub(super) fn worth(&self) -> Option<(bool, Instant)> {
        let state = lock(&self.state);
        (state.exchanges == 0 && self.calls() == 0).then(|| (state.has_watcher(), state.used))
    }

    /// To be asked regularly: it notes whether the session is in use.
    pub(super) fn has_expired(&self) -> bool {
        let (mut state, idle) = (lock(&self.state), self.settings.idle.0);
        if state.exchanges > 0 || state.has_watcher() {
            state.touch();
        } else if self.calls() > 0 {
            state.used = Instant::now();
            // Else a server that never responds would keep a session whose host is long gone.
            if state.heard.elapsed() > idle + self.connection.host.context.settings.expire {
                state.cancels.clear();
            }
        } else {
            return state.used.elapsed() > idle;
        }
        false
    }
}

impl State {
    fn touch(&mut self) {
        self.heard = Instant::now();
        self.used = self.heard;
    }

    fn has_watcher(&self) -> bool {
        self.watcher.as_ref().is_some_and(|ended| !ended.is_cancelled())
    }
}

impl Exchange {
    pub(super) fn mark_endless(&mut self) {
        self.endless = true;
        lock(&self.session.state).endless += 1;
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let mut state = lock(&self.session.state);
        state.exchanges -= 1;
        state.endless -= usize::from(self.endless);
        state.touch();
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.replaced.cancel();
    }
}
