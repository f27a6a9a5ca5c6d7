//! Every caller's sessions: bounded, expiring, and never shared.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::StatusCode;
use mayi_core::random_id;
use tokio::time::sleep;
use tokio_util::task::TaskTracker;

use super::refusal::Refusal;
use super::session::Session;
use crate::call::Caller;
use crate::config::ListenSettings;
use crate::context::Context;
use crate::context::health::Part;
use crate::front::connection::Connection;
use crate::front::{Offer, Role};
use crate::sync::lock;
use crate::wire::Outbox;

/// What waits for a host to open a stream.
const STRAY_BYTES: usize = 256 << 10;
/// An ended session has its servers for a few seconds more.
const MOST_CLOSING: usize = 256;
const DRAIN_POLL: Duration = Duration::from_millis(25);

pub(super) struct Sessions {
    context: Arc<Context>,
    offer: Offer,
    settings: Arc<ListenSettings>,
    table: Mutex<Table>,
    /// Held while a session is opened, and while they are all closed.
    opening: Mutex<()>,
    /// One task for each session, until its servers have ended.
    running: TaskTracker,
    draining: AtomicBool,
}

/// By caller first, so that no id can find another caller's session.
#[derive(Default)]
struct Table {
    by_caller: HashMap<Caller, HashMap<String, Arc<Session>>>,
    count: usize,
}

/// The key of a caller's modern requests.
const MODERN: &str = "";

impl Table {
    fn all(&self) -> impl Iterator<Item = &Arc<Session>> {
        self.by_caller.values().flat_map(HashMap::values)
    }

    fn end(&mut self, session: &Session) {
        session.ending.cancel();
        let key = session.id().unwrap_or(MODERN);
        let Some(own) = self.by_caller.get_mut(session.caller()) else { return };
        if own.get(key).is_some_and(|found| std::ptr::eq(&**found, session)) {
            own.remove(key);
            self.count -= 1;
        }
        if own.is_empty() {
            self.by_caller.remove(session.caller());
        }
    }
}

impl Sessions {
    pub(super) fn new(context: Arc<Context>, offer: Offer, settings: Arc<ListenSettings>) -> Arc<Self> {
        let (table, opening, running, draining) = Default::default();
        Arc::new(Self { context, offer, settings, table, opening, running, draining })
    }

    fn get(&self, caller: &Caller, key: &str) -> Option<Arc<Session>> {
        lock(&self.table).by_caller.get(caller)?.get(key).cloned()
    }

    /// A legacy session of this caller's.
    pub(super) fn find(&self, caller: &Caller, id: &str) -> Option<Arc<Session>> {
        self.get(caller, id).filter(|_| id != MODERN)
    }

    pub(super) fn modern(self: &Arc<Self>, caller: &Caller) -> Result<Arc<Session>, Refusal> {
        self.get(caller, MODERN).map_or_else(|| self.open(caller, None), Ok)
    }

    pub(super) fn has_modern(&self, caller: &Caller) -> bool {
        self.get(caller, MODERN).is_some()
    }

    pub(super) fn open_legacy(self: &Arc<Self>, caller: &Caller) -> Result<Arc<Session>, Refusal> {
        self.open(caller, Some(self.context.nodes.mark(random_id::<16>())))
    }

    fn open(self: &Arc<Self>, caller: &Caller, id: Option<String>) -> Result<Arc<Session>, Refusal> {
        let _alone = lock(&self.opening);
        // Another of the caller's first requests may have come first.
        if let Some(session) = self.get(caller, MODERN).filter(|_| id.is_none()) {
            return Ok(session);
        }
        if self.running.is_closed() {
            return Err(Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, "this server is stopping", 1));
        }
        let mut table = lock(&self.table);
        if self.running.len() >= table.count + MOST_CLOSING {
            return Err(Refusal::for_now(
                StatusCode::SERVICE_UNAVAILABLE,
                "too many sessions are closing",
                1,
            ));
        }
        self.make_room(&mut table, caller)?;
        // Starting a process takes a while, and every request needs the table.
        drop(table);
        let (out, strays) = Outbox::shedding(STRAY_BYTES);
        let connection = Connection::open(self.context.clone(), &self.offer, caller.clone(), out);
        let connection = connection.map_err(|error| {
            tracing::error!("{error}");
            if let Role::Wrap(server) = &self.offer.role {
                let name = self.context.settings.name.clone().unwrap_or_else(|| server.label());
                self.context.health.note_failure(Part::Server, &name, &error.to_string());
            }
            Refusal::new(StatusCode::BAD_GATEWAY, error)
        })?;
        let key = id.clone().unwrap_or_else(|| MODERN.into());
        let session = Arc::new(Session::new(id, connection, strays, self.settings.clone()));
        let mut table = lock(&self.table);
        table.by_caller.entry(caller.clone()).or_default().insert(key, session.clone());
        table.count += 1;
        self.running.spawn(self.clone().attend(session.clone()));
        Ok(session)
    }

    /// Most hosts never end their sessions, so at a limit the one that was idle longest makes way.
    fn make_room(&self, table: &mut Table, caller: &Caller) -> Result<(), Refusal> {
        let (each, all) = (self.settings.max_sessions_per_caller.get(), self.settings.max_sessions.get());
        let (spare, status, most, limit) = match table.by_caller.get(caller) {
            Some(own) if own.len() >= each => {
                (idlest(own.values()), StatusCode::TOO_MANY_REQUESTS, each, "max_sessions_per_caller")
            }
            _ if table.count >= all => {
                (idlest(table.all()), StatusCode::SERVICE_UNAVAILABLE, all, "max_sessions")
            }
            _ => return Ok(()),
        };
        let full =
            || Refusal::for_now(status, format_args!("all {most} sessions are busy (listen.{limit})"), 5);
        table.end(&*spare.ok_or_else(full)?);
        Ok(())
    }

    async fn attend(self: Arc<Self>, session: Arc<Session>) {
        if let Some(how) = session.ending.run_until_cancelled(session.connection.lost()).await {
            tracing::warn!("{how}");
        }
        self.end(&session);
        // Boxed, so that a session does not pay for its size while it lasts.
        Box::pin(session.connection.close()).await;
    }

    pub(super) fn end(&self, session: &Session) {
        lock(&self.table).end(session);
    }

    /// Ends up to `most` of those that have no call. Returns whether there was any.
    pub(super) fn end_idlest(&self, most: usize) -> bool {
        let mut table = lock(&self.table);
        for ended in 0..most {
            let Some(session) = idlest(table.all()) else { return ended > 0 };
            table.end(&session);
        }
        true
    }

    pub(super) fn end_if(&self, is_over: impl Fn(&Session) -> bool) {
        let mut table = lock(&self.table);
        let over: Vec<_> = table.all().filter(|session| is_over(session)).cloned().collect();
        over.iter().for_each(|session| table.end(session));
    }

    pub(super) fn sum(&self, count: impl Fn(&Session) -> usize) -> usize {
        lock(&self.table).all().map(|session| count(session)).sum()
    }

    pub(super) fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Waits for the calls in flight. One that waits on the inbox returns *pending*, and its question stays.
    pub(super) async fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
        loop {
            lock(&self.table).all().for_each(|session| session.connection.host.draining.cancel());
            if lock(&self.table).all().all(|session| session.is_drained()) {
                return;
            }
            sleep(DRAIN_POLL).await;
        }
    }

    pub(super) async fn close(&self) {
        {
            let _alone = lock(&self.opening);
            self.running.close();
            self.end_if(|_| true);
        }
        self.running.wait().await;
    }
}

fn idlest<'a>(sessions: impl Iterator<Item = &'a Arc<Session>>) -> Option<Arc<Session>> {
    let idle = sessions.filter_map(|session| Some((session.worth()?, session)));
    idle.min_by_key(|(worth, _)| *worth).map(|(_, session)| session.clone())
}
