//! One legacy session: its headers, and the requests that are open in each direction.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Response, StatusCode, Url};
use tokio::sync::{oneshot, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::failed::Failed;
use super::reply::{Read, Refusal};
use super::{Connection, PATIENCE, streams};
use crate::wire::mirror::VERSION_HEADER;
use crate::wire::{Id, Message, Unreadable};
use crate::{Failure, lock};

const SESSION_HEADER: &str = "mcp-session-id";

pub(super) struct Session {
    pub(super) connection: Arc<Connection>,
    /// Where messages go, if the transport is HTTP+SSE.
    pub(super) endpoint: Option<Url>,
    pub(super) over: CancellationToken,
    /// Whether the stream for messages that belong to no request is open, or is being opened.
    pub(super) is_listening: watch::Sender<bool>,
    is_renewal: bool,
    id: OnceLock<HeaderValue>,
    version: OnceLock<HeaderValue>,
    /// Our requests. A response may come on a stream other than the request's own.
    waiting: Mutex<HashMap<Id, oneshot::Sender<Result<Message, Failure>>>>,
    /// The server's requests, by the id under which they were passed on.
    asked: Mutex<HashMap<Id, SentRequest>>,
}

struct SentRequest {
    id: Id,
    origin: Option<Id>,
}

impl Session {
    pub(super) fn new(connection: &Arc<Connection>, endpoint: Option<Url>, is_renewal: bool) -> Arc<Self> {
        Arc::new(Self {
            connection: connection.clone(),
            endpoint,
            over: connection.closed.child_token(),
            is_listening: watch::Sender::default(),
            is_renewal,
            id: OnceLock::new(),
            version: OnceLock::new(),
            waiting: Mutex::default(),
            asked: Mutex::default(),
        })
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.over.is_cancelled()
    }

    pub(super) fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        for (name, value) in [(SESSION_HEADER, &self.id), (VERSION_HEADER, &self.version)] {
            if let Some(value) = value.get() {
                headers.insert(name, value.clone());
            }
        }
        headers
    }

    /// Sends `initialize`, and notes the version that the server chose.
    pub(super) async fn greet(&self, id: &Id, request: &Message) -> Result<Message, Failed> {
        let response = self.exchange(id, request).await?;
        if let Some(Ok(version)) =
            response.body().read::<String>("protocolVersion").map(HeaderValue::try_from)
        {
            let _ = self.version.set(version);
        }
        Ok(response)
    }

    pub(super) async fn exchange(&self, id: &Id, request: &Message) -> Result<Message, Failed> {
        let (sender, elsewhere) = oneshot::channel();
        {
            let mut waiting = lock(&self.waiting);
            waiting.retain(|_, sender| !sender.is_closed());
            waiting.insert(id.clone(), sender);
        }
        let own_stream = async {
            let response = self.post(request).await?;
            Ok(streams::follow(self, id, response).await?)
        };
        tokio::select! {
            biased;
            Ok(response) = elsewhere => Ok(response?.addressed(id)),
            response = own_stream => response,
        }
    }

    pub(super) async fn post(&self, message: &Message) -> Result<Response, Failed> {
        let response = self.send(message).await?;
        if response.status().is_success() {
            if message.method() == Some("initialize")
                && let Some(mut id) = response.headers().get(SESSION_HEADER).cloned()
            {
                id.set_sensitive(true);
                let _ = self.id.set(id);
            }
            return Ok(response);
        }
        let refusal = Refusal::read(response, &self.connection.settings.limits).await;
        if self.has_expired(message, &refusal).await {
            self.end().await;
            return Err(Failed::Expired(refusal));
        }
        Err(Failed::Refused(refusal))
    }

    async fn send(&self, message: &Message) -> Result<Response, Failure> {
        let client = &self.connection.client;
        let url = self.endpoint.as_ref().unwrap_or(&client.remote.url);
        client.send(Method::POST, url, self.headers(), Some(message)).await
    }

    /// A tool that has run may end in a 404 of its own, and must not run again. So where the refusal may be the
    /// tool's, a ping has to be refused too.
    async fn has_expired(&self, message: &Message, refusal: &Refusal) -> bool {
        if (self.id.get().is_none() && self.endpoint.is_none()) || !says_expired(refusal) {
            return false;
        }
        let is_the_transports = match &refusal.error {
            Some(error) => error.id() != message.id(),
            None => refusal.is_empty,
        };
        if is_the_transports || message.method() != Some("tools/call") {
            return true;
        }
        let ping = Message::request(&self.connection.ids.next(), "ping", "{}");
        let Ok(Ok(response)) = timeout(PATIENCE, self.send(&ping)).await else { return false };
        !response.status().is_success()
            && says_expired(&Refusal::read(response, &self.connection.settings.limits).await)
    }

    /// Takes a message from one of the session's streams.
    pub(super) async fn receive(&self, message: Read, origin: Option<&Id>) {
        let message = match message {
            Ok(message) => match (message.method(), message.id().cloned()) {
                (None, Some(id)) => return self.settle(&id, Ok(message)),
                (Some(_), Some(id)) => Ok(message.addressed(&self.note_request(id, origin))),
                (Some("notifications/cancelled"), None) => match self.note_cancellation(&message) {
                    Some(id) => Ok(message.edited(|params| params.set("requestId", &id))),
                    None => return,
                },
                _ => Ok(message),
            },
            Err(bad) => match bad.id.clone() {
                Some(id) if bad.has_method => {
                    Err(Unreadable { id: Some(self.note_request(id, origin)), ..bad })
                }
                Some(id) => return self.settle(&id, Err(Failure::Unreadable(Box::new(bad)))),
                None => Err(bad),
            },
        };
        self.connection.deliver(message, origin).await;
    }

    fn settle(&self, id: &Id, response: Result<Message, Failure>) {
        let mut waiting = lock(&self.waiting);
        if let Some(sender) = waiting.remove(id).or_else(|| waiting.remove(&id.unquoted()?)) {
            let _ = sender.send(response);
        }
    }

    /// A new session counts its ids from the start again. They are replaced, so that a late answer
    /// to an old question cannot pass for the answer to a new one.
    fn note_request(&self, id: Id, origin: Option<&Id>) -> Id {
        let mut asked = lock(&self.asked);
        let shown =
            if self.is_renewal || asked.contains_key(&id) { self.connection.ids.next() } else { id.clone() };
        asked.insert(shown.clone(), SentRequest { id, origin: origin.cloned() });
        shown
    }

    fn note_cancellation(&self, notice: &Message) -> Option<Id> {
        let id = notice.body().get("requestId").and_then(Id::parse)?;
        lock(&self.asked).extract_if(|_, asked| asked.id == id).next().map(|(shown, _)| shown)
    }

    /// Answers a request of the server's, if it came in this session and is still open.
    pub(super) async fn respond(&self, response: Message) {
        let Some(asked) = response.id().and_then(|id| lock(&self.asked).remove(id)) else { return };
        let why = match timeout(PATIENCE, self.post(&response.addressed(&asked.id))).await {
            Ok(Ok(_)) => return,
            Ok(Err(failed)) => format!("the answer to the server's request was not delivered: {failed}"),
            // The server may have taken it, and be at work.
            Err(_) => return tracing::warn!("the server did not confirm the answer to its request"),
        };
        tracing::warn!("{why}");
        // Else the call would wait for an answer that never comes.
        if let Some(origin) = &asked.origin {
            self.settle(origin, Err(Failure::Other(why)));
        }
    }

    /// Marks the session as over, and withdraws what the server asked in it.
    pub(super) async fn end(&self) {
        self.over.cancel();
        let asked = std::mem::take(&mut *lock(&self.asked));
        for (id, SentRequest { origin, .. }) in asked {
            let notice = Message::cancellation(&id, "the server's session ended");
            self.connection.deliver(Ok(notice), origin.as_ref()).await;
        }
    }

    pub(super) async fn delete(&self) {
        if self.id.get().is_some() {
            let client = &self.connection.client;
            let _ = client.send(Method::DELETE, &client.remote.url, self.headers(), None).await;
        }
    }
}

/// The specification says 404. Servers built on the TypeScript SDK's examples say 400, in words of their own.
fn says_expired(refusal: &Refusal) -> bool {
    let error = refusal.error.as_ref();
    let text =
        error.and_then(|error| error.body().read::<String>("message")).unwrap_or_default().to_lowercase();
    match refusal.status {
        // Any other error under an id came from the code that handled the request.
        StatusCode::NOT_FOUND => error.and_then(Message::id).is_none() || text.contains("session"),
        StatusCode::BAD_REQUEST => text.contains("no valid session id"),
        _ => false,
    }
}
