//! One server for one host: the gate and the bridge between them, and where the server's messages go.

mod bridge;

use std::sync::{Arc, Mutex, Weak};

use futures_util::future::BoxFuture;
use mayi_core::text::visible_line;
use mayi_transport::Failure;
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use self::bridge::Bridge;
pub(crate) use self::bridge::tell_complete;
use crate::call::{Call, Handler, Host};
use crate::config::Server;
use crate::context::Context;
use crate::context::health::Part;
use crate::error::Error;
use crate::gate::{Cleared, Gate, Gates};
use crate::sync::lock;
use crate::upstream::{Incoming, Shutdown, Transport, Upstream};
use crate::wire::{Id, Message};

pub(crate) struct Relay {
    context: Arc<Context>,
    host: Arc<Host>,
    pub(crate) upstream: Arc<Upstream>,
    pub(crate) gate: Arc<Gate>,
    bridge: Bridge,
    /// Why the latest response is the transport's own error, if it is.
    last_failure: Mutex<Option<String>>,
    ended: CancellationToken,
}

/// Answers the requests of a host that sees this server alone.
impl Handler for Relay {
    fn serve(self: Arc<Self>, call: Arc<Call>) -> BoxFuture<'static, Message> {
        Box::pin(async move {
            if let Some(greeting) = bridge::greet(&self, &call).await {
                return greeting;
            }
            let response = self.pass(&call, call.request.clone(), "");
            // A subscription has no end to wait for once the host has left.
            if call.method() == "subscriptions/listen" {
                return self
                    .host
                    .gone
                    .run_until_cancelled(response)
                    .await
                    .unwrap_or_else(|| call.cancelled_response());
            }
            let response = response.await;
            if call.method() == "tools/list" { self.listed(&call, response) } else { response }
        })
    }

    fn is_behind(&self) -> bool {
        self.upstream.is_behind()
    }
}

impl Relay {
    /// With `others`, the server is one of several behind a hub.
    pub(crate) fn start(
        host: &Arc<Host>,
        server: &Server,
        name: Option<String>,
        others: Option<Weak<dyn Gates>>,
        shutdown: Shutdown,
    ) -> Result<Arc<Self>, Error> {
        let (upstream, access, transport) =
            Upstream::connect(host, server, name, others.is_some(), shutdown.hurry.clone())?;
        let relay = Arc::new(Self {
            context: host.context.clone(),
            host: host.clone(),
            gate: Arc::new(Gate::new(host.clone(), upstream.clone(), access, others)),
            upstream,
            bridge: Bridge::default(),
            last_failure: Mutex::default(),
            ended: CancellationToken::new(),
        });
        shutdown.running.clone().spawn(relay.clone().read_server(transport, shutdown));
        Ok(relay)
    }

    /// A host that runs one wrapped server sees for itself when that fails.
    fn note_failure(&self, why: &str) {
        if self.upstream.is_member || self.context.team.is_some() {
            self.context.health.note_failure(Part::Server, &self.upstream.given_name(), why);
        }
    }

    /// Why the latest request failed, if that was not the server's own answer.
    fn own_cause(&self) -> Option<String> {
        self.upstream.ending().map(String::from).or_else(|| lock(&self.last_failure).clone())
    }

    /// Completes when the server has ended, with how it did.
    pub(crate) async fn ended(&self) -> String {
        self.ended.cancelled().await;
        self.upstream.ending().unwrap_or_default().into()
    }

    /// Takes `request` through the gate to the server, on behalf of `call`. Both are in the host's era, and
    /// so is the response. `step` tells apart the requests that one call makes.
    pub(crate) async fn pass(self: &Arc<Self>, call: &Arc<Call>, request: Message, step: &str) -> Message {
        let cleared = match self.gate.check(call, request, step).await {
            Ok(cleared) => cleared,
            Err(refusal) => return refusal,
        };
        let response = self.forward(&cleared).await;
        match &cleared.edit {
            Some(edit) => edit.told(response),
            None => response,
        }
    }

    /// Runs a cleared request on the server, with all its rounds. The response is in the host's era.
    pub(crate) async fn forward(self: &Arc<Self>, cleared: &Cleared<'_>) -> Message {
        let mut running = cleared.start();
        let response = bridge::forward(self, cleared).await;
        if let Some(running) = running.as_mut().filter(|_| self.own_cause().is_none()) {
            running.note_response(&response);
        }
        response
    }

    /// A page of the server's tools, as the host is to see it.
    fn listed(&self, call: &Call, page: Message) -> Message {
        let body = page.body();
        let Some(tools) = body.read::<Vec<&RawValue>>("tools") else { return page };
        self.note_listed(tools.iter().map(|tool| tool.get()));
        if !self.context.config.current().rules.iter().any(|rule| rule.hides()) {
            return page;
        }
        let shown: Vec<_> =
            tools.iter().map(|tool| tool.get()).filter(|tool| !self.gate.hides(tool)).collect();
        page.edited(|result| {
            result.set("tools", format_args!("[{}]", shown.join(",")));
            // Another caller may get another list.
            if call.is_modern {
                result.set("cacheScope", r#""private""#);
            }
        })
    }

    /// Takes the entries of a list of tools that is on its way to the host.
    pub(crate) fn note_listed<'a>(&self, entries: impl Iterator<Item = &'a str>) {
        self.upstream.note_listed(&self.host, entries);
    }

    /// Takes the host's response to a request that is not mayi's own.
    pub(crate) fn on_host_response(&self, response: Message) {
        bridge::on_response(self, response);
    }

    /// How much it holds of each kind. Once its calls have ended, that is nothing.
    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        [self.upstream.holdings(), self.bridge.holdings()].concat()
    }

    pub(crate) fn on_host_notice(self: Arc<Self>, notice: Message) {
        if !self.is_late(&notice) {
            self.host.run_in_order(bridge::on_host_notice(self.clone(), notice));
        }
    }

    /// Whether a cancellation names a request that has its response, while the server still knows the held
    /// call by that id. The server would drop the call, and its next request would wait for ever.
    fn is_late(&self, notice: &Message) -> bool {
        let id = notice.body().get("requestId").and_then(Id::parse);
        notice.method() == Some("notifications/cancelled")
            && id.is_some_and(|id| self.upstream.call_of(&id).is_some())
    }

    async fn read_server(self: Arc<Self>, Transport { mut incoming, ending }: Transport, shutdown: Shutdown) {
        let reading = async {
            while let Some(incoming) = incoming.recv().await {
                self.on_server_message(incoming);
                // Lets a call write its response before the server's next message overtakes it.
                tokio::task::yield_now().await;
                shutdown.hurry.run_until_cancelled(self.host.out.room()).await;
            }
            ending.await.unwrap_or_else(|error| format!("the server was lost: {error}"))
        };
        let closing = async {
            shutdown.closing.cancelled().await;
            self.upstream.close();
            std::future::pending().await
        };
        self.upstream.end(tokio::select! {
            biased;
            never = closing => never,
            ending = reading => ending,
        });
        if !shutdown.closing.is_cancelled()
            && !shutdown.hurry.is_cancelled()
            && !self.host.gone.is_cancelled()
        {
            self.note_failure(self.upstream.ending().unwrap_or_default());
        }
        self.ended.cancel();
    }

    fn on_server_message(self: &Arc<Self>, Incoming { message, origin, failure }: Incoming) {
        let message = match message {
            Ok(message) => message,
            Err(unreadable) => {
                let Some(id) = &unreadable.id else {
                    return tracing::warn!(
                        "the server wrote something that is not MCP: {}",
                        visible_line(&unreadable.start)
                    );
                };
                tracing::warn!("refused a message from the server: {}", unreadable.reason);
                let error = unreadable.to_error("server");
                return if unreadable.has_method {
                    self.upstream.send(error)
                } else {
                    self.upstream.responded(id, error)
                };
            }
        };
        match (message.method(), message.id().cloned()) {
            (None, Some(id)) => {
                match &failure {
                    Some(failure) if is_down(failure) => self.note_failure(&failure.to_string()),
                    Some(_) => {}
                    None => self.context.health.note_success(Part::Server, || self.upstream.given_name()),
                }
                *lock(&self.last_failure) = failure.map(|failure| failure.to_string());
                self.upstream.responded(&id, message);
            }
            (Some("notifications/progress"), None) => match self.upstream.progress_of(&message) {
                Some(call) => call.relay_progress(message),
                None => self.host.out.send(message),
            },
            (Some(_), Some(id)) => bridge::on_request(self, id, message, origin.as_ref()),
            (Some(_), None) => bridge::on_server_notice(self, message, origin.as_ref()),
            (None, None) => self.host.out.send(message),
        }
    }
}

/// Whether it is the server that fails, and not one caller's request.
fn is_down(failure: &Failure) -> bool {
    match failure {
        Failure::Unreachable { .. } => true,
        Failure::Status(status) => status.is_server_error(),
        _ => false,
    }
}
