//! Transports that hand rmcp a question as raw JSON. Its own form types drop `pattern` and the like,
//! and an answer must be checked against those.

#[cfg(feature = "http-client")]
mod http;
mod stdio;
mod untyped;
#[cfg(windows)]
mod windows;

use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _, RunningService};
use rmcp::transport::Transport;
use tokio_util::sync::CancellationToken;

use super::Server;
use super::server::Place;
use super::service::Client;

pub(super) type Greeted = Result<RunningService<RoleClient, Client>, ClientInitializeError>;

/// The outer error says that the server cannot be started at all.
pub(super) async fn serve(
    client: Client,
    server: &Server,
    lifecycle: ClientLifecycleMode,
) -> Result<Greeted, String> {
    let (settings, private) = server.secrets()?;
    let closed = client.answerer.closed.clone();
    match &server.place {
        Place::Command { program, args } => {
            #[cfg(windows)]
            let mut command = tokio::process::Command::new(windows::locate(program, &settings));
            #[cfg(not(windows))]
            let mut command = tokio::process::Command::new(program);
            let own = std::env::vars_os()
                .map(|(name, _)| name)
                .filter(|name| name.to_string_lossy().starts_with("MAYI_"));
            for name in own {
                command.env_remove(name);
            }
            command.args(args).args(private).envs(settings);
            let child = stdio::Child::start(command, client.answerer.limits.message_bytes);
            let child = child.map_err(|error| format!("cannot start `{program}`: {error}"))?;
            Ok(client.serve_with_lifecycle(Watched { inner: child, closed }, lifecycle).await)
        }
        #[cfg(feature = "http-client")]
        Place::Url(url) => {
            let url = private.first().copied().unwrap_or(url);
            let remote = http::open(url, &settings, client.answerer.limits, closed.clone())?;
            Ok(client.serve_with_lifecycle(Watched { inner: remote, closed }, lifecycle).await)
        }
        #[cfg(not(feature = "http-client"))]
        Place::Url(_) => Err("a server with a URL needs mayi's feature `http-client`".into()),
    }
}

/// Unwraps questions, and withdraws the open ones as soon as the server is gone.
struct Watched<T> {
    inner: T,
    closed: CancellationToken,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.closed.run_until_cancelled(self.inner.receive()).await.flatten();
        if message.is_none() {
            self.closed.cancel();
        }
        message.map(untyped::unwrap)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
