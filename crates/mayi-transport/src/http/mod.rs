//! A remote server: Streamable HTTP in both eras, and the older HTTP+SSE.
//!
//! Every request ends in a response. A request is sent again only if the server refused it unrun.

mod client;
mod failed;
mod legacy;
mod modern;
mod remote;
mod reply;
mod session;
mod streams;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::Limits;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::client::Client;
pub(crate) use self::client::challenge;
use self::legacy::Legacy;
use self::modern::Modern;
pub use self::remote::{Credentials, InvalidRemote, Remote};
use crate::oauth::SignIn;
use crate::wire::protocol::VERSION;
use crate::wire::{Drain, Id, Message, OwnIds};
use crate::{Incoming, Transport};

/// For each step of a stop.
const GRACE: Duration = Duration::from_secs(1);
/// Notifications and responses under way at once. Past this, the rest wait in the outbox.
const MOST_NOTICES: usize = 8;
/// For what a server does at once: taking a notification, opening a stream, listing its tools.
const PATIENCE: Duration = Duration::from_secs(30);

/// The bounds, and what differs between the gateway and the library's host.
#[derive(Clone, Copy)]
pub struct Settings {
    /// Bounds on what the server sends.
    pub limits: Limits,
    /// Lists the tools before the first call of one, to learn which arguments it wants in headers. Otherwise
    /// they are listed once the server has refused a call for its headers.
    pub lists_tools_first: bool,
    /// Fails a request as soon as an event on its stream is too large. Otherwise that event is passed over.
    pub fails_on_oversized_event: bool,
}

/// What both eras share.
struct Connection {
    client: Client,
    settings: Settings,
    ids: OwnIds,
    incoming: mpsc::Sender<Incoming>,
    closed: CancellationToken,
}

impl Connection {
    async fn deliver(&self, message: reply::Read, origin: Option<&Id>) {
        let _ = self.incoming.send(Incoming::new(message, origin.cloned())).await;
    }
}

/// Contacts nobody until the first message. Without `sign_in`, a server that wants OAuth just refuses.
pub fn start(
    remote: &Remote,
    sign_in: Option<SignIn>,
    drain: Drain,
    hurry: CancellationToken,
    settings: Settings,
) -> Result<Transport, String> {
    let client = Client::new(remote.clone(), sign_in)?;
    let (sender, incoming) = mpsc::channel(1);
    let closed = CancellationToken::new();
    let connection =
        Arc::new(Connection { client, settings, ids: OwnIds::numbers(), incoming: sender, closed });
    let greeted = CancellationToken::new();
    greeted.cancel();
    let dispatcher = Dispatcher {
        modern: Arc::new(Modern::new(connection.clone())),
        legacy: Arc::new(Legacy::new(connection.clone())),
        connection,
        tasks: JoinSet::new(),
        in_flight: HashMap::new(),
        greeted,
        modern_version: None,
    };
    Ok(Transport { incoming, ending: tokio::spawn(dispatcher.run(drain, hurry)) })
}

/// Gives each outgoing message a task, so that none waits for another's response.
struct Dispatcher {
    connection: Arc<Connection>,
    modern: Arc<Modern>,
    legacy: Arc<Legacy>,
    tasks: JoinSet<()>,
    in_flight: HashMap<Id, InFlight>,
    /// Fires when the latest step of a legacy handshake is over.
    greeted: CancellationToken,
    /// Set if the latest request was modern. Notifications do not name their era.
    modern_version: Option<String>,
}

struct InFlight {
    task: tokio::task::AbortHandle,
    is_modern: bool,
}

impl Dispatcher {
    async fn run(mut self, mut drain: Drain, hurry: CancellationToken) -> String {
        let relaying = async {
            loop {
                tokio::select! {
                    message = drain.next(), if self.tasks.len() < self.in_flight.len() + MOST_NOTICES => match message {
                        Some(message) => self.dispatch(message),
                        None => break,
                    },
                    Some(_) = self.tasks.join_next() => {
                        self.in_flight.retain(|_, request| !request.task.is_finished());
                    }
                }
            }
            let _ = timeout(GRACE, async { while self.tasks.join_next().await.is_some() {} }).await;
        };
        hurry.run_until_cancelled(relaying).await;
        self.tasks.shutdown().await;
        self.connection.closed.cancel();
        let _ = timeout(GRACE, self.legacy.close()).await;
        "the connection to the server was closed".into()
    }

    fn dispatch(&mut self, message: Message) {
        match (message.method(), message.id().cloned()) {
            (Some(_), Some(id)) => self.request(id, message),
            (Some(_), None) => self.notify(message),
            (None, _) => {
                let legacy = self.legacy.clone();
                self.tasks.spawn(async move { legacy.respond(message).await });
            }
        }
    }

    fn request(&mut self, id: Id, request: Message) {
        let version = request.body().child("_meta").read::<String>(VERSION);
        let version = version.filter(|_| request.method() != Some("initialize"));
        self.modern_version.clone_from(&version);
        let (is_modern, turn, key) = (version.is_some(), self.turn(&request), id.clone());
        let (connection, modern, legacy) =
            (self.connection.clone(), self.modern.clone(), self.legacy.clone());
        let task = self.tasks.spawn(async move {
            let response = match version {
                Some(version) => modern.request(&id, &request, &version).await,
                None => {
                    let _turn = turn.await;
                    legacy.request(&id, &request).await
                }
            };
            let incoming = match response.or_else(|failed| failed.into_response(&id)) {
                Ok(response) => Incoming::new(Ok(response), Some(id)),
                Err(failure) => Incoming::failed(id, failure),
            };
            let _ = connection.incoming.send(incoming).await;
        });
        self.in_flight.insert(key, InFlight { task, is_modern });
    }

    fn notify(&mut self, notice: Message) {
        if notice.method() == Some("notifications/cancelled") {
            let id = notice.body().get("requestId").and_then(Id::parse);
            let request = id.and_then(|id| self.in_flight.remove(&id));
            // This closes the stream, which is all that a modern server expects.
            let request = request.inspect(|request| request.task.abort());
            if request.map_or(self.modern_version.is_some(), |request| request.is_modern) {
                return;
            }
        }
        let (turn, version) = (self.turn(&notice), self.modern_version.clone());
        let (modern, legacy) = (self.modern.clone(), self.legacy.clone());
        self.tasks.spawn(async move {
            let _turn = turn.await;
            let sending = async {
                match version {
                    Some(version) => modern.notify(&notice, &version).await,
                    None => legacy.notify(&notice).await,
                }
            };
            if let Err(why) = timeout(PATIENCE, sending).await.unwrap_or(Err("it took too long".into())) {
                tracing::warn!(
                    "could not send {:?} to the server: {why}",
                    notice.method().unwrap_or_default()
                );
            }
        });
    }

    /// Waits for the handshake so far. If `message` is a step of it, later ones wait until the result is dropped.
    fn turn(&mut self, message: &Message) -> impl Future<Output = impl Send + use<>> + Send + use<> {
        let earlier = self.greeted.clone();
        let step = matches!(message.method(), Some("initialize" | legacy::INITIALIZED)).then(|| {
            self.greeted = CancellationToken::new();
            self.greeted.clone().drop_guard()
        });
        async move {
            earlier.cancelled().await;
            step
        }
    }
}
