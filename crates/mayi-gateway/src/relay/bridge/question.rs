//! A server's question on its way to a person, and the answer on its way back.

use std::sync::Arc;

use mayi_core::json::{Object, check_size};
use mayi_core::{Digest, Outcome, Question, random_id};
use mayi_inbox::Error;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::ask::{Answered, Prompt, Purpose};
use crate::call::{Call, HostChannel, Profile};
use crate::config::Via;
use crate::relay::Relay;
use crate::sync::lock;

/// Reads the params of `elicitation/create`, or says what is wrong with them.
pub(super) fn read(relay: &Relay, params: &str) -> Result<Question, String> {
    let question = check_size(params).map_err(|error| error.to_string()).and_then(|()| {
        let params: Value = serde_json::from_str(params).unwrap_or_default();
        Question::read(&params, &relay.context.settings.limits).map_err(|error| error.to_string())
    });
    question.map_err(|error| {
        let why = format!("the server's question cannot be shown: {error}");
        tracing::warn!("{why}");
        why
    })
}

/// The mode that this question needs and that was not declared to the server.
pub(super) fn undeclared(relay: &Relay, host: &Profile, question: &Question) -> Option<&'static str> {
    let (mode, shown) = if matches!(question, Question::Link(_)) {
        ("url", host.shows_links())
    } else {
        ("form", host.shows_forms())
    };
    (relay.context.settings.via == Via::Host && !shown).then_some(mode)
}

/// Asks on behalf of `calls`: the one call that the question belongs to, or all that it may belong to.
pub(super) async fn ask(
    relay: &Relay,
    (question, params): (Question, &str),
    channel: Option<HostChannel>,
    calls: &[Arc<Call>],
    unwanted: impl Future<Output = ()>,
    server_gave_up: Option<&CancellationToken>,
) -> Result<Answered, Error> {
    let host = calls.first().map(|call| call.profile()).or_else(|| relay.host.session()).unwrap_or_default();
    let claim = Claim::new(relay, &question, calls);
    let server = relay.upstream.server_name();
    let mut prompt = Prompt::new(&relay.host, question, server, host.name(), claim.fingerprint);
    prompt.channel = channel;
    prompt.calls = calls;
    prompt.purpose = Purpose::Relayed(params);
    prompt.server_gave_up = server_gave_up;
    prompt.ask(unwanted).await
}

/// The result of `elicitation/create`. `None` if nobody answered, which the protocol cannot say.
pub(super) fn reply(question: &Question, answered: &Answered) -> Option<String> {
    let mut reply = Object::default();
    let action = match answered.outcome {
        Outcome::Accepted(_) => "accept",
        Outcome::Declined(_) => "decline",
        Outcome::Cancelled => "cancel",
        _ => return None,
    };
    reply.set("action", json!(action));
    if let (Outcome::Accepted(content), Question::Form(_)) = (&answered.outcome, question) {
        reply.set("content", json!(content));
    }
    answered.host_meta.as_ref().inspect(|meta| reply.set("_meta", meta));
    Some(reply.to_string())
}

/// A fingerprint that no other question in this process has now.
///
/// After a crash the identical call finds the same one again, and with it an answer given meanwhile.
struct Claim<'a> {
    relay: &'a Relay,
    fingerprint: Digest,
}

impl<'a> Claim<'a> {
    fn new(relay: &'a Relay, question: &Question, calls: &[Arc<Call>]) -> Self {
        let owner = if let [call] = calls { call.fingerprint().to_string() } else { random_id::<16>() };
        let mut fingerprint =
            Digest::of(&["question", &owner, &relay.upstream.identity, &json!(question).to_string()]);
        let mut claimed = lock(&relay.bridge.claimed);
        while !claimed.insert(fingerprint) {
            fingerprint = Digest::of(&["twin", &fingerprint.to_string()]);
        }
        Self { relay, fingerprint }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        lock(&self.relay.bridge.claimed).remove(&self.fingerprint);
    }
}
