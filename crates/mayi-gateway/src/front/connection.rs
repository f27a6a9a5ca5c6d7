//! One host and what serves it, whatever the transport: where its messages go, and how it ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{Offer, Role};
use crate::call::{Caller, Handler, Host, Stream, Tasks};
use crate::config::Rule;
use crate::context::Context;
use crate::error::Error;
use crate::relay::Relay;
use crate::serve::Hub;
use crate::upstream::{Shutdown, is_tool_call};
use crate::wire::{Message, Outbox};

/// How long calls in flight may take to finish once the host has left, and then the servers to exit.
const LAST_CALLS: Duration = Duration::from_secs(3);
/// How long questions may take to be withdrawn.
const TIDYING: Duration = Duration::from_secs(2);

pub(crate) struct Connection {
    pub(crate) host: Arc<Host>,
    pub(super) service: Service,
    /// The service, with tasks around it.
    handler: Arc<Tasks>,
    shutdown: Shutdown,
}

pub(super) enum Service {
    Relay(Arc<Relay>),
    Hub(Arc<Hub>),
}

impl Connection {
    /// `out` takes whatever belongs to no request's own [`Stream`].
    pub(crate) fn open(
        context: Arc<Context>,
        Offer { role, flows }: &Offer,
        caller: Caller,
        out: Outbox,
    ) -> Result<Self, Error> {
        let (shutdown, name) = (Shutdown::default(), context.settings.name.clone());
        let scope = match role {
            Role::Wrap(server) => server.identity(name.as_deref()),
            Role::Serve => format!("serve {}", name.as_deref().unwrap_or_default()),
        };
        let needs_name = context.config.current().rules.iter().any(Rule::names_a_server);
        if needs_name && name.is_none() && matches!(role, Role::Wrap(_)) {
            return Err(Error::Unnamed);
        }
        let host = Host::new(out, context, caller, scope);
        let service = match role {
            Role::Wrap(server) => Service::Relay(Relay::start(&host, server, name, None, shutdown.child())?),
            Role::Serve => Service::Hub(Hub::new(host.clone(), flows.clone(), shutdown.child())),
        };
        let handler = match &service {
            Service::Relay(relay) => Tasks::around(relay.clone()),
            Service::Hub(hub) => Tasks::around(hub.clone()),
        };
        Ok(Self { host, service, handler, shutdown })
    }

    /// Takes a message of the host's. A request over HTTP brings its own `stream`.
    pub(crate) fn on_message(&self, message: Message, stream: Option<Stream>) {
        let service = &self.service;
        match (message.method(), message.id().cloned()) {
            (Some(_), Some(id)) => self.host.accept(&id, message, stream, self.handler.clone()),
            (Some(method), None) if is_tool_call(method) => {
                tracing::warn!("dropped a tools/call without an id: nobody could be told its outcome");
            }
            (Some("notifications/cancelled"), None) if self.host.cancel(&message) => {}
            (Some(_), None) => match service {
                Service::Relay(relay) => relay.clone().on_host_notice(message),
                Service::Hub(hub) => hub.on_host_notice(&message),
            },
            (None, _) => {
                if let (Some(response), Service::Relay(relay)) = (self.host.answered(message), service) {
                    relay.on_host_response(response);
                }
            }
        }
    }

    /// Waits until both sides have caught up.
    pub(crate) async fn room(&self) {
        if let Service::Relay(relay) = &self.service {
            relay.upstream.room().await;
        }
        self.host.out.room().await;
    }

    /// Whether the wrapped server has fallen behind in reading.
    pub(crate) fn is_behind(&self) -> bool {
        self.handler.is_behind()
    }

    /// Completes when the wrapped server ends, with how it did.
    pub(crate) async fn lost(&self) -> String {
        match &self.service {
            Service::Relay(relay) => relay.ended().await,
            Service::Hub(_) => std::future::pending().await,
        }
    }

    /// How much it holds of each kind. Once its calls have ended, that is nothing.
    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        let of_servers = match &self.service {
            Service::Relay(relay) => relay.holdings(),
            Service::Hub(hub) => hub.holdings(),
        };
        [self.host.holdings(), self.handler.holdings(), of_servers].concat()
    }

    /// Stops the servers now, also during [`Connection::close`].
    pub(crate) fn hurry(&self) {
        self.host.gone.cancel();
        self.shutdown.hurry.cancel();
    }

    /// Withdraws the questions, lets calls in flight finish, and ends the servers.
    pub(crate) async fn close(&self) {
        self.host.gone.cancel();
        self.host.tasks.close();
        self.shutdown.hurry.run_until_cancelled(timeout(LAST_CALLS, self.host.tasks.wait())).await;
        self.shutdown.closing.cancel();
        self.shutdown.running.close();
        // A server that has stopped reading never sees the end of its input.
        let _ = timeout(LAST_CALLS, self.shutdown.running.wait()).await;
        self.shutdown.hurry.cancel();
        self.shutdown.running.wait().await;
        let _ = timeout(TIDYING, self.host.tasks.wait()).await;
        self.host.context.recorder.flush().await;
        self.host.leases.close();
        let _ = timeout(TIDYING, self.host.leases.wait()).await;
        self.host.out.close();
    }
}
