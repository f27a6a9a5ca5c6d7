//! Where each message goes.

use std::sync::{Arc, Mutex};

use mayi_core::json::Object;
use mayi_core::text::visible_line;

use crate::ask::Asker;
use crate::gate::{self, Catalog, Cleared};
use crate::host::{Call, Host};
use crate::upstream::{Incoming, Upstream};
use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO, INVALID_REQUEST, SERVER_INFO, VERSION};
use crate::wire::{Frame, Message, Outbox};
use crate::{Options, Server, bridge, lock};

pub(crate) struct Gateway {
    pub(crate) options: Arc<Options>,
    pub(crate) host: Arc<Host>,
    pub(crate) upstream: Upstream,
    pub(crate) asker: Asker,
    pub(crate) catalog: Catalog,
    server_name: Mutex<String>,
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
            server_name: Mutex::new(server.label()),
            options,
        })
    }

    pub(crate) fn server_name(&self) -> String {
        self.options.name.clone().unwrap_or_else(|| lock(&self.server_name).clone())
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
                self.host.accept(&id, message, async move |call| match gate::check(&gateway, &call).await {
                    Ok(cleared) => gateway.forward(cleared).await,
                    Err(refusal) => refusal,
                });
            }
            (Some(method), None) if gate::is_tool_call(method) => {
                tracing::warn!("dropped a tools/call without an id: nobody could be told its outcome");
            }
            (Some("notifications/cancelled"), None) if self.host.cancel(&message) => {}
            (Some(_), None) => self.upstream.out.send(message),
            (None, _) => {
                self.host.answered(message).into_iter().for_each(|response| self.upstream.out.send(response))
            }
        }
    }

    async fn forward(&self, cleared: Cleared<'_>) -> Message {
        let call = cleared.call();
        call.hold();
        let response = bridge::run(self, call).await;
        match call.method() {
            "initialize" | "server/discover" => self.learn_name(&response),
            "tools/list" => self.catalog.forget(),
            _ => {}
        }
        response
    }

    /// A request of mayi's own, in the era of the call that needs it.
    pub(crate) async fn query(&self, call: &Call, method: &str, mut params: Object<'_>) -> Message {
        let hosts = call.request.body();
        let hosts = hosts.child("_meta");
        for key in [VERSION, CLIENT_INFO, CLIENT_CAPABILITIES] {
            hosts.get(key).inspect(|value| params.edit("_meta", |meta| meta.set(key, value)));
        }
        let response =
            self.upstream.exchange(Message::request(&self.upstream.ids.next(), method, params), None).await;
        self.learn_name(&response);
        response
    }

    fn learn_name(&self, response: &Message) {
        let result = response.body();
        let name = result
            .child("serverInfo")
            .read("name")
            .or_else(|| result.child("_meta").child(SERVER_INFO).read("name"));
        if let Some(name) = name {
            *lock(&self.server_name) = name;
        }
    }

    pub(super) fn on_server_message(self: &Arc<Self>, Incoming { message, origin: _origin }: Incoming) {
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
            (Some("notifications/tools/list_changed"), None) => {
                self.catalog.forget();
                self.host.out.send(message);
            }
            _ => self.host.out.send(message),
        }
    }
}
