//! A call's rounds with the server: it needs input, gets it, and is called again.
//!
//! mayi keeps the server's state, so a call is approved once and the host can replay none of its rounds.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select_all;
use mayi_core::json::Object;
use mayi_core::{Outcome, Question, Stage};
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::inputs::{Input, gather};
use super::links::{self, Completion};
use super::question;
use crate::call::{Call, NotRun};
use crate::config::Via;
use crate::gate::Cleared;
use crate::relay::Relay;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, URL_REQUIRED, may_ask};

const ELICIT: &str = "elicitation/create";
/// The pauses between rounds that carry only state.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// Sends `request`, which is in the server's era, and serves its rounds until it has a final response.
pub(super) async fn run(relay: &Arc<Relay>, cleared: &Cleared<'_>, mut request: Message) -> Message {
    let call = cleared.call;
    let answers = ["requestState", "inputResponses"];
    let params = request.body();
    if may_ask(call.method()) && answers.iter().any(|key| params.get(key).is_some()) {
        request = request.edited(|params| answers.into_iter().for_each(|key| params.remove(key)));
    }
    let mut rounds = Rounds { relay, cleared, call, opened: Vec::new(), pause: FIRST_PAUSE };
    rounds.serve(request).await.unwrap_or_else(|ending| ending)
}

struct Rounds<'a> {
    relay: &'a Arc<Relay>,
    cleared: &'a Cleared<'a>,
    call: &'a Arc<Call>,
    /// The links that a person has agreed to open, whose steps may be unfinished.
    opened: Vec<Opened>,
    pause: Duration,
}

struct Opened {
    url: String,
    at: Instant,
    /// The elicitation id that mayi made up for a legacy host.
    shown_as: Option<String>,
}

impl Rounds<'_> {
    /// Either way, the response for the host.
    async fn serve(&mut self, first: Message) -> Result<Message, Message> {
        let (upstream, call) = (&self.relay.upstream, self.call);
        let (mut request, mut completions) = (first.clone(), Vec::new());
        loop {
            let response = self.unless_cancelled(self.cleared.send(request)).await?;
            // Most results need no second look, and some are large.
            let may_need = response.is_error() || response.raw_body().contains("input_required");
            let body = if may_need { response.body() } else { Object::default() };
            let again = || first.clone().addressed(&upstream.ids.next());
            // Without `elicitations`, the code is one that the server uses for something else.
            let needs_links = response.is_error()
                && body.read("code") == Some(URL_REQUIRED)
                && body.child("data").get("elicitations").is_some();
            request = if needs_links {
                let links = self.required_links(&body)?;
                if self.relay.context.settings.via != Via::Inbox
                    && !call.is_modern
                    && call.profile().shows_links()
                {
                    return Ok(response);
                }
                self.follow(links, &mut completions).await?;
                again()
            } else if body.read("resultType") == Some("input_required") && may_ask(call.method()) {
                let responses = self.provide(&body).await?;
                again().edited(|params| {
                    responses.inspect(|responses| params.set("inputResponses", responses));
                    body.get("requestState")
                        .filter(|state| *state != "null")
                        .inspect(|state| params.set("requestState", state));
                })
            } else {
                self.close_links(|_| !response.is_error());
                return Ok(response);
            };
        }
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Message> {
        self.call.cancelled.run_until_cancelled(work).await.ok_or_else(|| self.call.cancelled_response())
    }

    fn count(&self) -> Result<(), Message> {
        self.call.count_request().map_err(|why| self.fault(why))
    }

    fn fault(&self, why: impl std::fmt::Display) -> Message {
        self.call.error(INTERNAL_ERROR, format!("mayi: {why}"))
    }

    fn input(&self, key: &str, method: &str, params: &str) -> Result<Input, Message> {
        let question = (method == ELICIT).then(|| question::read(self.relay, params)).transpose();
        let mut question = question.map_err(|why| self.fault(why))?;
        if let Some(Question::Link(link)) = &mut question
            && self.opened.iter().any(|opened| opened.url == link.url)
        {
            link.stage = Stage::Retry;
        }
        Ok(Input { key: key.into(), method: method.into(), params: params.into(), question })
    }

    /// The `inputResponses` for a modern server's `input_required`; `None` if it sent only state.
    async fn provide(&mut self, result: &Object<'_>) -> Result<Option<String>, Message> {
        let requests = result.child("inputRequests");
        let inputs = requests.members().map(|(key, request)| {
            let request = Object::parse(request).unwrap_or_default();
            let method: String = request
                .read("method")
                .ok_or_else(|| self.fault(format!("the input request {key:?} has no method")))?;
            // Only a modern host could know it from an extension.
            if !self.call.is_modern && method != ELICIT && self.call.profile().serves(&method).is_none() {
                return Err(
                    self.fault(format!("the input request {key:?} has the unknown method {method:?}"))
                );
            }
            self.input(key, &method, request.get("params").unwrap_or_default())
        });
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        if inputs.is_empty() {
            return self.back_off(result).await.map(|()| None);
        }
        self.count()?;
        self.pause = FIRST_PAUSE;
        self.close_links(|url| !inputs.iter().any(|input| input.link().is_some_and(|link| link.url == url)));
        let replies = gather(self.relay, self.call, &inputs, &CancellationToken::new()).await?;
        let mut responses = Object::default();
        for (input, (reply, answered)) in inputs.iter().zip(replies) {
            responses.set(&input.key, reply);
            let consent = answered.filter(|answered| matches!(answered.outcome, Outcome::Accepted(_)));
            let Some((link, answered)) = input.link().zip(consent) else { continue };
            if !answered.in_host {
                links::offer_controls(self.relay, self.call, link.clone(), Completion::of(self.relay, "{}"));
            }
            let own_id = Object::parse(&input.params).ok().and_then(|params| params.read("elicitationId"));
            let shown_as = (answered.in_host && !self.call.is_modern).then(|| own_id.unwrap_or(answered.id));
            self.opened.push(Opened { url: link.url.clone(), at: Instant::now(), shown_as });
        }
        Ok(Some(responses.to_string()))
    }

    async fn back_off(&mut self, result: &Object<'_>) -> Result<(), Message> {
        if result.read::<String>("requestState").is_none() {
            return Err(self.fault("the server's input_required has neither inputRequests nor requestState"));
        }
        // A person may take minutes over a link, and the server polls meanwhile.
        if !self.opened.iter().any(|opened| opened.at.elapsed() < self.relay.context.settings.timeout) {
            self.count()?;
        }
        self.unless_cancelled(sleep(self.pause)).await?;
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
        Ok(())
    }

    /// The links of a legacy server's error -32042.
    fn required_links(&self, error: &Object<'_>) -> Result<Vec<Input>, Message> {
        let data = error.child("data");
        let links = data.read::<Vec<&RawValue>>("elicitations").unwrap_or_default();
        let links = (1..).zip(links).map(|(n, link)| self.input(&format!("link-{n}"), ELICIT, link.get()));
        let links = links.collect::<Result<Vec<_>, _>>()?;
        if links.is_empty() || links.iter().any(|input| input.link().is_none()) {
            return Err(self.fault("the server's error -32042 must list links, and only links"));
        }
        Ok(links)
    }

    /// Returns when the call is worth another try: a person says so, or the server reports a step complete.
    async fn follow(&mut self, links: Vec<Input>, completions: &mut Vec<Completion>) -> Result<(), Message> {
        self.count()?;
        completions.retain(|completion| !completion.done.is_cancelled());
        completions.extend(links.iter().map(|link| Completion::of(self.relay, &link.params)));
        let done = CancellationToken::new();
        let any_complete = async {
            select_all(completions.iter().map(|completion| Box::pin(completion.done.cancelled()))).await;
            done.cancel();
            std::future::pending().await
        };
        let consents = async {
            let replies = match gather(self.relay, self.call, &links, &done).await {
                Err(_) if done.is_cancelled() => return Ok(()),
                replies => replies?,
            };
            let mut answers = replies.into_iter().filter_map(|(_, answered)| answered);
            if let Some(no) = answers.find(|answered| !matches!(answered.outcome, Outcome::Accepted(_))) {
                return Err(NotRun::stopped(no.id, &no.outcome).respond(self.call));
            }
            if links.iter().filter_map(Input::link).any(|link| link.stage == Stage::Consent) {
                let _ = self.unless_cancelled(timeout(links::MOMENT, done.cancelled())).await?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            never = any_complete => never,
            consents = consents => consents?,
        }
        let urls = links.iter().filter_map(Input::link).map(|link| link.url.clone());
        self.opened.extend(urls.map(|url| Opened { url, at: Instant::now(), shown_as: None }));
        Ok(())
    }

    /// Forgets the links whose step is over, and tells the host that showed them.
    fn close_links(&mut self, is_over: impl Fn(&str) -> bool) {
        let shown =
            self.opened.extract_if(.., |opened| is_over(&opened.url)).filter_map(|opened| opened.shown_as);
        shown.for_each(|id| links::tell_complete(self.call, &id));
    }
}
