//! One call, with its rounds of `input_required` or error -32042. Its state lives here alone.

use std::time::Duration;

use futures_util::future::try_join_all;
use mayi_core::{Question, Stage};
use rmcp::model::{
    CancelledNotificationParam, ClientRequest, InputResponses, JsonObject, RequestId, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RunningService};
use rmcp::{ErrorData, RoleClient};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use super::Error;
use super::answerer::staged;
use super::service::{Client, ELICIT};
use crate::lock;

const URL_REQUIRED: i32 = -32042;
/// The pauses between rounds that carry only state, and the longest one while a person is at a link.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_AT_LINK: Duration = Duration::from_secs(10);
/// How long a step may take before the person is offered Retry.
const MOMENT: Duration = Duration::from_secs(1);

pub(super) struct Rounds<'a> {
    running: &'a RunningService<RoleClient, Client>,
    /// The links that were agreed to in this call.
    opened: Vec<String>,
    completed: broadcast::Receiver<String>,
    /// The elicitation ids of error -32042 in this call.
    awaited: Vec<String>,
    in_flight: Option<RequestId>,
}

impl<'a> Rounds<'a> {
    pub(super) fn new(running: &'a RunningService<RoleClient, Client>) -> Self {
        lock(&running.service().calls).in_flight += 1;
        Self {
            running,
            opened: Vec::new(),
            completed: running.service().completed.subscribe(),
            awaited: Vec::new(),
            in_flight: None,
        }
    }

    pub(super) async fn run<T: DeserializeOwned>(
        mut self,
        request: impl Fn(Option<InputResponses>, Option<String>) -> ClientRequest,
    ) -> Result<T, Error> {
        let answerer = &self.running.service().answerer;
        let (mut next, mut pause) = (request(None, None), FIRST_PAUSE);
        for round in 0.. {
            let result = match self.send(next).await {
                Err(Error::Server(error)) if error.code.0 == URL_REQUIRED && answerer.advertised.url => {
                    Err(error)
                }
                Ok(result) if result["resultType"] == "input_required" => Ok(result),
                done => {
                    let invalid =
                        |error| Error::Protocol(format!("the server's result is not valid: {error}"));
                    return serde_json::from_value(done?).map_err(invalid);
                }
            };
            if round == answerer.limits.rounds {
                break;
            }
            next = match result {
                Err(error) => self.follow(&error).await.map(|()| request(None, None))?,
                Ok(result) => {
                    let state: Option<String> = part(&result, "requestState")?;
                    let inputs: Option<JsonObject> = part(&result, "inputRequests")?;
                    let responses = match inputs.filter(|inputs| !inputs.is_empty()) {
                        Some(inputs) => Some(self.provide(&inputs).await?),
                        None if state.is_none() => {
                            return Err(Error::Protocol(
                                "the server's input_required has neither requests nor state".into(),
                            ));
                        }
                        None => {
                            answerer.closed.run_until_cancelled(sleep(pause)).await;
                            pause = (pause * 2).min(if self.opened.is_empty() {
                                LONGEST_PAUSE
                            } else {
                                LONGEST_AT_LINK
                            });
                            None
                        }
                    };
                    request(responses, state)
                }
            };
        }
        Err(Error::TooManyRounds(answerer.limits.rounds))
    }

    async fn send(&mut self, request: ClientRequest) -> Result<Value, Error> {
        self.running.service().answerer.ensure_open()?;
        let sent =
            self.running.peer().send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
        self.in_flight = Some(sent.id.clone());
        let result = sent.await_response().await;
        self.in_flight = None;
        Ok(json!(result?))
    }

    fn read(&self, params: &Value) -> Result<Question, Error> {
        Ok(staged(self.running.service().answerer.read(params).map_err(Error::Refused)?, &self.opened))
    }

    async fn provide(&mut self, inputs: &JsonObject) -> Result<InputResponses, Error> {
        let client = self.running.service();
        // Nothing is shown unless the whole round can be served.
        let questions = inputs
            .values()
            .map(|input| (input["method"] == ELICIT).then(|| self.read(&input["params"])).transpose());
        let questions = questions.collect::<Result<Vec<_>, _>>()?;
        let peer = self.running.peer();
        let replies = try_join_all(inputs.iter().zip(&questions).map(async |((key, input), question)| {
            if let Some(question) = question {
                return Ok(client.answerer.answer(question, &input["params"]).await);
            }
            let request: ServerRequest = serde_json::from_value(input.clone()).map_err(|error| {
                ErrorData::invalid_params(format!("the input request {key:?} is not valid: {error}"), None)
            })?;
            let context = RequestContext::new(RequestId::String(key.as_str().into()), peer.clone());
            client.app.handle_request(request, context).await.map(|result| json!(result))
        }));
        let replies = replies.await.map_err(Error::Refused)?;
        for (question, reply) in questions.into_iter().zip(&replies) {
            if let Some(Question::Link(link)) = question.filter(|_| reply["action"] == "accept") {
                self.opened.push(link.url);
            }
        }
        Ok(inputs.keys().cloned().zip(replies).collect())
    }

    /// Returns when the call is worth another try: a person says so, or the server reports a step complete.
    async fn follow(&mut self, error: &ErrorData) -> Result<(), Error> {
        let listed = error
            .data
            .as_ref()
            .and_then(|data| data["elicitations"].as_array())
            .filter(|links| !links.is_empty());
        let listed = listed
            .filter(|links| links.iter().all(|link| link["mode"] == "url"))
            .ok_or_else(|| Error::Server(error.clone()))?;
        let questions = listed.iter().map(|params| self.read(params)).collect::<Result<Vec<_>, _>>()?;
        let links = questions
            .iter()
            .filter_map(|question| if let Question::Link(link) = question { Some(link) } else { None });
        let is_new = links.clone().any(|link| link.stage == Stage::Consent);
        self.awaited
            .extend(listed.iter().filter_map(|link| link["elicitationId"].as_str().map(String::from)));
        let answerer = &self.running.service().answerer;
        let mut complete = std::pin::pin!(async {
            while !self.completed.recv().await.is_ok_and(|id| self.awaited.contains(&id)) {}
        });
        // The call needs them all, so the first refusal withdraws the rest.
        let agreed = try_join_all(questions.iter().zip(listed).map(async |(link, params)| {
            let is_accepted = answerer.answer(link, params).await["action"] == "accept";
            if is_accepted { Ok(()) } else { Err(Error::LinkNotOpened) }
        }));
        let agreed = tokio::select! {
            agreed = agreed => agreed,
            () = &mut complete => return Ok(()),
        };
        answerer.ensure_open()?;
        agreed?;
        self.opened.extend(links.map(|link| link.url.clone()));
        if is_new {
            let _ = timeout(MOMENT, complete).await;
        }
        Ok(())
    }
}

fn part<T: DeserializeOwned>(result: &Value, key: &str) -> Result<T, Error> {
    T::deserialize(&result[key])
        .map_err(|_| Error::Protocol(format!("the server's `{key}` has the wrong type")))
}

impl Drop for Rounds<'_> {
    fn drop(&mut self) {
        let mut calls = lock(&self.running.service().calls);
        calls.in_flight -= 1;
        calls.any_dropped |= self.in_flight.is_some();
        if calls.in_flight == 0 && calls.any_dropped {
            std::mem::take(&mut *calls).abandoned.cancel();
        }
        let Some(id) = self.in_flight.take() else { return };
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let peer = self.running.peer().clone();
            runtime.spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await
            });
        }
    }
}
