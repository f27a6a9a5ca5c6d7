//! Where each message goes.

use std::sync::Arc;

use mayi_core::text::visible_line;

use crate::ask::Asker;
use crate::bridge::{self, Bridge};
use crate::gate::{self, Catalog};
use crate::host::{Call, Host};
use crate::upstream::{Incoming, Upstream};
use crate::wire::protocol::INVALID_REQUEST;
use crate::wire::{Frame, Id, Message, Outbox};
use crate::{Options, Server};

pub(crate) struct Gateway {
    pub(crate) options: Arc<Options>,
    pub(crate) host: Arc<Host>,
    pub(crate) upstream: Upstream,
    pub(crate) asker: Asker,
    pub(crate) catalog: Catalog,
    pub(crate) bridge: Bridge,
    /// What to call the server until it names itself.
    label: String,
}

impl Gateway {
    pub(super) fn new(
        options: Arc<Options>,
        server: &Server,
        to_host: Outbox,
        to_server: Outbox,
    ) -> Arc<Self> {
        Arc::new(Self {
            host: Host::new(to_host, options.clone(), server.identity(options.name.as_deref())),
            upstream: Upstream::new(to_server),
            asker: Asker::new(options.clone()),
            catalog: Catalog::default(),
            bridge: Bridge::default(),
            label: server.label(),
            options,
        })
    }

    pub(crate) fn server_name(&self) -> String {
        self.options.name.clone().or_else(|| self.bridge.server_name()).unwrap_or_else(|| self.label.clone())
    }

    pub(super) fn on_host_frame(self: &Arc<Self>, frame: Frame) {
        match frame {
            Frame::One(Ok(message)) => self.on_host_message(message),
            Frame::One(Err(unreadable)) => {
                tracing::warn!("refused a message from the host: {}", unreadable.reason);
                let error = unreadable.to_error("host");
                if unreadable.id.is_some() && !unreadable.has_method {
                    self.on_host_message(error)
                } else {
                    self.host.out.send(error)
                }
            }
            Frame::Batch(members) => {
                let why = "mayi does not take JSON-RPC batches; send one message a line";
                tracing::warn!("refused a batch from the host");
                let ids = members.iter().filter_map(|member| match member {
                    Ok(message) => message.method().and(message.id()),
                    Err(unreadable) => unreadable.id.as_ref(),
                });
                let errors: Vec<_> = ids.map(|id| Message::error(Some(id), INVALID_REQUEST, why)).collect();
                self.host.out.send(
                    Message::batch(&errors).unwrap_or_else(|| Message::error(None, INVALID_REQUEST, why)),
                );
            }
        }
    }

    fn on_host_message(self: &Arc<Self>, message: Message) {
        match (message.method(), message.id().cloned()) {
            (Some(_), Some(id)) => {
                let gateway = self.clone();
                self.host.accept(&id, message, move |call| gateway.serve(call));
            }
            (Some(method), None) if gate::is_tool_call(method) => {
                tracing::warn!("dropped a tools/call without an id: nobody could be told its outcome");
            }
            (Some("notifications/cancelled"), None)
                if self.host.cancel(&message) || self.is_late(&message) => {}
            (Some(_), None) => self.host.run_in_order(bridge::on_host_notice(self.clone(), message)),
            (None, _) => self
                .host
                .answered(message)
                .into_iter()
                .for_each(|response| bridge::on_response(self, response)),
        }
    }

    /// Whether a cancellation names a request that has its response, while the server still knows the held
    /// call by that id. The server would drop the call, and its next leg would wait for ever.
    fn is_late(&self, notice: &Message) -> bool {
        let id = notice.body().get("requestId").and_then(Id::parse);
        id.is_some_and(|id| self.upstream.call_of(&id).is_some())
    }

    async fn serve(self: Arc<Self>, call: Arc<Call>) -> Message {
        if let Some(greeting) = bridge::greet(&self, &call).await {
            return greeting;
        }
        let cleared = match gate::check(&self, &call).await {
            Ok(cleared) => cleared,
            Err(refusal) => return refusal,
        };
        // A subscription has no end to wait for once the host has left.
        if call.method() == "subscriptions/listen" {
            let response = self.host.gone.run_until_cancelled(bridge::forward(&self, cleared)).await;
            return response.unwrap_or_else(|| call.last_word());
        }
        bridge::forward(&self, cleared).await
    }

    pub(super) fn on_server_message(self: &Arc<Self>, Incoming { message, origin }: Incoming) {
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
            (Some(_), None) => bridge::on_server_notice(self, message),
            (None, None) => self.host.out.send(message),
        }
    }
}
