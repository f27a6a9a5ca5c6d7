//! One server behind the hub, which is started again whenever it ends.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::resources::Claims;
use crate::config::Named;
use crate::host::{Call, Host, Profile};
use crate::upstream::Leash;
use crate::wire::Message;
use crate::wire::protocol::LISTS;
use crate::{Gateway, lock};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that has run for this long starts again from the first pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long lists wait for a server's first start. The host is told when a slower one is up.
const LISTS_WAIT: Duration = Duration::from_secs(10);
const CALLS_WAIT: Duration = Duration::from_secs(45);

pub(super) struct Member {
    pub(super) named: Named,
    pub(super) claims: Mutex<Claims>,
    profile: Arc<Profile>,
    state: watch::Sender<State>,
    /// What the host has asked for, which a restarted server must be told again.
    wishes: Mutex<Wishes>,
    added: Instant,
    leash: Leash,
}

#[derive(Clone)]
enum State {
    Starting,
    Up(Arc<Gateway>),
    Down(String),
}

#[derive(Clone, Default)]
struct Wishes {
    log_level: Option<String>,
    resources: BTreeSet<String>,
}

impl Member {
    pub(super) fn start(host: &Arc<Host>, profile: Arc<Profile>, named: Named, leash: Leash) -> Arc<Self> {
        let member = Arc::new(Self {
            named,
            claims: Mutex::default(),
            profile,
            state: watch::Sender::new(State::Starting),
            wishes: Mutex::default(),
            added: Instant::now(),
            leash,
        });
        tokio::spawn(member.clone().supervise(host.clone()));
        member
    }

    pub(super) fn stop(&self) {
        self.leash.closing.cancel();
        self.leash.hurry.cancel();
    }

    /// The server, if it is up.
    pub(super) fn now(&self) -> Option<Arc<Gateway>> {
        if let State::Up(server) = &*self.state.borrow() { Some(server.clone()) } else { None }
    }

    /// The server, if it is up or gets there within its first moments.
    pub(super) async fn soon(&self) -> Option<Arc<Gateway>> {
        timeout_at(self.added + LISTS_WAIT, self.started()).await.ok()?.ok()
    }

    pub(super) async fn started(&self) -> Result<Arc<Gateway>, String> {
        let mut state = self.state.subscribe();
        match state.wait_for(|state| !matches!(state, State::Starting)).await.as_deref() {
            Ok(State::Up(server)) => Ok(server.clone()),
            Ok(State::Down(why)) => Err(why.clone()),
            _ => Err("it was stopped".into()),
        }
    }

    /// The server for `call`, or the response that says why there is none.
    pub(super) async fn reach(&self, call: &Call) -> Result<Arc<Gateway>, Message> {
        let started = call.cancelled.run_until_cancelled(timeout(CALLS_WAIT, self.started())).await;
        let started =
            started.ok_or_else(|| call.last_word())?.unwrap_or_else(|_| Err("it is still starting".into()));
        started.map_err(|why| super::unavailable(call, &self.named.name, &why))
    }

    /// See [`Gateway::pass`].
    pub(super) async fn pass(&self, call: &Arc<Call>, request: Message, step: &str) -> Message {
        let server = match self.reach(call).await {
            Ok(server) => server,
            Err(refusal) => return refusal,
        };
        // The host's input goes on for the other servers' sake, so a call waits here for one that is behind.
        match call.cancelled.run_until_cancelled(server.upstream.out.room()).await {
            Some(()) => server.pass(call, request, step).await,
            None => call.last_word(),
        }
    }

    pub(super) async fn set_log_level(&self, level: String) {
        lock(&self.wishes).log_level = Some(level.clone());
        if let Some(server) = self.now() {
            let _ = timeout(LISTS_WAIT, server.set_log_level(&self.profile, level)).await;
        }
    }

    pub(super) async fn watch_resource(&self, uri: String, wanted: bool) -> bool {
        lock(&self.wishes).resources.remove(&uri);
        let Some(server) = self.now() else { return !wanted };
        let is_done = server.watch_resource(self.profile.clone(), uri.clone(), wanted).await;
        lock(&self.wishes).resources.extend((wanted && is_done).then_some(uri));
        is_done
    }

    async fn supervise(self: Arc<Self>, host: Arc<Host>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let why = self.run(&host).await;
            let was_up = matches!(self.state.send_replace(State::Down(why.clone())), State::Up(_));
            if host.gone.is_cancelled() || self.leash.closing.is_cancelled() {
                return;
            }
            if was_up {
                announce(&host);
            }
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            tracing::warn!("{}: {why}; starting it again in {pause:?}", self.named.name);
            let waited =
                host.gone.run_until_cancelled(self.leash.closing.run_until_cancelled(sleep(pause))).await;
            if waited.flatten().is_none() {
                return;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// One life of the server. Returns how it ended.
    async fn run(&self, host: &Arc<Host>) -> String {
        let (leash, name) = (self.leash.child(), Some(self.named.name.clone()));
        let server = match Gateway::start(host, &self.named.server, name, true, leash.clone()) {
            Ok(server) => server,
            Err(error) => return error.to_string(),
        };
        if let Err(why) = server.join(&self.profile).await {
            leash.hurry.cancel();
            server.ended().await;
            return why.trim_start_matches("mayi: ").into();
        }
        let before = self.state.send_replace(State::Up(server.clone()));
        if matches!(before, State::Down(_)) || self.added.elapsed() >= LISTS_WAIT {
            announce(host);
        }
        let Wishes { log_level, resources } = lock(&self.wishes).clone();
        if let Some(level) = log_level {
            server.set_log_level(&self.profile, level).await;
        }
        for uri in resources {
            server.watch_resource(self.profile.clone(), uri, true).await;
        }
        server.ended().await
    }
}

/// Tells the host that any list may have changed.
pub(super) fn announce(host: &Host) {
    LISTS.into_iter().for_each(|(feature, _)| host.announce(feature));
}
