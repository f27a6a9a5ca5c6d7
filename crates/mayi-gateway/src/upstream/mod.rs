//! The server's side of a connection: requests in flight, over any transport.

mod process;
mod tree;

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock};

use mayi_core::{Digest, Limits};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::host::Call;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Drain, Id, Message, Outbox, OwnIds, Unreadable};
use crate::{Error, lock};

/// The server to stand in front of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Server {
    /// A program that speaks MCP on stdio.
    Command {
        /// Its name or path.
        program: OsString,
        /// Its arguments.
        args: Vec<OsString>,
    },
}

/// What a transport read.
pub(crate) struct Incoming {
    pub(crate) message: Result<Message, Unreadable>,
}

/// A running transport. It ends by itself after its outbox is closed, and at once on `hurry`.
pub(crate) struct Transport {
    pub(crate) incoming: mpsc::Receiver<Incoming>,
    /// Yields how the server ended, in words.
    pub(crate) ending: JoinHandle<String>,
}

impl Server {
    pub(crate) fn connect(
        &self,
        drain: Drain,
        hurry: CancellationToken,
        limits: Limits,
    ) -> Result<Transport, Error> {
        match self {
            Self::Command { program, args } => process::start(program, args, drain, hurry, limits),
        }
    }

    /// Tells this server from others, across restarts. A relative path means something else in another folder.
    pub(crate) fn identity(&self, name: Option<&str>) -> String {
        let Self::Command { program, args } = self;
        let folder = std::env::current_dir().unwrap_or_default().into_os_string();
        let words: Vec<_> =
            [&folder, program].into_iter().chain(args).map(|word| word.to_string_lossy()).collect();
        Digest::of(&words.iter().map(|word| &**word).chain(name).collect::<Vec<_>>()).to_string()
    }

    /// What to call it until it names itself.
    pub(crate) fn label(&self) -> String {
        let Self::Command { program, .. } = self;
        std::path::Path::new(program).file_name().unwrap_or(program).to_string_lossy().into()
    }
}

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
}

impl Upstream {
    pub(crate) fn new(out: Outbox) -> Self {
        Self { out, ids: OwnIds::new(), routes: Mutex::default(), ending: OnceLock::new() }
    }

    /// Sends a request, for `call` if it is the host's, and waits for the response.
    /// Dropping the future cancels the request.
    pub(crate) async fn exchange(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
        let (response, responded) = oneshot::channel();
        let id = {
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
            routes.by_id.insert(id.clone(), Route { response });
            routes
                .by_progress_token
                .extend(call.and_then(|call| Some((call.progress_token.clone()?, call.clone()))));
            id
        };
        let _in_flight = InFlight { upstream: self, id: &id, call };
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

    /// The error for a request that the server can no longer answer.
    pub(crate) fn ended(&self, id: &Id) -> Option<Message> {
        self.ending.get().map(|how| Message::error(Some(id), INTERNAL_ERROR, format!("mayi: {how}")))
    }
}

struct InFlight<'a> {
    upstream: &'a Upstream,
    id: &'a Id,
    call: Option<&'a Arc<Call>>,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        let mut routes = lock(&self.upstream.routes);
        if let Some((call, token)) = self.call.and_then(|call| Some((call, call.progress_token.as_ref()?)))
            && routes.by_progress_token.get(token).is_some_and(|owner| Arc::ptr_eq(owner, call))
        {
            routes.by_progress_token.remove(token);
        }
        if routes.by_id.remove(self.id).is_some() {
            self.upstream.out.send(match self.call.and_then(|call| call.cancel_notice()) {
                Some(notice) => notice.edited(|params| params.set("requestId", self.id)),
                None => Message::cancellation(self.id, "the result is no longer needed"),
            });
        }
    }
}
