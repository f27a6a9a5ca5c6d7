//! Starts the transport that a server needs, and greets the server over it.

mod adapter;
pub(super) mod failure;
#[cfg(feature = "http-client")]
mod remote;
mod untyped;

use std::time::Duration;

use mayi_core::Limits;
use mayi_transport::Transport;
use mayi_transport::process::{self, Program};
use mayi_transport::wire::{Drain, Outbox};
use rmcp::RoleClient;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _, RunningService};
use tokio_util::sync::CancellationToken;

use self::adapter::Adapter;
use super::server::Place;
use super::service::Client;
use super::{Host, Server};

/// How long a server may take to exit once its input is closed.
const EXIT_TIME: Duration = Duration::from_secs(2);

pub(super) type Greeted = Result<RunningService<RoleClient, Client>, ClientInitializeError>;

/// The outer error says that the server cannot be started at all.
pub(super) async fn serve(
    host: &Host,
    client: Client,
    server: &Server,
    lifecycle: ClientLifecycleMode,
) -> Result<Greeted, String> {
    let (out, drain) = Outbox::new();
    let hurry = CancellationToken::new();
    let Transport { incoming, ending } = start(host, server, drain, hurry.clone())?;
    let adapter = Adapter::new(out, incoming, hurry, client.answerer.closed.clone());
    let greeted = client.serve_with_lifecycle(adapter, lifecycle).await;
    if greeted.is_err() {
        // The next try may start the server again, and the first one may hold a port or a lock.
        let _ = ending.await;
    }
    Ok(greeted)
}

fn start(host: &Host, server: &Server, drain: Drain, hurry: CancellationToken) -> Result<Transport, String> {
    let (settings, private) = server.secrets()?;
    let mut limits = host.limits;
    // The host has no use for a tighter bound on nesting than that of the JSON parser.
    limits.depth = Limits::default().depth;
    match &server.place {
        Place::Command { program: name, args } => {
            let program = Program {
                name: name.into(),
                args: args.iter().map(String::as_str).chain(private).map(Into::into).collect(),
                env: settings.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
                exit_time: EXIT_TIME,
                // `Connection::open` starts it again, and only if the server's era allows.
                restarts_after_probe: false,
            };
            process::start(program, drain, hurry, limits)
                .map_err(|error| format!("cannot start `{name}`: {error}"))
        }
        #[cfg(feature = "http-client")]
        Place::Url(url) => {
            let url = private.first().copied().unwrap_or(url);
            remote::start(url, &settings, host.sign_in.clone(), drain, hurry, limits)
        }
        #[cfg(not(feature = "http-client"))]
        Place::Url(_) => Err("a server with a URL needs mayi's feature `http-client`".into()),
    }
}
