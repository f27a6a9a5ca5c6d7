//! One server behind the hub, which is started again whenever it ends.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use mayi_core::Digest;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;

use super::claims::Claims;
use super::personal::PersonalAccess;
use crate::call::{Call, Host, Profile};
use crate::config::{Named, Server};
use crate::context::health::Part;
use crate::gate::Gates;
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::Shutdown;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, LISTS};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A server that has run for this long starts again from the first pause.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// How long lists wait for a server's first start. The host is told when a slower one is up.
const LISTS_WAIT: Duration = Duration::from_secs(10);
const CALLS_WAIT: Duration = Duration::from_secs(45);

pub(crate) struct Member {
    pub(crate) named: Named,
    pub(crate) claims: Mutex<Claims>,
    /// Its lists that took longer than a host would wait, by their method.
    pub(crate) late: Mutex<HashMap<&'static str, LateList>>,
    pub(super) personal: Option<PersonalAccess>,
    profile: Arc<Profile>,
    state: Mutex<State>,
    /// Fires when its first start has succeeded or failed.
    tried: CancellationToken,
    /// What the host has asked for, which a restarted server must be told again.
    wishes: Mutex<Wishes>,
    added: Instant,
    others: Weak<dyn Gates>,
    shutdown: Shutdown,
}

pub(crate) struct LateList {
    /// As it was last read.
    pub(crate) entries: Vec<String>,
    pub(crate) is_being_read: bool,
}

enum State {
    Starting,
    Up(Arc<Relay>),
    Down(String),
    /// It takes each person's own credentials, and this one has given none.
    Unconnected,
}

#[derive(Clone, Default)]
struct Wishes {
    log_level: Option<String>,
    resources: BTreeSet<String>,
}

impl Member {
    pub(crate) fn start(
        host: &Arc<Host>,
        profile: Arc<Profile>,
        named: Named,
        others: Weak<dyn Gates>,
        shutdown: Shutdown,
    ) -> Arc<Self> {
        let member = Arc::new(Self {
            personal: PersonalAccess::of(host, &named),
            named,
            claims: Mutex::default(),
            late: Mutex::default(),
            profile,
            state: Mutex::new(State::Starting),
            tried: CancellationToken::new(),
            wishes: Mutex::default(),
            added: Instant::now(),
            others,
            shutdown,
        });
        tokio::spawn(member.clone().supervise(host.clone()));
        member
    }

    pub(crate) fn stop(&self) {
        self.shutdown.closing.cancel();
        self.shutdown.hurry.cancel();
    }

    /// The server, if it is up.
    pub(crate) fn now(&self) -> Option<Arc<Relay>> {
        if let State::Up(server) = &*lock(&self.state) { Some(server.clone()) } else { None }
    }

    /// The server, if it is up or gets there within its first moments.
    pub(crate) async fn soon(&self) -> Option<Arc<Relay>> {
        timeout_at(self.added + LISTS_WAIT, self.started()).await.ok()?.ok()
    }

    pub(crate) async fn started(&self) -> Result<Arc<Relay>, String> {
        self.tried.cancelled().await;
        match &*lock(&self.state) {
            State::Up(server) => Ok(server.clone()),
            State::Down(why) => Err(why.clone()),
            State::Starting => Err("it is still starting".into()),
            State::Unconnected => Err("the user has not connected their account there".into()),
        }
    }

    pub(crate) fn is_unconnected(&self) -> bool {
        matches!(*lock(&self.state), State::Unconnected)
    }

    /// Returns the state before.
    fn enter(&self, state: State) -> State {
        let before = std::mem::replace(&mut *lock(&self.state), state);
        self.tried.cancel();
        self.personal.iter().for_each(PersonalAccess::note_tried);
        before
    }

    /// The server for `call`, or the response that says why there is none.
    pub(crate) async fn reach(&self, call: &Arc<Call>) -> Result<Arc<Relay>, Message> {
        if let Some(personal) = &self.personal {
            Box::pin(personal.connect(call)).await?;
        }
        let started = call.cancelled.run_until_cancelled(timeout(CALLS_WAIT, self.started())).await;
        let started = started
            .ok_or_else(|| call.cancelled_response())?
            .unwrap_or_else(|_| Err("it is still starting".into()));
        started.map_err(|why| unavailable(call, &self.named.name, &why))
    }

    /// See [`Relay::pass`].
    pub(crate) async fn pass(&self, call: &Arc<Call>, request: Message, step: &str) -> Message {
        let server = match self.reach(call).await {
            Ok(server) => server,
            Err(refusal) => return refusal,
        };
        // The host's input goes on for the other servers' sake, so a call waits here for one that is behind.
        match call.cancelled.run_until_cancelled(server.upstream.room()).await {
            Some(()) => server.pass(call, request, step).await,
            None => call.cancelled_response(),
        }
    }

    pub(crate) async fn set_log_level(&self, level: String) {
        lock(&self.wishes).log_level = Some(level.clone());
        if let Some(server) = self.now() {
            let _ = timeout(LISTS_WAIT, server.set_log_level(&self.profile, level)).await;
        }
    }

    pub(crate) async fn watch_resource(&self, uri: String, wanted: bool) -> bool {
        lock(&self.wishes).resources.remove(&uri);
        let Some(server) = self.now() else { return !wanted };
        let is_done = server.watch_resource(self.profile.clone(), uri.clone(), wanted).await;
        lock(&self.wishes).resources.extend((wanted && is_done).then_some(uri));
        is_done
    }

    async fn supervise(self: Arc<Self>, host: Arc<Host>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let (started, mut was_tried) = (Instant::now(), true);
            let why = match (&self.personal, &self.named.personal) {
                (Some(personal), _) => {
                    let life = self.shutdown.closing.run_until_cancelled(self.run_as(personal, &host));
                    match host.gone.run_until_cancelled(life).await.flatten() {
                        Some(Some(why)) => why,
                        Some(None) => continue,
                        None => return,
                    }
                }
                (None, Some(_)) => {
                    self.enter(State::Down(
                        "it takes each person's own credentials, and this caller has no person".into(),
                    ));
                    return;
                }
                (None, None) => match host.context.restarts.may_try(&self.start_key(), &host.connection) {
                    Ok(()) => self.run(&host, &self.named.server, self.shutdown.child()).await,
                    Err(why) => {
                        was_tried = false;
                        why
                    }
                },
            };
            let was_up = matches!(self.enter(State::Down(why.clone())), State::Up(_));
            if host.gone.is_cancelled() || self.shutdown.closing.is_cancelled() {
                return;
            }
            // One person's credentials may be all that is wrong.
            if self.personal.is_none() {
                host.context.health.note_failure(Part::Server, &self.named.name, &why);
            }
            if self.personal.is_none() && was_tried && !was_up {
                host.context.restarts.note_failure(self.start_key(), &host.connection, &why);
            }
            if was_up {
                announce(&host);
            }
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            if was_tried {
                tracing::warn!("{}: {why}; starting it again in {pause:?}", self.named.name);
            }
            let waited =
                host.gone.run_until_cancelled(self.shutdown.closing.run_until_cancelled(sleep(pause))).await;
            if waited.flatten().is_none() {
                return;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The same for those who start it in the same way. A server may refuse only some hosts.
    fn start_key(&self) -> Digest {
        let Profile { revision, capabilities, .. } = &*self.profile;
        Digest::of(&[
            &self.named.server.identity(Some(&self.named.name)),
            revision,
            &capabilities.to_string(),
        ])
    }

    /// One life of the server under a person's credentials. Returns how it ended, or `None` if they changed.
    async fn run_as(&self, personal: &PersonalAccess, host: &Arc<Host>) -> Option<String> {
        let credentials = match personal.account.credentials().await {
            Ok(credentials) => credentials,
            Err(error) => return Some(error.to_string()),
        };
        let (id, shutdown) = (credentials.as_ref().map(|it| it.id.clone()), self.shutdown.child());
        personal.begin_with(id.clone());
        let life = async {
            let Some(credentials) = &credentials else {
                if !matches!(self.enter(State::Unconnected), State::Starting) {
                    announce(host);
                }
                return std::future::pending().await;
            };
            self.run(host, &personal.account.server(credentials), shutdown.clone()).await
        };
        tokio::select! {
            biased;
            why = life => Some(why),
            () = personal.changes_from(id.as_deref()) => {
                shutdown.hurry.cancel();
                *lock(&self.state) = State::Down("its credentials have just changed".into());
                None
            }
        }
    }

    /// One life of the server. Returns how it ended.
    async fn run(&self, host: &Arc<Host>, server: &Server, shutdown: Shutdown) -> String {
        let name = Some(self.named.name.clone());
        let server = match Relay::start(host, server, name, Some(self.others.clone()), shutdown.clone()) {
            Ok(server) => server,
            Err(error) => return error.to_string(),
        };
        if let Err(why) = server.join(&self.profile).await {
            shutdown.hurry.cancel();
            server.ended().await;
            return why;
        }
        host.context.restarts.note_success(&self.start_key());
        lock(&self.late).clear();
        let before = self.enter(State::Up(server.clone()));
        if !matches!(before, State::Starting) || self.added.elapsed() >= LISTS_WAIT {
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
pub(crate) fn announce(host: &Host) {
    if !host.greeted.is_cancelled() {
        return;
    }
    LISTS.into_iter().for_each(|(feature, _)| host.announce(feature));
}

fn unavailable(call: &Call, server: &str, why: &str) -> Message {
    call.error(
        INTERNAL_ERROR,
        format!("The server {server:?} is not available ({why}). mayi keeps trying it."),
    )
}
