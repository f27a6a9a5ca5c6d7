use std::sync::Arc;
use std::time::Duration;

use mayi_core::json::Object;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::call::Input;
use super::{Call, Host, Profile};
use crate::lock;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message};

/// A way to put a request to the host, whichever era it speaks.
pub(crate) struct Seat {
    pub(crate) profile: Arc<Profile>,
    route: Route,
}

enum Route {
    /// A request on the live connection, and on its call's own stream if there is one.
    Live(Arc<Host>, Option<Arc<Call>>),
    /// An entry in the call's next `input_required`. The round waits for every reserved seat.
    Round { call: Arc<Call>, key: String, reserved: bool },
}

/// What the host sent back.
pub(crate) struct Reply {
    /// The JSON text of its result, or of its error.
    pub(crate) body: Result<String, String>,
    pub(crate) took: Duration,
}

impl Call {
    /// A seat in this call. `key` names it in a modern host's `inputRequests`.
    pub(crate) fn seat(self: &Arc<Self>, key: &str) -> Seat {
        let route = if self.is_modern {
            self.state().reserved += 1;
            Route::Round { call: self.clone(), key: key.into(), reserved: true }
        } else {
            Route::Live(self.host.clone(), Some(self.clone()))
        };
        Seat { profile: self.profile(), route }
    }

    /// An input that comes after the call's last leg is dropped, which tells its sender.
    fn add_input(&self, input: Input) {
        let mut state = self.state();
        if !state.over {
            state.inputs.push(input);
        }
    }
}

impl Host {
    /// A seat outside any call, which only a legacy host has.
    pub(crate) fn seat(self: &Arc<Self>) -> Option<Seat> {
        Some(Seat { profile: self.session()?, route: Route::Live(self.clone(), None) })
    }
}

impl Seat {
    /// Whether this is a held call's round. If that gets no retry in time, the whole call is given up.
    pub(crate) fn is_timed_by_its_call(&self) -> bool {
        matches!(&self.route, Route::Round { call, .. } if call.state().held)
    }

    /// Sends a request and waits for the reply. Dropping the future withdraws it, where the era can.
    /// `params` may be empty. `question` is the one that it shows, with the number of invalid answers so far.
    pub(crate) async fn put(&mut self, method: &str, params: &str, question: Option<(&str, usize)>) -> Reply {
        let reply = match &self.route {
            Route::Live(host, call) => {
                let (id, (sender, response), sent) = (host.ids.next(), oneshot::channel(), Instant::now());
                lock(&host.asked).insert(id.clone(), sender);
                let open = Open { host, call: call.as_deref(), id: &id };
                open.send(Message::request(&id, method, if params.is_empty() { "{}" } else { params }));
                response.await.map(|response| {
                    let body = response.raw_body().into();
                    Reply {
                        body: if response.is_error() { Err(body) } else { Ok(body) },
                        took: sent.elapsed(),
                    }
                })
            }
            Route::Round { call, key, .. } => {
                let (reply, replied) = oneshot::channel();
                let mut request = Object::default();
                request.set("method", Value::from(method));
                if !params.is_empty() {
                    request.set("params", params);
                }
                let (request, question) =
                    (request.to_string(), question.map(|(id, faults)| (id.into(), faults)));
                call.add_input(Input { key: key.clone(), request, question, shown: None, reply });
                self.release();
                replied.await
            }
        };
        reply.unwrap_or_else(|_| {
            let error = serde_json::json!({"code": INTERNAL_ERROR, "message": "the host did not reply"});
            Reply { body: Err(error.to_string()), took: Duration::ZERO }
        })
    }

    /// Lets the round go on without this seat.
    pub(crate) fn release(&mut self) {
        if let Route::Round { call, reserved, .. } = &mut self.route {
            call.state().reserved -= usize::from(std::mem::take(reserved));
            call.changed.notify_one();
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.release();
    }
}

/// A request that the host has. It is withdrawn if this is dropped before the reply.
struct Open<'a> {
    host: &'a Host,
    call: Option<&'a Call>,
    id: &'a Id,
}

impl Open<'_> {
    fn send(&self, message: Message) {
        match self.call {
            Some(call) => call.send(message),
            None => self.host.out.send(message),
        }
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if lock(&self.host.asked).remove(self.id).is_some() {
            self.send(Message::cancellation(self.id, "the answer is no longer needed"));
        }
    }
}
