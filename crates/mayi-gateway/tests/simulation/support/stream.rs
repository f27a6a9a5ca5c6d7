//! Requests that have a stream of their own, as they have over HTTP.

use mayi_core::Limits;
use mayi_gateway::simulation::Exchange;
use mayi_transport::wire::{Frame, Message};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{Era, Host};

/// A request that is under way. Keep it until its response has come.
pub(crate) struct Posted {
    pub(crate) id: Value,
    era: Era,
    cancel: Option<oneshot::Sender<Message>>,
    lost: CancellationToken,
}

impl Host {
    /// Sends a request on its own stream. What comes back there joins the host's other messages.
    pub(crate) fn post(&self, request: &Value) -> Posted {
        let Exchange { mut messages, cancel, lost } = self.process.connection.post(message(request));
        let host = self.clone();
        tokio::spawn(lost.clone().run_until_cancelled_owned(async move {
            while let Some(message) = messages.next().await {
                host.hear(message.text().into());
                if message.method().is_none() {
                    return;
                }
            }
        }));
        Posted { id: request["id"].clone(), era: self.setup.era, cancel: Some(cancel), lost }
    }

    pub(crate) fn post_call(&self, name: &str, arguments: Value) -> Posted {
        self.post(&self.new_request("tools/call", json!({"name": name, "arguments": arguments})))
    }
}

impl Posted {
    /// The connection drops.
    pub(crate) fn disconnect(&mut self) {
        self.lost.cancel();
        if self.era == Era::Modern {
            self.cancel = None;
        }
    }

    /// A legacy host's `notifications/cancelled`, which comes on another connection.
    pub(crate) fn cancel(&mut self, reason: &str) {
        let params = json!({"requestId": self.id, "reason": reason});
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params});
        if let Some(cancel) = self.cancel.take() {
            let _ = cancel.send(message(&notice));
        }
    }
}

fn message(value: &Value) -> Message {
    let frame = Frame::parse(value.to_string().into(), &Limits::default());
    frame.into_members().remove(0).unwrap_or_else(|_| panic!("{value} is not a message"))
}
