//! Putting a request to the host, whichever era it speaks.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use mayi_core::json::Object;
use serde_json::Value;
use tokio::sync::{oneshot, watch};
use tokio::time::Instant;

use super::inputs::{Attempt, Input};
use super::{Call, Host, Profile};
use crate::sync::lock;
use crate::wire::protocol::INTERNAL_ERROR;
use crate::wire::{Id, Message};

/// A way to put a request to the host, whichever era it speaks.
pub(crate) struct HostChannel {
    pub(crate) profile: Arc<Profile>,
    route: Route,
}

enum Route {
    /// A request on the live connection, and on its call's own stream if there is one.
    Live(Arc<Host>, Option<Arc<Call>>),
    /// An entry in the call's next `input_required`. The round waits for every reserved channel.
    Round { call: Arc<Call>, key: String, reserved: bool },
    /// An entry in the `inputRequests` of a server's task, for the host's next look at that.
    Posted(watch::Sender<Option<Arc<Posted>>>),
}

/// A request that waits for the host to come for it.
pub(crate) struct Posted {
    /// An entry of `inputRequests`.
    pub(crate) request: String,
    /// How many earlier answers to its question were not valid.
    pub(crate) faults: usize,
    shown: OnceLock<Instant>,
    response: Mutex<Option<oneshot::Sender<HostResponse>>>,
}

impl Posted {
    /// Whether it still waits for a response. The time that the host takes counts from the first call of this.
    pub(crate) fn show(&self) -> bool {
        self.shown.get_or_init(Instant::now);
        lock(&self.response).as_ref().is_some_and(|response| !response.is_closed())
    }

    /// A response to what the host was never shown is dropped.
    pub(crate) fn answer(&self, body: &str) {
        let Some(shown) = self.shown.get() else { return };
        if let Some(response) = lock(&self.response).take() {
            let _ = response.send(HostResponse { body: Ok(body.into()), took: shown.elapsed() });
        }
    }
}

/// What the host sent back.
pub(crate) struct HostResponse {
    /// The JSON text of its result, or of its error.
    pub(crate) body: Result<String, String>,
    pub(crate) took: Duration,
}

impl Call {
    /// A channel in this call. `key` names it in a modern host's `inputRequests`.
    pub(crate) fn channel(self: &Arc<Self>, key: &str) -> HostChannel {
        let route = if self.is_modern {
            self.state().inputs.reserved += 1;
            Route::Round { call: self.clone(), key: key.into(), reserved: true }
        } else {
            Route::Live(self.host.clone(), Some(self.clone()))
        };
        HostChannel { profile: self.profile(), route }
    }

    /// An input that comes after the call's last request is dropped, which tells its sender.
    fn add_input(&self, input: Input) {
        let mut state = self.state();
        if !state.is_closed() {
            state.inputs.waiting.push(input);
        }
    }
}

impl Host {
    /// A channel outside any call, which only a legacy host has.
    pub(crate) fn channel(self: &Arc<Self>) -> Option<HostChannel> {
        Some(HostChannel { profile: self.session()?, route: Route::Live(self.clone(), None) })
    }
}

impl HostChannel {
    /// A channel whose requests appear in the receiver. That closes when there will be no more.
    pub(crate) fn posted(profile: Arc<Profile>) -> (Self, watch::Receiver<Option<Arc<Posted>>>) {
        let (sender, receiver) = watch::channel(None);
        (Self { profile, route: Route::Posted(sender) }, receiver)
    }

    /// Whether this is a held call's round. If that gets no retry in time, the whole call is given up.
    pub(crate) fn is_timed_by_its_call(&self) -> bool {
        matches!(&self.route, Route::Round { call, .. } if call.is_held())
    }

    /// Sends a request and waits for the response. Dropping the future withdraws it, where the era can.
    /// `params` may be empty. `attempt` is set if the request shows a question.
    pub(crate) async fn request(
        &mut self,
        method: &str,
        params: &str,
        attempt: Option<Attempt>,
    ) -> HostResponse {
        let response = match &self.route {
            Route::Live(host, call) => request_live(host, call.as_deref(), method, params).await,
            Route::Posted(place) => {
                let (response, responded) = oneshot::channel();
                place.send_replace(Some(Arc::new(Posted {
                    request: input_request(method, params),
                    faults: attempt.map_or(0, |attempt| attempt.faults),
                    shown: OnceLock::new(),
                    response: Mutex::new(Some(response)),
                })));
                responded.await.ok()
            }
            Route::Round { call, key, .. } => {
                let (response, responded) = oneshot::channel();
                call.add_input(Input {
                    key: key.clone(),
                    request: input_request(method, params),
                    attempt,
                    shown: None,
                    response,
                });
                self.release();
                responded.await.ok()
            }
        };
        response.unwrap_or_else(|| {
            let error = serde_json::json!({"code": INTERNAL_ERROR, "message": "the host did not reply"});
            HostResponse { body: Err(error.to_string()), took: Duration::ZERO }
        })
    }

    /// Lets the round go on without this channel.
    fn release(&mut self) {
        if let Route::Round { call, reserved, .. } = &mut self.route {
            if *reserved {
                *reserved = false;
                call.state().inputs.reserved -= 1;
            }
            call.changed.notify_one();
        }
    }
}

impl Drop for HostChannel {
    fn drop(&mut self) {
        self.release();
    }
}

fn input_request(method: &str, params: &str) -> String {
    let mut request = Object::default();
    request.set("method", Value::from(method));
    if !params.is_empty() {
        request.set("params", params);
    }
    request.to_string()
}

async fn request_live(host: &Host, call: Option<&Call>, method: &str, params: &str) -> Option<HostResponse> {
    let id = host.ids.next();
    let (sender, responded) = oneshot::channel();
    lock(&host.own_requests).insert(id.clone(), sender);
    let open = Open { host, call, id: &id };
    let sent = Instant::now();
    open.send(Message::request(&id, method, if params.is_empty() { "{}" } else { params }));
    let response = responded.await.ok()?;
    let body = response.raw_body().into();
    Some(HostResponse { body: if response.is_error() { Err(body) } else { Ok(body) }, took: sent.elapsed() })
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
        if lock(&self.host.own_requests).remove(self.id).is_some() {
            self.send(Message::cancellation(self.id, "the answer is no longer needed"));
        }
    }
}
