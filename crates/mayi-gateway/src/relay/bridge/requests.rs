//! A legacy server's own requests: questions go to a person, and the rest to the host.

use std::sync::Arc;

use futures_util::future::join_all;
use mayi_core::{Outcome, Question};
use tokio_util::sync::CancellationToken;

use super::links::{self, Completion};
use super::{Crossing, question};
use crate::call::{Asking, Call, HostChannel};
use crate::config::Via;
use crate::relay::Relay;
use crate::sync::lock;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, may_ask};
use crate::wire::{Id, Message};

pub(crate) fn on_request(relay: &Arc<Relay>, id: Id, request: Message, origin: Option<&Id>) {
    let session = relay.host.session();
    // Only the host can run a question as a task of its own.
    let is_hosts_task = request.body().get("task").is_some()
        && relay.context.settings.via != Via::Inbox
        && !relay.upstream.is_member
        && session
            .as_ref()
            .is_some_and(|host| host.capabilities["tasks"]["requests"]["elicitation"].is_object());
    let is_question = request.method() == Some("elicitation/create") && !is_hosts_task;
    let owners = Owners::of(relay, origin, is_question);
    if !is_question
        && !relay.upstream.is_member
        && !matches!(relay.crossing(session.is_none()), Crossing::ToLegacy(_))
    {
        lock(&relay.bridge.relayed).insert(id);
        return match owners.calls.first() {
            Some(call) => call.send(request),
            None => relay.host.out.send(request),
        };
    }
    if request.method() == Some("ping") {
        return relay.upstream.send(Message::result(&id, "{}"));
    }
    let withdrawn = CancellationToken::new();
    lock(&relay.bridge.requests).insert(id.clone(), withdrawn.clone());
    let (relay, tasks) = (relay.clone(), &relay.host.tasks);
    tasks.spawn(async move {
        let unwanted = async {
            tokio::select! {
                biased;
                () = withdrawn.cancelled() => {}
                () = relay.upstream.gone.cancelled() => {}
                // A server that finishes its call has no use for the answer either.
                () = owners.gone() => if !owners.calls.iter().all(|call| call.cancelled.is_cancelled()) {
                    withdrawn.cancel();
                }
            }
        };
        let response = if is_question {
            answer(&relay, &id, &request, &owners, unwanted, &withdrawn).await
        } else {
            tokio::select! {
                biased;
                response = carry(&relay, &id, &request, &owners) => response,
                () = unwanted => Message::error(Some(&id), INTERNAL_ERROR, "the call has ended"),
            }
        };
        // The server may ask again as soon as it has the response.
        drop(owners);
        // A request that the server cancelled gets no response.
        if lock(&relay.bridge.requests).remove(&id).is_some() {
            relay.upstream.send(response);
        }
    });
}

/// Passes on the host's response, if the host was asked. Else it could answer a question in a person's place.
pub(crate) fn on_response(relay: &Relay, response: Message) {
    if response.id().map_or(response.is_error(), |id| lock(&relay.bridge.relayed).remove(id)) {
        relay.upstream.send(response);
    } else {
        tracing::warn!("dropped a response from the host to a request that it does not have");
    }
}

/// Takes the server's `notifications/cancelled`. Returns it if it is about a request that the host has.
pub(super) fn on_cancelled(relay: &Relay, notice: Message) -> Option<Message> {
    let id = notice.body().get("requestId").and_then(Id::parse);
    if let Some(id) = &id {
        lock(&relay.bridge.relayed).remove(id);
    }
    let Some(withdrawn) = id.and_then(|id| lock(&relay.bridge.requests).remove(&id)) else {
        let is_relayed = matches!(relay.crossing(relay.host.is_modern()), Crossing::None);
        return (is_relayed && !relay.upstream.is_member).then_some(notice);
    };
    withdrawn.cancel();
    None
}

/// The calls that a request may belong to. On stdio it does not name one.
struct Owners {
    calls: Vec<Arc<Call>>,
    /// Whether the transport named the call.
    certain: bool,
    _asking: Option<Asking>,
}

impl Owners {
    fn of(relay: &Relay, origin: Option<&Id>, is_question: bool) -> Self {
        let named = origin.and_then(|origin| relay.upstream.call_of(origin));
        let certain = named.is_some();
        let mut calls = named.map_or_else(|| relay.upstream.calls(), |call| vec![call]);
        calls.retain(|call| may_ask(call.method()));
        // A call that waits for one answer is not the one that asks again, unless all of them wait.
        if calls.iter().any(|call| !call.is_asking()) {
            calls.retain(|call| !call.is_asking());
        }
        let _asking = if is_question && let [call] = &calls[..] { Some(call.start_asking()) } else { None };
        Self { calls, certain, _asking }
    }

    /// Completes when no call is left that could use the answer.
    async fn gone(&self) {
        match &self.calls[..] {
            [] => std::future::pending().await,
            [call] if self.certain => {
                call.finished.run_until_cancelled(call.cancelled.cancelled()).await.unwrap_or_default()
            }
            // One that merely finished may have had nothing to do with the request.
            calls => drop(join_all(calls.iter().map(|call| call.cancelled.cancelled())).await),
        }
    }

    /// A modern host is asked only inside a call, and a question is never shown under a guessed one.
    fn channel(&self, relay: &Relay, key: &str) -> Option<HostChannel> {
        let call =
            self.calls.first().filter(|_| self.calls.len() == 1 || relay.context.settings.via == Via::Host);
        call.map(|call| call.channel(key)).or_else(|| relay.host.channel())
    }
}

/// Names the request in a modern host's `inputRequests`.
fn key(id: &Id) -> String {
    format!("request-{}", id.to_string().replace('"', "'"))
}

async fn answer(
    relay: &Arc<Relay>,
    id: &Id,
    request: &Message,
    owners: &Owners,
    unwanted: impl Future<Output = ()>,
    gave_up: &CancellationToken,
) -> Message {
    let refuse = |code, why: String| Message::error(Some(id), code, why);
    if let [call] = &owners.calls[..]
        && let Err(why) = call.count_request()
    {
        // The server might take the refusal as a cue to ask again.
        call.end_with(call.error(INTERNAL_ERROR, format!("mayi: {why}")));
        return refuse(INTERNAL_ERROR, why.to_string());
    }
    let (params, channel) = (request.raw_body(), owners.channel(relay, &key(id)));
    let asked = match question::read(relay, params) {
        Ok(asked) => asked,
        Err(why) => return refuse(INVALID_PARAMS, why),
    };
    if let Some(mode) =
        channel.as_ref().and_then(|channel| question::undeclared(relay, &channel.profile, &asked))
    {
        return refuse(INVALID_PARAMS, format!("the host did not declare {mode} elicitation"));
    }
    let completion = Completion::of(relay, params);
    let answered =
        match question::ask(relay, (asked.clone(), params), channel, &owners.calls, unwanted, Some(gave_up))
            .await
        {
            Ok(answered) => answered,
            Err(error) => return refuse(INTERNAL_ERROR, format!("mayi could not ask the user: {error}")),
        };
    let reply = question::reply(&asked, &answered);
    match (&answered.outcome, asked, &owners.calls[..]) {
        (Outcome::Unanswered(why), ..) => {
            return refuse(INTERNAL_ERROR, format!("Nobody answered: {why}. That is not a refusal."));
        }
        (Outcome::Accepted(_), Question::Link(link), [call]) if !answered.in_host => {
            links::offer_controls(relay, call, link, completion);
        }
        _ => {}
    }
    reply
        .map_or_else(|| refuse(INTERNAL_ERROR, "Nobody answered.".into()), |reply| Message::result(id, reply))
}

/// Sampling and roots say nothing of their call, so any call can carry them to a modern host.
async fn carry(relay: &Relay, id: &Id, request: &Message, owners: &Owners) -> Message {
    if relay.upstream.is_member {
        relay.host.greeted.cancelled().await;
    }
    let method = request.method().unwrap_or_default();
    let capable = |call: &&Arc<Call>| call.profile().serves(method) == Some(true);
    let channel = owners.calls.iter().find(capable).map(|call| call.channel(&key(id)));
    let Some(mut channel) = channel.or_else(|| relay.host.channel()) else {
        let why = format!("this host takes {method} only during a call, and only if it declared it");
        return Message::error(Some(id), METHOD_NOT_FOUND, why);
    };
    match channel.request(method, request.raw_body(), None).await.body {
        Ok(result) => Message::result(id, result),
        Err(error) => Message::raw_error(Some(id), error),
    }
}
