//! `mayi wrap`: one host on stdio, one server, and the life of their connection.

mod relay;

use std::sync::Arc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

pub(crate) use self::relay::Gateway;
use crate::upstream::Transport;
use crate::wire::{Lines, Outbox, write_lines};
use crate::{Options, Server};

/// How long calls in flight may take to finish once the host has closed its end.
const LAST_CALLS: Duration = Duration::from_secs(3);
/// How long questions may take to be withdrawn, and last words to be written.
const TIDYING: Duration = Duration::from_secs(2);

/// Why the gateway stopped, other than because the host left.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The server's program could not be started.
    #[error("cannot start the server `{program}`: {cause}")]
    Start {
        /// The program.
        program: String,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The server ended first.
    #[error("{0}")]
    ServerEnded(String),
}

/// Relays between a host on `input` and `output` and `server`, until one of them ends or `stop` completes.
pub async fn wrap(
    options: Options,
    server: Server,
    (input, output): (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let ((to_host, mut for_host), (to_server, for_server)) = (Outbox::new(), Outbox::new());
    let hurry = CancellationToken::new();
    let Transport { mut incoming, ending } = server.connect(for_server, hurry.clone(), &options)?;
    let mut lines = Lines::new(input, options.limits);
    let gateway = Gateway::new(Arc::new(options), &server, to_host, to_server);
    let (host, upstream) = (&gateway.host, &gateway.upstream);

    let page = gateway.options.page.clone();
    let page = tokio::spawn(async move {
        let Err(error) = page.serve().await;
        tracing::warn!("the inbox page is not available: {error}");
    });
    let gone = host.gone.clone();
    let writer = tokio::spawn(async move {
        let _gone = gone.drop_guard();
        write_lines(&mut for_host, output).await
    });

    let from_host = async {
        let reading = async {
            while let Some(frame) = lines.next().await {
                gateway.on_host_frame(frame);
                upstream.out.room().await;
                host.out.room().await;
            }
        };
        host.gone.run_until_cancelled(reading).await;
        host.gone.cancel();
        host.tasks.close();
        let _ = timeout(LAST_CALLS, host.tasks.wait()).await;
        upstream.out.close();
        // A server that has stopped reading never sees the end of its input.
        tokio::time::sleep(LAST_CALLS).await;
    };
    let stopping = async {
        tokio::select! {
            () = from_host => {}
            () = stop => {}
        }
        host.gone.cancel();
        hurry.cancel();
        std::future::pending().await
    };
    let from_server = async {
        while let Some(incoming) = incoming.recv().await {
            gateway.on_server_message(incoming);
            // Lets a call write its response before the server's next message overtakes it.
            tokio::task::yield_now().await;
            hurry.run_until_cancelled(host.out.room()).await;
        }
        ending.await.unwrap_or_else(|error| format!("the server was lost: {error}"))
    };
    let ending = tokio::select! {
        ending = from_server => ending,
        never = stopping => never,
    };

    let host_left = host.gone.is_cancelled();
    upstream.end(ending.clone());
    host.gone.cancel();
    host.tasks.close();
    let _ = timeout(TIDYING, host.tasks.wait()).await;
    host.out.close();
    let _ = timeout(TIDYING, writer).await;
    page.abort();
    if host_left { Ok(()) } else { Err(Error::ServerEnded(ending)) }
}
