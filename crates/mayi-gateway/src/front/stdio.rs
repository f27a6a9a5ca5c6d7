//! One host that started mayi, on its standard input and output.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt as _;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use crate::call::Caller;
use crate::context::Context;
use crate::context::notify::Notifier;
use crate::error::Error;
use crate::front::Offer;
use crate::front::connection::Connection;
use crate::wire::protocol::INVALID_REQUEST;
use crate::wire::{Drain, Frame, Lines, Message, Outbox, write_lines};

/// How long last words may take to be written.
const FLUSHING: Duration = Duration::from_secs(2);

/// Serves a host on `input` and `output`, until it or the wrapped server ends, or `stop` completes.
pub(crate) async fn run(
    context: Context,
    offer: &Offer,
    streams: (impl AsyncRead + Unpin, impl AsyncWrite + Unpin + Send + 'static),
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    let (to_host, for_host) = Outbox::new();
    let context = Arc::new(context);
    let connection = Connection::open(context.clone(), offer, Caller::local(), to_host)?;
    let connection = Arc::new(connection);
    let _page = context.serve_page();
    #[cfg(unix)]
    let _hooks = super::hook::answer_hooks(connection.clone());
    let notifier = Notifier::start(context);
    let (ending, flushed) = converse(&connection, for_host, streams, stop).await;
    tokio::join!(flushed, notifier.finish());
    ending
}

/// Carries a connection's lines until it is closed. Returns how it ended, and the wait for its last words.
pub(crate) async fn converse<I, O, S>(
    connection: &Connection,
    mut for_host: Drain,
    (input, output): (I, O),
    stop: S,
) -> (Result<(), Error>, impl Future<Output = ()> + use<I, O, S>)
where
    I: AsyncRead + Unpin,
    O: AsyncWrite + Unpin + Send + 'static,
    S: Future<Output = ()>,
{
    let mut lines = Lines::new(input, connection.host.context.settings.limits);
    let gone = connection.host.gone.clone();
    let writer = tokio::spawn(async move {
        let _gone = gone.drop_guard();
        write_lines(&mut for_host, output).await
    });

    let reading = async {
        while let Some(frame) = lines.next().await {
            let cancels =
                matches!(&frame, Frame::One(Ok(it)) if it.method() == Some("notifications/cancelled"));
            on_frame(connection, frame);
            if cancels {
                // Lets a call that timed out get ready for the identical one, which may be the next line.
                tokio::task::yield_now().await;
            }
            connection.room().await;
        }
    };
    let mut stopped = pin!(stop.map(|()| connection.hurry()).fuse());
    let lost = tokio::select! {
        biased;
        () = &mut stopped => None,
        _ = connection.host.gone.run_until_cancelled(reading) => None,
        ending = connection.lost() => Some(ending),
    };
    tokio::select! {
        biased;
        never = stopped.then(|()| std::future::pending()) => never,
        () = connection.close() => {}
    }
    let ending = lost.map_or(Ok(()), |ending| Err(Error::ServerEnded(ending)));
    (ending, timeout(FLUSHING, writer).map(drop))
}

fn on_frame(connection: &Connection, frame: Frame) {
    let out = &connection.host.out;
    match frame {
        Frame::One(Ok(message)) => connection.on_message(message, None),
        Frame::One(Err(unreadable)) => {
            tracing::warn!("refused a message from the host: {}", unreadable.reason);
            let error = unreadable.to_error("host");
            if unreadable.id.is_some() && !unreadable.has_method {
                connection.on_message(error, None)
            } else {
                out.send(error)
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
            out.send(Message::batch(&errors).unwrap_or_else(|| Message::error(None, INVALID_REQUEST, why)));
        }
    }
}
