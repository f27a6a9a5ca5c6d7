//! The server's side of a connection: requests in flight, over any transport.

mod leash;
mod server;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

pub use mayi_transport::http::{InvalidRemote, Remote};
pub use mayi_transport::oauth::OAuthClient;
pub(crate) use mayi_transport::{Incoming, Transport};
use tokio::sync::oneshot;

pub(crate) use self::leash::Leash;
pub use self::server::Server;
use crate::host::Call;
use crate::lock;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message, Outbox, OwnIds};

pub(crate) struct Upstream {
    pub(crate) out: Outbox,
    pub(crate) ids: OwnIds,
    routes: Mutex<Routes>,
    ending: OnceLock<String>,
}

#[derive(Default)]
struct Routes {
    by_id: HashMap<Id, Route>,
    by_progress_token: HashMap<Id, Arc<Call>>,
}

struct Route {
    response: oneshot::Sender<Message>,
    call: Option<Arc<Call>>,
}

impl Upstream {
    pub(crate) fn new(out: Outbox) -> Self {
        Self { out, ids: OwnIds::new(), routes: Mutex::default(), ending: OnceLock::new() }
    }

    /// Sends a request, for `call` if it is the host's, and waits for the response.
    /// Dropping the future cancels the request.
    pub(crate) async fn exchange(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
        let (response, responded) = oneshot::channel();
        let (id, token) = {
            let mut routes = lock(&self.routes);
            // A held call keeps its id here after the host is free to use it again.
            let id = request
                .id()
                .filter(|id| !routes.by_id.contains_key(id))
                .cloned()
                .unwrap_or_else(|| self.ids.next());
            if let Some(error) = self.ended(&id) {
                return error;
            }
            routes.by_id.insert(id.clone(), Route { response, call: call.cloned() });
            // So do progress tokens over HTTP, where each request picks its own.
            let token = call.and_then(|call| call.progress_token.clone());
            let token = token.map(|token| {
                if routes.by_progress_token.contains_key(&token) { self.ids.next() } else { token }
            });
            routes.by_progress_token.extend(token.clone().zip(call.cloned()));
            (id, token)
        };
        let request = match token.as_ref().filter(|token| self.ids.made(token)) {
            Some(own) => request.edited(|params| params.edit("_meta", |meta| meta.set("progressToken", own))),
            None => request,
        };
        let _in_flight = InFlight { upstream: self, id: &id, token, call };
        self.out.send(request.addressed(&id));
        responded
            .await
            .ok()
            .or_else(|| self.ended(&id))
            .unwrap_or_else(|| Message::error(Some(&id), INTERNAL_ERROR, "no response"))
    }

    /// Takes a response. One that nobody waits for is dropped: its request was cancelled.
    pub(crate) fn responded(&self, id: &Id, response: Message) {
        if let Some(route) = lock(&self.routes).by_id.remove(id) {
            let _ = route.response.send(response);
        }
    }

    /// The host's calls that the server is working on.
    pub(crate) fn calls(&self) -> Vec<Arc<Call>> {
        lock(&self.routes).by_id.values().filter_map(|route| route.call.clone()).collect()
    }

    /// The host's call that the server knows by this id.
    pub(crate) fn call_of(&self, id: &Id) -> Option<Arc<Call>> {
        lock(&self.routes).by_id.get(id)?.call.clone()
    }

    /// The call that a progress notification is about.
    pub(crate) fn progress_of(&self, notice: &Message) -> Option<Arc<Call>> {
        let token = notice.body().get("progressToken").and_then(Id::parse)?;
        lock(&self.routes).by_progress_token.get(&token).cloned()
    }

    /// Fails the requests in flight, and all later ones.
    pub(crate) fn end(&self, how: String) {
        let _ = self.ending.set(how);
        lock(&self.routes).by_id.clear();
    }

    /// How the server ended, if it has.
    pub(crate) fn ending(&self) -> Option<&str> {
        self.ending.get().map(String::as_str)
    }

    /// The error for a request that the server can no longer answer.
    pub(crate) fn ended(&self, id: &Id) -> Option<Message> {
        self.ending.get().map(|how| Message::error(Some(id), INTERNAL_ERROR, format!("mayi: {how}")))
    }
}

struct InFlight<'a> {
    upstream: &'a Upstream,
    id: &'a Id,
    token: Option<Id>,
    call: Option<&'a Arc<Call>>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut routes = lock(&self.upstream.routes);
        self.token.as_ref().map(|token| routes.by_progress_token.remove(token));
        if routes.by_id.remove(self.id).is_some() {
            self.upstream.out.send(match self.call.and_then(|call| call.cancel_notice()) {
                Some(notice) => notice.edited(|params| params.set("requestId", self.id)),
                None => Message::cancellation(self.id, "the result is no longer needed"),
            });
        }
    }
}
