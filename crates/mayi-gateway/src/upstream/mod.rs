//! The server's side of a connection: requests in flight, over any transport.

mod catalog;
mod connect;
mod greeting;
mod legacy;
mod list;
mod pins;
mod shutdown;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

pub(crate) use mayi_transport::{Incoming, Transport};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::catalog::Catalog;
pub(crate) use self::catalog::{Tool, plain_name};
pub(crate) use self::greeting::{Era, Greeting};
pub(crate) use self::legacy::as_legacy;
pub(crate) use self::list::ListError;
use self::pins::Pins;
pub(crate) use self::shutdown::Shutdown;
use crate::call::{Call, Host};
use crate::config::Server;
use crate::context::Context;
use crate::error::Error;
use crate::sync::lock;
use crate::wire::protocol::{INTERNAL_ERROR, may_ask};
use crate::wire::{Id, Message, Outbox, OwnIds};

/// One server, for one host.
pub(crate) struct Upstream {
    context: Arc<Context>,
    /// The operator's name for the server.
    pub(crate) name: Option<String>,
    /// What to call the server until it names itself.
    label: String,
    /// Tells this server from others, across restarts.
    pub(crate) identity: String,
    /// Whether it is one of several behind a hub. Its ids and subscriptions then never reach the host.
    pub(crate) is_member: bool,
    /// Fires when the server has ended or the host has left.
    pub(crate) gone: CancellationToken,
    pub(crate) catalog: Catalog,
    pins: Pins,
    caller: String,
    /// The folders in which it may be meant to work. A remote server has none on this machine.
    pub(crate) folders: Vec<PathBuf>,
    pub(crate) ids: OwnIds,
    out: Outbox,
    greeting: Mutex<Option<Arc<Greeting>>>,
    routes: Mutex<Routes>,
    ending: OnceLock<String>,
}

/// The only way to send a server `tools/call`. Each server has one, and its gate holds it.
pub(crate) struct ToolAccess(Arc<Upstream>);

impl ToolAccess {
    /// Like [`Upstream::exchange`], for any method.
    pub(crate) async fn exchange(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
        self.0.route(request, call).await
    }
}

/// Whether a server might take this for `tools/call`.
pub(crate) fn is_tool_call(method: &str) -> bool {
    method.trim_matches(|c: char| c.is_whitespace() || c.is_control()).eq_ignore_ascii_case("tools/call")
}

#[derive(Default)]
struct Routes {
    by_id: HashMap<Id, Route>,
    by_progress_token: HashMap<Id, Arc<Call>>,
    sent: u64,
}

struct Route {
    response: oneshot::Sender<Message>,
    call: Option<Arc<Call>>,
    /// Its place among the requests that were sent.
    number: u64,
}

impl Upstream {
    /// Starts the server or connects to it. Whoever gets the transport must hand on what it reads.
    pub(crate) fn connect(
        host: &Host,
        server: &Server,
        name: Option<String>,
        is_member: bool,
        hurry: CancellationToken,
    ) -> Result<(Arc<Self>, ToolAccess, Transport), Error> {
        let (out, for_server) = Outbox::new();
        let transport = connect::connect(server, for_server, hurry, &host.context)?;
        let upstream = Arc::new(Self {
            context: host.context.clone(),
            identity: server.identity(name.as_deref()),
            name,
            label: server.label(),
            is_member,
            gone: host.gone.child_token(),
            catalog: Catalog::default(),
            pins: Pins::default(),
            caller: host.caller.name.clone(),
            folders: server.folders(),
            ids: OwnIds::numbers(),
            out,
            greeting: Mutex::default(),
            routes: Mutex::default(),
            ending: OnceLock::new(),
        });
        Ok((upstream.clone(), ToolAccess(upstream), transport))
    }

    /// Completes when this server has no more use for an answer in `call`.
    pub(crate) async fn unwanted(&self, call: &Call) {
        call.cancelled.run_until_cancelled(self.gone.cancelled()).await;
    }

    /// Sends a notification or a response.
    pub(crate) fn send(&self, message: Message) {
        if message.method().is_some_and(is_tool_call) {
            return tracing::error!("dropped a tools/call that had not passed the gate");
        }
        self.out.send(message);
    }

    /// Whether the server has fallen behind in reading.
    pub(crate) fn is_behind(&self) -> bool {
        self.out.is_full()
    }

    /// Whether the server is working on a call of the host's.
    pub(crate) fn is_busy(&self) -> bool {
        lock(&self.routes)
            .by_id
            .values()
            .any(|route| route.call.as_ref().is_some_and(|it| may_ask(it.method())))
    }

    /// Waits until the server has caught up.
    pub(crate) async fn room(&self) {
        self.out.room().await;
    }

    /// Ends the server's input.
    pub(crate) fn close(&self) {
        self.out.close();
    }

    /// Sends a request, for `call` if it is the host's, and waits for the response.
    /// Dropping the future cancels the request.
    pub(crate) async fn exchange(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
        if request.method().is_some_and(is_tool_call) {
            return Message::error(request.id(), INTERNAL_ERROR, "mayi: this call has not passed the gate");
        }
        self.route(request, call).await
    }

    async fn route(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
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
            routes.sent += 1;
            let number = routes.sent;
            routes.by_id.insert(id.clone(), Route { response, call: call.cloned(), number });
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
        let routes = &mut lock(&self.routes).by_id;
        if let Some((id, route)) = routes.remove_entry(id).or_else(|| routes.remove_entry(&id.unquoted()?)) {
            let _ = route.response.send(response.addressed(&id));
        }
    }

    /// The host's calls that the server is working on, from the oldest.
    pub(crate) fn calls(&self) -> Vec<Arc<Call>> {
        let routes = lock(&self.routes);
        let mut in_flight: Vec<_> = routes.by_id.values().collect();
        in_flight.sort_by_key(|route| route.number);
        in_flight.iter().filter_map(|route| route.call.clone()).collect()
    }

    /// The host's call that the server knows by this id.
    pub(crate) fn call_of(&self, id: &Id) -> Option<Arc<Call>> {
        lock(&self.routes).by_id.get(id)?.call.clone()
    }

    /// The call that a progress notification is about.
    pub(crate) fn progress_of(&self, notice: &Message) -> Option<Arc<Call>> {
        let token = notice.body().get("progressToken").and_then(Id::parse)?;
        let calls = &lock(&self.routes).by_progress_token;
        calls.get(&token).or_else(|| calls.get(&token.unquoted()?)).cloned()
    }

    /// Fails the requests in flight, and all later ones.
    pub(crate) fn end(&self, how: String) {
        let _ = self.ending.set(how);
        let mut in_flight: Vec<_> = lock(&self.routes).by_id.drain().map(|(_, route)| route).collect();
        // They fail in the order in which they were sent.
        in_flight.sort_by_key(|route| route.number);
        drop(in_flight);
        self.gone.cancel();
    }

    /// How the server ended, if it has.
    pub(crate) fn ending(&self) -> Option<&str> {
        self.ending.get().map(String::as_str)
    }

    /// The error for a request that the server can no longer answer.
    pub(crate) fn ended(&self, id: &Id) -> Option<Message> {
        self.ending.get().map(|how| Message::error(Some(id), INTERNAL_ERROR, format!("mayi: {how}")))
    }

    /// How much it holds of each kind. Once its calls have ended, that is nothing.
    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        let routes = lock(&self.routes);
        let calls = routes.by_id.values().filter(|route| route.call.is_some()).count();
        vec![("calls at the server", calls), ("progress tokens", routes.by_progress_token.len())]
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
