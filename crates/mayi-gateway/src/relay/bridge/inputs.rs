//! Getting what a server needs for one round: from a person, or from the host.

use std::sync::Arc;

use futures_util::future::join_all;
use mayi_core::{Link, Question};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::question;
use crate::ask::Answered;
use crate::call::{Call, HostChannel, NotRun};
use crate::relay::Relay;
use crate::wire::Message;
use crate::wire::protocol::may_ask;

/// One thing that the server needs.
pub(super) struct Input {
    pub(super) key: String,
    pub(super) method: String,
    pub(super) params: String,
    pub(super) question: Option<Question>,
}

/// The reply for the server and, for a question, how it was answered.
pub(super) type Replied = (String, Option<Answered>);

impl Input {
    pub(super) fn link(&self) -> Option<&Link> {
        if let Some(Question::Link(link)) = &self.question { Some(link) } else { None }
    }
}

/// Gets every input, in one round where the host has rounds. One failure withdraws the rest, as does `moot`.
pub(super) async fn gather(
    relay: &Relay,
    call: &Arc<Call>,
    inputs: &[Input],
    moot: &CancellationToken,
) -> Result<Vec<Replied>, Message> {
    let host = call.profile();
    for input in inputs {
        let mode = input.question.as_ref().and_then(|asked| question::undeclared(relay, &host, asked));
        if let Some(mode) = mode {
            return Err(call.lacks(json!({"elicitation": {mode: {}}})));
        }
        if host.serves(&input.method) == Some(false) {
            return Err(call.lacks(json!({input.method.split('/').next().unwrap_or_default(): {}})));
        }
    }
    let (_asking, given_up, failure) = (call.start_asking(), moot.child_token(), std::sync::OnceLock::new());
    let can_carry = may_ask(call.method()) || !call.is_modern;
    let channels: Vec<_> = inputs.iter().map(|input| can_carry.then(|| call.channel(&input.key))).collect();
    let replies = join_all(inputs.iter().zip(channels).map(async |(input, channel)| {
        let unwanted = async {
            given_up.run_until_cancelled(relay.upstream.unwanted(call)).await;
        };
        let replied = get(relay, call, input, channel, unwanted).await;
        replied.map_err(|response| (failure.set(response), given_up.cancel())).ok()
    }));
    let replies = replies.await.into_iter().flatten().collect();
    failure.into_inner().map_or(Ok(replies), |failure| Err(relay.upstream.ended(&call.id).unwrap_or(failure)))
}

async fn get(
    relay: &Relay,
    call: &Arc<Call>,
    input: &Input,
    channel: Option<HostChannel>,
    unwanted: impl Future<Output = ()>,
) -> Result<Replied, Message> {
    let Some(asked) = &input.question else {
        let mut channel = channel.ok_or_else(|| call.cancelled_response())?;
        let reply = tokio::select! {
            biased;
            reply = channel.request(&input.method, &input.params, None) => reply.body,
            () = unwanted => return Err(call.cancelled_response()),
        };
        return reply.map(|reply| (reply, None)).map_err(|error| Message::raw_error(Some(&call.id), error));
    };
    // Only these methods can be repeated after *pending*.
    let calls = if may_ask(call.method()) { std::slice::from_ref(call) } else { &[] };
    let answered = question::ask(relay, (asked.clone(), &input.params), channel, calls, unwanted, None).await;
    let answered = answered.map_err(|error| NotRun::failed(&error).respond(call))?;
    match question::reply(asked, &answered) {
        Some(reply) => Ok((reply, Some(answered))),
        None => Err(NotRun::stopped(answered.id, &answered.outcome).respond(call)),
    }
}
