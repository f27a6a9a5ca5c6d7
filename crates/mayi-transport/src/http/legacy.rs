//! The legacy handshake: finding the transport that the server speaks, and renewing a session that ended.

use std::sync::{Arc, Mutex};

use tokio::time::timeout;

use super::failed::Failed;
use super::reply::Refusal;
use super::session::Session;
use super::{Connection, PATIENCE, streams};
use crate::wire::{Id, Message};
use crate::{Failure, lock};

pub(super) const INITIALIZED: &str = "notifications/initialized";
const METHOD_NOT_FOUND: i64 = -32601;

pub(super) struct Legacy {
    connection: Arc<Connection>,
    session: Mutex<Arc<Session>>,
    /// The `initialize` that the server took. Locked during a renewal.
    greeting: tokio::sync::Mutex<Option<Message>>,
}

impl Legacy {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        let session = Mutex::new(Session::new(&connection, None, false));
        Self { connection, session, greeting: tokio::sync::Mutex::default() }
    }

    pub(super) async fn request(&self, id: &Id, request: &Message) -> Result<Message, Failed> {
        match request.method() {
            Some("initialize") => self.initialize(id, request).await,
            _ => match self.attempt(id, request).await {
                Err(Failed::Expired(_)) => self.attempt(id, request).await,
                response => response,
            },
        }
    }

    pub(super) async fn notify(&self, notice: &Message) -> Result<(), String> {
        // It is about this session, so a new one would have no use for it.
        let session = self.current();
        let sent = session.post(notice).await;
        if notice.method() == Some(INITIALIZED) {
            streams::listen(&session).await;
        }
        sent.map(drop).map_err(|failed| failed.to_string())
    }

    pub(super) async fn respond(&self, response: Message) {
        self.current().respond(response).await;
    }

    pub(super) async fn close(&self) {
        self.current().delete().await;
    }

    fn current(&self) -> Arc<Session> {
        lock(&self.session).clone()
    }

    async fn attempt(&self, id: &Id, request: &Message) -> Result<Message, Failed> {
        let session = self.live().await.map_err(|why| {
            Failure::Other(format!(
                "the session ended and a new one failed, so the request did not run: {why}"
            ))
        })?;
        session.exchange(id, request).await
    }

    async fn initialize(&self, id: &Id, request: &Message) -> Result<Message, Failed> {
        let mut greeting = self.greeting.lock().await;
        let earlier = self.current();
        let response = self.open(id, request, greeting.is_some()).await;
        if response.as_ref().is_ok_and(|response| !response.is_error()) {
            *greeting = Some(request.clone());
            earlier.over.cancel();
            let _ = timeout(super::GRACE, earlier.delete()).await;
        } else {
            std::mem::replace(&mut *lock(&self.session), earlier).over.cancel();
        }
        response
    }

    /// The current session, renewed first if it is over.
    async fn live(&self) -> Result<Arc<Session>, String> {
        let greeting = self.greeting.lock().await;
        let Some(greeting) = greeting.as_ref().filter(|_| !self.current().is_usable()) else {
            return Ok(self.current());
        };
        timeout(PATIENCE, self.renew(greeting)).await.unwrap_or(Err("it took too long".into()))
    }

    async fn renew(&self, greeting: &Message) -> Result<Arc<Session>, String> {
        let id = self.connection.ids.next();
        // If this fails or is dropped halfway, the next request must start again.
        let mut unfinished = Unfinished(Some(self));
        let response = self.open(&id, &greeting.clone().addressed(&id), true).await;
        let response = response.map_err(|failed| failed.to_string())?;
        if response.is_error() {
            return Err(response.body().read("message").unwrap_or_default());
        }
        self.notify(&Message::notification(INITIALIZED, "{}")).await?;
        unfinished.0 = None;
        // The server may have been replaced, and the gate must not judge by the old one's tools.
        if response.body().child("capabilities").get("tools").is_some() {
            let changed = Message::notification("notifications/tools/list_changed", "{}");
            self.connection.deliver(Ok(changed), None).await;
        }
        Ok(self.current())
    }

    /// Sends `initialize` in a new session, which is current from the start: the server may ping meanwhile.
    async fn open(&self, id: &Id, request: &Message, is_renewal: bool) -> Result<Message, Failed> {
        let session = Session::new(&self.connection, None, is_renewal);
        *lock(&self.session) = session.clone();
        let failed = match session.greet(id, request).await {
            Err(Failed::Refused(refusal)) if may_be_http_sse(&refusal) => Failed::Refused(refusal),
            Err(failed @ Failed::Lost(Failure::HttpSse)) => failed,
            response => return response,
        };
        let session = streams::open_http_sse(&self.connection, is_renewal).await.map_err(Failure::Other)?;
        let session = session.ok_or(failed)?;
        *lock(&self.session) = session.clone();
        session.greet(id, request).await
    }
}

struct Unfinished<'a>(Option<&'a Legacy>);

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        if let Some(legacy) = self.0 {
            legacy.current().over.cancel();
        }
    }
}

/// A modern server refuses `initialize` with the same statuses, but with an error of its own era.
fn may_be_http_sse(refusal: &Refusal) -> bool {
    // The specification names 400, 404 and 405. The others come from proxies and frameworks with no such route.
    matches!(refusal.status.as_u16(), 400 | 403..=406 | 415 | 501)
        && !matches!(refusal.code(), Some(-32022..=-32020 | METHOD_NOT_FOUND))
}
