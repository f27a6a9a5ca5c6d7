//! One of mayi's transports, as rmcp wants to see it.

use std::io;

use mayi_core::Limits;
use mayi_transport::wire::{Frame, Message, Outbox, Unreadable};
use mayi_transport::{Failure, Incoming};
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{failure, untyped};

pub(super) struct Adapter {
    out: Outbox,
    incoming: mpsc::Receiver<Incoming>,
    /// Withdraws the open questions. It fires as soon as the server is gone.
    closed: CancellationToken,
    /// Stops the server at once if the adapter is dropped without being closed.
    _hurry: DropGuard,
}

impl Adapter {
    pub(super) fn new(
        out: Outbox,
        incoming: mpsc::Receiver<Incoming>,
        hurry: CancellationToken,
        closed: CancellationToken,
    ) -> Self {
        Self { out, incoming, closed, _hurry: hurry.drop_guard() }
    }

    /// What rmcp is to hear of `incoming`, if anything.
    fn translate(&self, incoming: Incoming) -> Option<ServerJsonRpcMessage> {
        if let Some(why) = &incoming.failure {
            return failure::response(incoming.origin.as_ref()?, why);
        }
        let message = match incoming.message {
            Ok(message) => message,
            Err(unreadable) => return self.refuse(unreadable),
        };
        match untyped::parse(message.text().as_bytes()) {
            Ok(message) => Some(untyped::unwrap(message)),
            Err(error) => {
                tracing::warn!("the server wrote a line that is not MCP: {error}");
                None
            }
        }
    }

    /// Whoever waits because of a message that cannot be read gets an error, be it the server or a call.
    fn refuse(&self, unreadable: Unreadable) -> Option<ServerJsonRpcMessage> {
        let Some(id) = unreadable.id.clone() else {
            tracing::warn!("the server wrote a line that is not MCP: {}", unreadable.reason);
            return None;
        };
        if unreadable.has_method {
            tracing::warn!("refused a request from the server: {}", unreadable.reason);
            self.out.send(unreadable.to_error("server"));
            return None;
        }
        failure::response(&id, &Failure::Unreadable(Box::new(unreadable)))
    }
}

impl Transport<RoleClient> for Adapter {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // It is queued here and not in the future, since rmcp may run those in any order.
        let queued = as_text(&message).map(|message| self.out.send(message));
        let out = self.out.clone();
        async move {
            out.room().await;
            queued
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        while let Some(incoming) = self.closed.run_until_cancelled(self.incoming.recv()).await.flatten() {
            if let Some(message) = self.translate(incoming) {
                return Some(message);
            }
        }
        self.closed.cancel();
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        self.out.close();
        while self.incoming.recv().await.is_some() {}
        Ok(())
    }
}

fn as_text(message: &ClientJsonRpcMessage) -> io::Result<Message> {
    // Limits bound what a server sends, and not what the app does.
    let mut limits = Limits::default();
    limits.message_bytes = usize::MAX;
    limits.depth = usize::MAX;
    match Frame::parse(serde_json::to_vec(message)?, &limits) {
        Frame::One(Ok(message)) => Ok(message),
        Frame::One(Err(unreadable)) => {
            Err(io::Error::other(format!("cannot send a message: {}", unreadable.reason)))
        }
        Frame::Batch(_) => Err(io::Error::other("cannot send a batch")),
    }
}
