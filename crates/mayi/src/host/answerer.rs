//! From a question's params, through a handler, to a reply that is safe to send.

use std::time::Duration;

use mayi_core::{Limits, Outcome, Question, Stage};
use rmcp::{ErrorData, ServiceError};
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::handlers::Handler;
use super::{Handlers, Modes, Request};

/// How long a question waits for an app that is still starting.
const ATTACHING: Duration = Duration::from_secs(5);

pub(super) struct Answerer {
    pub(super) server: String,
    pub(super) advertised: Modes,
    pub(super) handlers: watch::Receiver<Option<Handlers>>,
    pub(super) limits: Limits,
    /// One permit for each question that may be open.
    pub(super) places: Semaphore,
    /// Fires when the connection ends.
    pub(super) closed: CancellationToken,
}

impl Answerer {
    /// A call whose question was cut short by the end of the connection must not go on.
    pub(super) fn ensure_open(&self) -> Result<(), ServiceError> {
        if self.closed.is_cancelled() { Err(ServiceError::TransportClosed) } else { Ok(()) }
    }

    pub(super) fn read(&self, params: &Value) -> Result<Question, ErrorData> {
        let refuse = |why: String| ErrorData::invalid_params(why, None);
        let (mode, is_advertised) = match params["mode"].as_str() {
            Some("url") => ("url", self.advertised.url),
            Some("form") | None => ("form", self.advertised.form),
            Some(other) => (other, false),
        };
        if !is_advertised {
            return Err(refuse(format!("this host did not advertise the elicitation mode {mode:?}")));
        }
        let mut params = params.clone();
        // Some servers leave the schema out. A handler sees that in the request's params.
        if let Some(params) = params
            .as_object_mut()
            .filter(|params| mode == "form" && params.get("requestedSchema").is_none_or(Value::is_null))
        {
            params.insert("requestedSchema".into(), json!({"type": "object", "properties": {}}));
        }
        Question::read(&params, &self.limits).map_err(|error| refuse(error.to_string()))
    }

    /// The result of `elicitation/create`. Dropping the future withdraws the question.
    pub(super) async fn answer(&self, question: &Question, params: &Value) -> Value {
        let outcome = self.closed.run_until_cancelled(self.consult(question, params)).await;
        // A handler may see its signal and return before the end of the connection is noticed here.
        let outcome = outcome.filter(|_| !self.closed.is_cancelled());
        let reply = outcome.unwrap_or(Ok(Outcome::Cancelled)).and_then(|outcome| match (outcome, question) {
            (Outcome::Accepted(content), Question::Form(asked)) => match asked.form.check(&content) {
                Ok(content) => Ok(json!({"action": "accept", "content": content})),
                Err(problems) => Err(format!("the handler's answer does not fit the form: {problems}")),
            },
            (Outcome::Accepted(_), _) => Ok(json!({"action": "accept"})),
            (Outcome::Declined(_), _) => Ok(json!({"action": "decline"})),
            _ => Ok(json!({"action": "cancel"})),
        });
        reply.unwrap_or_else(|why| {
            tracing::warn!("cancelled a question from {}: {why}", self.server);
            json!({"action": "cancel"})
        })
    }

    async fn consult(&self, question: &Question, params: &Value) -> Result<Outcome, String> {
        let _place = self.places.try_acquire().map_err(|_| "too many are open (limit open-questions)")?;
        let mut handlers = self.handlers.clone();
        let attached =
            timeout(ATTACHING, async { handlers.wait_for(Option::is_some).await.ok()?.clone() }).await;
        let handlers = attached.ok().flatten().ok_or("no handlers are attached")?;
        match (question, &handlers.form, &handlers.url) {
            (Question::Form(form), Some(handler), _) => {
                self.run(handler, form.clone(), params, handlers.timeout).await
            }
            (Question::Link(link), _, Some(handler)) => {
                self.run(handler, link.clone(), params, handlers.timeout).await
            }
            _ => Err("no handler is attached for its mode".into()),
        }
    }

    /// In a task of its own, so that a panic ends only the handler, and a withdrawn one can tidy up.
    async fn run<Q: Send + 'static>(
        &self,
        handler: &Handler<Q>,
        question: Q,
        params: &Value,
        patience: Duration,
    ) -> Result<Outcome, String> {
        let withdrawn = self.closed.child_token();
        let withdraw = withdrawn.clone().drop_guard();
        let request = Request {
            server: self.server.clone(),
            question,
            params: params.clone(),
            withdrawn,
            timeout: patience,
        };
        let handler = handler.clone();
        let finished = timeout(patience, tokio::spawn(async move { handler(request).await })).await;
        let finished = finished.map_err(|_| "the handler timed out")?;
        let outcome = finished.map_err(|_| "the handler panicked")?;
        let outcome = outcome.map_err(|error| format!("the handler failed: {error}"))?;
        withdraw.disarm();
        Ok(outcome)
    }
}

/// A link that was agreed to before is one whose step is unfinished.
pub(super) fn staged(question: Question, opened: &[String]) -> Question {
    match question {
        Question::Link(link) if opened.contains(&link.url) => Question::Link(link.at(Stage::Retry)),
        other => other,
    }
}
