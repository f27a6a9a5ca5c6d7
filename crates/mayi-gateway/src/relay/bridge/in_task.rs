//! The questions inside a modern server's own task. Each takes the way of any other, and mayi gives the server
//! the answer. The host sees in `inputRequests` only what mayi would put in its dialog.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::json::Object;
use mayi_core::{Digest, Question};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::question;
use crate::ask::{Prompt, Purpose};
use crate::call::{Call, HostChannel, Posted, Profile};
use crate::relay::Relay;
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;

/// How often mayi looks whether the task still wants an answer.
const LOOK_EVERY: Duration = Duration::from_secs(3);
/// How long the host's look at a task waits for a new question to reach the store.
const OPENING: Duration = Duration::from_secs(2);

/// What a task wants under one key.
#[derive(Clone)]
enum Input {
    Question(watch::Receiver<Option<Arc<Posted>>>),
    /// Sampling or roots, which the host may answer.
    Relayed,
}

/// By the task's id and the key.
#[derive(Default)]
pub(super) struct Inputs(Mutex<HashMap<(String, String), Input>>);

/// A host answers each key once, so a dialog that is shown again needs another.
fn shown_key(key: &str, posted: &Posted) -> String {
    if posted.faults == 0 { key.into() } else { format!("{key}-try-{}", posted.faults + 1) }
}

/// Starts asking the questions in a task's state, and returns the state as the host is to see it.
pub(super) async fn shown(relay: &Arc<Relay>, call: &Call, state: Message) -> Result<Message, String> {
    let body = state.body();
    let Some(task) = body.read::<String>("taskId").filter(|_| !state.is_error()) else { return Ok(state) };
    let requests = body.child("inputRequests");
    let is_over = |(id, key): &(String, String)| *id == task && requests.get(key).is_none();
    lock(&relay.bridge.in_tasks.0).retain(|place, _| !is_over(place));
    if requests.members().next().is_none() {
        return Ok(state);
    }
    let mut for_host = Object::default();
    for (key, request) in requests.members() {
        match input(relay, call, &task, key, request).await? {
            Input::Relayed => for_host.set(key, request),
            Input::Question(mut place) => {
                let _ = timeout(OPENING, place.wait_for(Option::is_some)).await;
                if let Some(posted) = place.borrow().as_ref().filter(|posted| posted.show()) {
                    for_host.set(&shown_key(key, posted), &posted.request);
                }
            }
        }
    }
    Ok(state.edited(|state| {
        if for_host.members().next().is_some() {
            return state.set("inputRequests", &for_host);
        }
        state.remove("inputRequests");
        state.set("status", json!("working"));
        state.set(
            "statusMessage",
            json!("The server asked a question. Tell the user that it waits in their inbox."),
        );
    }))
}

async fn input(
    relay: &Arc<Relay>,
    call: &Call,
    task: &str,
    key: &str,
    request: &str,
) -> Result<Input, String> {
    let request = Object::parse(request).unwrap_or_default();
    let params = request.get("params").unwrap_or_default();
    let is_question = request.read::<String>("method").is_some_and(|it| it == "elicitation/create");
    let task = Task { relay: relay.clone(), host: call.profile(), id: task.into(), key: key.into() };
    let asked = match is_question.then(|| question::read(relay, params)).transpose() {
        Ok(asked) => asked,
        Err(why) => {
            task.send("tasks/cancel", Object::default()).await;
            return Err(format!("{why}, so its task is cancelled"));
        }
    };
    let mut inputs = lock(&relay.bridge.in_tasks.0);
    let input = inputs.entry((task.id.clone(), key.into())).or_insert_with(|| {
        let Some(asked) = asked else { return Input::Relayed };
        let (channel, place) = HostChannel::posted(task.host.clone());
        relay.host.tasks.spawn(task.serve(asked, params.into(), channel));
        Input::Question(place)
    });
    Ok(input.clone())
}

/// Takes the host's `tasks/update`. Returns what is left of it for the server, unless that is nothing.
///
/// A response under any other key is dropped: it could answer a question in a person's place.
pub(super) fn take_responses(relay: &Relay, request: &Message) -> Option<Message> {
    let params = request.body();
    let (task, responses) =
        (params.read::<String>("taskId").unwrap_or_default(), params.child("inputResponses"));
    let (mut relayed, mut has_questions) = (Object::default(), false);
    for ((_, key), input) in lock(&relay.bridge.in_tasks.0).iter().filter(|((id, _), _)| *id == task) {
        match input {
            Input::Relayed => responses.get(key).into_iter().for_each(|response| relayed.set(key, response)),
            Input::Question(place) => {
                has_questions = true;
                if let Some(posted) = &*place.borrow() {
                    responses.get(&shown_key(key, posted)).inspect(|response| posted.answer(response));
                }
            }
        }
    }
    let is_for_server = !has_questions || relayed.members().next().is_some();
    is_for_server.then(|| {
        request.edited(|params| {
            // Built anew, since a server that ignores case might read another key as one of these.
            *params = Object::default();
            params.set("taskId", json!(task));
            params.set("inputResponses", &relayed);
            request.body().get("_meta").inspect(|meta| params.set("_meta", meta));
        })
    })
}

/// One question of a task.
struct Task {
    relay: Arc<Relay>,
    host: Arc<Profile>,
    id: String,
    key: String,
}

impl Task {
    async fn send(&self, method: &str, mut params: Object<'_>) -> Message {
        params.set("taskId", json!(self.id));
        self.relay.upstream.query(&self.host, method, params).await
    }

    /// Completes when the task no longer lists the question.
    async fn moves_on(&self) {
        let looking = async {
            loop {
                sleep(LOOK_EVERY).await;
                let state = self.send("tasks/get", Object::default()).await;
                let is_over = match state.is_error() {
                    true => state.body().read("code") == Some(INVALID_PARAMS),
                    false => state.body().child("inputRequests").get(&self.key).is_none(),
                };
                if is_over {
                    return;
                }
            }
        };
        self.relay.upstream.gone.run_until_cancelled(looking).await;
    }

    async fn serve(self, asked: Question, params: String, channel: HostChannel) {
        let Relay { host, upstream, bridge, .. } = &*self.relay;
        let words = [&host.caller.name, &upstream.identity, &self.id, &self.key, &params];
        let fingerprint = Digest::of(&words.map(String::as_str));
        let mut prompt =
            Prompt::new(host, asked.clone(), upstream.server_name(), self.host.name(), fingerprint);
        prompt.channel = Some(channel);
        prompt.purpose = Purpose::Relayed(&params);
        let mut has_moved_on = false;
        let unwanted = async {
            self.moves_on().await;
            has_moved_on = true;
        };
        match prompt.ask(unwanted).await.map(|answered| question::reply(&asked, &answered)) {
            _ if has_moved_on => {}
            Ok(Some(reply)) => self.deliver(&reply).await,
            // The protocol cannot say that nobody answered.
            Ok(None) => drop(self.send("tasks/cancel", Object::default()).await),
            Err(error) => {
                tracing::warn!("could not ask a task's question; the host's next look tries again: {error}")
            }
        }
        lock(&bridge.in_tasks.0).remove(&(self.id.clone(), self.key.clone()));
    }

    async fn deliver(&self, reply: &str) {
        let mut params = Object::default();
        params.edit("inputResponses", |responses| responses.set(&self.key, reply));
        let response = self.send("tasks/update", params).await;
        if response.is_error() {
            let why: String = response.body().read("message").unwrap_or_default();
            return tracing::warn!(
                "the server did not take an answer for its task, so it is asked again: {why:?}"
            );
        }
        // The server may list the question for a moment more, and it must not be asked twice.
        self.moves_on().await;
    }
}
