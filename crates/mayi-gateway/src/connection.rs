//! One host and what serves it, whatever the transport: where its messages go, and how it ends.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use crate::host::{Call, Caller, Host, Stream};
use crate::hub::Hub;
use crate::upstream::Leash;
use crate::wire::{Message, Outbox};
use crate::{Error, Gateway, Options, Server, bridge, gate};

/// How long calls in flight may take to finish once the host has left, and then the servers to exit.
const LAST_CALLS: Duration = Duration::from_secs(3);
/// How long questions may take to be withdrawn.
const TIDYING: Duration = Duration::from_secs(2);

/// What mayi is to the host.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Role {
    /// This server, behind a gate.
    Wrap(Server),
    /// A server of its own: mayi's tools, and those of the servers in the config.
    Serve,
}

pub(crate) struct Connection {
    pub(crate) host: Arc<Host>,
    service: Service,
    leash: Leash,
}

#[derive(Clone)]
pub(crate) enum Service {
    Relay(Arc<Gateway>),
    Hub(Arc<Hub>),
}

impl Service {
    pub(crate) fn is_behind(&self) -> bool {
        matches!(self, Self::Relay(gateway) if gateway.upstream.out.is_full())
    }

    pub(crate) async fn serve(self, call: Arc<Call>) -> Message {
        match self {
            // Boxed, so that neither pays for the other's size.
            Self::Relay(gateway) => Box::pin(gateway.serve(call)).await,
            Self::Hub(hub) => Box::pin(hub.serve(call)).await,
        }
    }
}

impl Connection {
    /// `out` takes whatever belongs to no request's own [`Stream`].
    pub(crate) fn open(
        options: Arc<Options>,
        role: &Role,
        caller: Caller,
        out: Outbox,
    ) -> Result<Self, Error> {
        let (leash, name) = (Leash::default(), options.name.clone());
        let scope = match role {
            Role::Wrap(server) => server.identity(name.as_deref()),
            Role::Serve => format!("serve {}", name.as_deref().unwrap_or_default()),
        };
        let needs_name = options.config.current().rules.iter().any(gate::Rule::names_a_server);
        if needs_name && name.is_none() && matches!(role, Role::Wrap(_)) {
            return Err(Error::Unnamed);
        }
        let host = Host::new(out, options, caller, scope);
        let service = match role {
            Role::Wrap(server) => Service::Relay(Gateway::start(&host, server, name, false, leash.child())?),
            Role::Serve => Service::Hub(Hub::new(host.clone(), leash.child())),
        };
        Ok(Self { host, service, leash })
    }

    /// Takes a message of the host's. A request over HTTP brings its own `stream`.
    pub(crate) fn on_message(&self, message: Message, stream: Option<Stream>) {
        let service = self.service.clone();
        match (message.method(), message.id().cloned()) {
            (Some(_), Some(id)) => self.host.accept(&id, message, stream, service),
            (Some(method), None) if gate::is_tool_call(method) => {
                tracing::warn!("dropped a tools/call without an id: nobody could be told its outcome");
            }
            (Some("notifications/cancelled"), None) if self.host.cancel(&message) => {}
            (Some(_), None) => match service {
                Service::Relay(gateway) => gateway.on_host_notice(message),
                Service::Hub(hub) => hub.on_host_notice(&message),
            },
            (None, _) => {
                if let (Some(response), Service::Relay(gateway)) = (self.host.answered(message), service) {
                    bridge::on_response(&gateway, response);
                }
            }
        }
    }

    /// Waits until both sides have caught up.
    pub(crate) async fn room(&self) {
        if let Service::Relay(gateway) = &self.service {
            gateway.upstream.out.room().await;
        }
        self.host.out.room().await;
    }

    /// Whether the wrapped server has fallen behind in reading.
    pub(crate) fn is_behind(&self) -> bool {
        self.service.is_behind()
    }

    /// Completes when the wrapped server ends, with how it did.
    pub(crate) async fn lost(&self) -> String {
        match &self.service {
            Service::Relay(gateway) => gateway.ended().await,
            Service::Hub(_) => std::future::pending().await,
        }
    }

    /// Stops the servers now, also during [`Connection::close`].
    pub(crate) fn hurry(&self) {
        self.host.gone.cancel();
        self.leash.hurry.cancel();
    }

    /// Withdraws the questions, lets calls in flight finish, and ends the servers.
    pub(crate) async fn close(&self) {
        self.host.gone.cancel();
        self.host.tasks.close();
        self.leash.hurry.run_until_cancelled(timeout(LAST_CALLS, self.host.tasks.wait())).await;
        self.leash.closing.cancel();
        self.leash.running.close();
        // A server that has stopped reading never sees the end of its input.
        let _ = timeout(LAST_CALLS, self.leash.running.wait()).await;
        self.leash.hurry.cancel();
        self.leash.running.wait().await;
        let _ = timeout(TIDYING, self.host.tasks.wait()).await;
        self.host.leases.close();
        let _ = timeout(TIDYING, self.host.leases.wait()).await;
        self.host.out.close();
    }
}
