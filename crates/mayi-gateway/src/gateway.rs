//! One server for one host: the gate and the bridge between them, and where the server's messages go.

use std::sync::Arc;

use mayi_core::text::visible_line;
use tokio_util::sync::CancellationToken;

use crate::bridge::{self, Bridge};
use crate::gate::{self, Catalog, Warnings};
use crate::host::{Call, Host};
use crate::upstream::{Incoming, Leash, Transport, Upstream};
use crate::wire::{Id, Message, Outbox};
use crate::{Error, Options, Server};

pub(crate) struct Gateway {
    pub(crate) options: Arc<Options>,
    pub(crate) host: Arc<Host>,
    pub(crate) upstream: Upstream,
    pub(crate) catalog: Catalog,
    pub(crate) warnings: Warnings,
    pub(crate) bridge: Bridge,
    /// Tells this server from others, across restarts.
    pub(crate) identity: String,
    /// Whether it is one of several behind a hub. Its ids and subscriptions then never reach the host.
    pub(crate) is_member: bool,
    /// Fires when the server has ended or the host has left.
    pub(crate) gone: CancellationToken,
    ended: CancellationToken,
    /// The operator's name for the server.
    pub(crate) name: Option<String>,
    /// What to call the server until it names itself.
    label: String,
}

impl Gateway {
    pub(crate) fn start(
        host: &Arc<Host>,
        server: &Server,
        name: Option<String>,
        is_member: bool,
        leash: Leash,
    ) -> Result<Arc<Self>, Error> {
        let (to_server, for_server) = Outbox::new();
        let transport = server.connect(for_server, leash.hurry.clone(), &host.options)?;
        let gateway = Arc::new(Self {
            options: host.options.clone(),
            host: host.clone(),
            upstream: Upstream::new(to_server),
            catalog: Catalog::default(),
            warnings: Warnings::default(),
            bridge: Bridge::default(),
            identity: server.identity(name.as_deref()),
            is_member,
            gone: host.gone.child_token(),
            ended: CancellationToken::new(),
            name,
            label: server.label(),
        });
        leash.running.clone().spawn(gateway.clone().read_server(transport, leash));
        Ok(gateway)
    }

    pub(crate) fn server_name(&self) -> String {
        self.name.clone().or_else(|| self.bridge.server_name()).unwrap_or_else(|| self.label.clone())
    }

    /// Completes when the server has ended, with how it did.
    pub(crate) async fn ended(&self) -> String {
        self.ended.cancelled().await;
        self.upstream.ending().unwrap_or_default().into()
    }

    /// Completes when this server has no more use for an answer in `call`.
    pub(crate) async fn unwanted(&self, call: &Call) {
        call.cancelled.run_until_cancelled(self.gone.cancelled()).await;
    }

    /// Answers a request of a host that sees this server alone.
    pub(crate) async fn serve(self: Arc<Self>, call: Arc<Call>) -> Message {
        if let Some(greeting) = bridge::greet(&self, &call).await {
            return greeting;
        }
        let response = self.pass(&call, call.request.clone(), "");
        // A subscription has no end to wait for once the host has left.
        if call.method() == "subscriptions/listen" {
            return self.host.gone.run_until_cancelled(response).await.unwrap_or_else(|| call.last_word());
        }
        response.await
    }

    /// Takes `request` through the gate to the server, on behalf of `call`. Both are in the host's era, and
    /// so is the response. `step` tells apart the requests that one call makes.
    pub(crate) async fn pass(self: &Arc<Self>, call: &Arc<Call>, request: Message, step: &str) -> Message {
        match gate::check(self, call, request, step).await {
            Ok(mut cleared) => match (cleared.edit.take(), bridge::forward(self, cleared).await) {
                (Some(edit), response) => edit.told(response),
                (None, response) => response,
            },
            Err(refusal) => refusal,
        }
    }

    pub(crate) fn on_host_notice(self: Arc<Self>, notice: Message) {
        if !self.is_late(&notice) {
            self.host.run_in_order(bridge::on_host_notice(self.clone(), notice));
        }
    }

    /// Whether a cancellation names a request that has its response, while the server still knows the held
    /// call by that id. The server would drop the call, and its next leg would wait for ever.
    fn is_late(&self, notice: &Message) -> bool {
        let id = notice.body().get("requestId").and_then(Id::parse);
        notice.method() == Some("notifications/cancelled")
            && id.is_some_and(|id| self.upstream.call_of(&id).is_some())
    }

    async fn read_server(self: Arc<Self>, Transport { mut incoming, ending }: Transport, leash: Leash) {
        let reading = async {
            while let Some(incoming) = incoming.recv().await {
                self.on_server_message(incoming);
                // Lets a call write its response before the server's next message overtakes it.
                tokio::task::yield_now().await;
                leash.hurry.run_until_cancelled(self.host.out.room()).await;
            }
            ending.await.unwrap_or_else(|error| format!("the server was lost: {error}"))
        };
        let closing = async {
            leash.closing.cancelled().await;
            self.upstream.out.close();
            std::future::pending().await
        };
        self.upstream.end(tokio::select! {
            ending = reading => ending,
            never = closing => never,
        });
        self.gone.cancel();
        self.ended.cancel();
    }

    fn on_server_message(self: &Arc<Self>, Incoming { message, origin, .. }: Incoming) {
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
                    self.upstream.out.send(error)
                } else {
                    self.upstream.responded(id, error)
                };
            }
        };
        match (message.method(), message.id().cloned()) {
            (None, Some(id)) => self.upstream.responded(&id, message),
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
