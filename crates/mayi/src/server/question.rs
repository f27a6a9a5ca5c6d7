use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_core::form::Written;
use mayi_core::{Content, Link, random_id};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::forms::{Sheet, invalid};
use super::session::{Reply, Request};
use super::{Answer, Ask, Error, ErrorKind};
use crate::lock;

/// Turns checked content, or a link's elicitation id, into an answer. An error is the reason to ask again.
type Read<'a, T> = Box<dyn FnMut(Content, &str) -> Result<Answer<T>, String> + Send + 'a>;

pub(super) enum Shape {
    Form(Arc<Sheet>),
    Link(Link),
}

/// A question that is asked when it is awaited. Questions that are awaited together share a round.
///
/// ```
/// # async fn example(ask: mayi::Ask) -> Result<(), mayi::Error> {
/// let (region, sure) = tokio::try_join!(
///     ask.choose("Which region?", ["eu", "us"]).key("region"),
///     ask.confirm("Tell the team?"),
/// )?;
/// # Ok(()) }
/// ```
#[must_use = "a question is asked only when it is awaited"]
pub struct Question<'a, T> {
    ask: &'a Ask,
    message: String,
    shape: Result<Shape, Error>,
    read: Read<'a, T>,
    key: Option<String>,
    timeout: Duration,
}

impl<'a, T: Send + 'a> Question<'a, T> {
    pub(super) fn new(
        ask: &'a Ask,
        message: String,
        shape: Result<Shape, Error>,
        read: impl FnMut(Content, &str) -> Result<Answer<T>, String> + Send + 'a,
    ) -> Self {
        let timeout = ask.session.settings.timeout;
        Self { ask, message, shape, read: Box::new(read), key: None, timeout }
    }

    /// Names the question in a modern result's `inputRequests`.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Adds a rule. An answer that fails it is asked again, with the reason. On a modern request the rule
    /// runs again on each later round for an answer that passed; one that failed stays failed.
    pub fn validate<E: Display>(mut self, rule: impl Fn(&T) -> Result<(), E> + Send + 'a) -> Self {
        let mut read = self.read;
        self.read = Box::new(move |content, id| {
            let answer = read(content, id)?;
            if let Answer::Accepted(content) = &answer {
                rule(content).map_err(|reason| reason.to_string())?;
            }
            Ok(answer)
        });
        self
    }

    /// How long a legacy client may take, over all tries. A modern one has until its state expires.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Sends the form although a field looks like a secret. The specification forbids forms that really ask for one.
    pub fn allow_secrets(mut self) -> Self {
        if let Ok(Shape::Form(sheet)) = &mut self.shape {
            *sheet = Sheet::new(sheet.form.declassified());
        }
        self
    }

    /// The request's params but for the message, and the form as this client gets it.
    fn prepare(&self) -> Result<(Value, Option<Arc<Written>>), Error> {
        let session = &self.ask.session;
        let most = session.settings.limits.text_bytes;
        if self.message.len() > most {
            return Err(invalid(format!("its message is longer than {most} bytes (limit text-bytes)")));
        }
        let sheet = match self.shape.as_ref().map_err(Clone::clone)? {
            Shape::Form(sheet) => sheet,
            Shape::Link(link) => {
                session.require(session.shows_links(), || json!({"elicitation": {"url": {}}}))?;
                return Ok((json!({"mode": "url", "url": link.url}), None));
            }
        };
        if let Some(field) = sheet.form.secret_field() {
            return Err(invalid(format!(
                "the field `{}` asks for a secret, which must not pass through the client. Use URL mode \
                 (`ask.url`), or `.allow_secrets()` if it is not one",
                field.name
            )));
        }
        session.require(session.shows_forms(), || json!({"elicitation": {"form": {}}}))?;
        let written = sheet.write(session.dialect).ok_or_else(|| {
            Error::of(
                ErrorKind::Unsupported,
                "This client, or its protocol revision, cannot show the server's form",
            )
        })?;
        Ok((Value::from_iter([("requestedSchema", written.schema().clone())]), Some(written)))
    }

    async fn put(mut self) -> Result<Answer<T>, Error> {
        let (session, (mut params, written)) = (&self.ask.session, self.prepare()?);
        let (deadline, mut reason) = (deadline(self.timeout), None);
        for _ in 0..session.settings.tries {
            let complaint =
                reason.as_ref().map(|reason| format!("\n\nThe last answer was not valid: {reason}"));
            params["message"] = format!("{}{}", self.message, complaint.unwrap_or_default()).into();
            let id = if written.is_none() { random_id::<16>() } else { String::new() };
            let request = Request {
                scope: &self.ask.scope,
                key: self.key.as_deref(),
                method: "elicitation/create",
                params: params.clone(),
                // Also on a modern request, where rmcp would write an empty one.
                elicitation_id: Some(&*id).filter(|id| !id.is_empty()),
            };
            let Reply { result: reply, slot } = match session.send(request, deadline).await? {
                Ok(reply) => reply,
                Err(why) => return Ok(Answer::Unanswered(why)),
            };
            if let Some(why) = slot.as_ref().and_then(|slot| lock(&session.journal).rejection(slot)) {
                reason = Some(why);
                continue;
            }
            let content = match (reply["action"].as_str(), &written, &reply["content"]) {
                (Some("decline"), ..) => return Ok(Answer::Declined),
                (Some("cancel"), ..) => return Ok(Answer::Cancelled),
                (Some("accept"), None, _) => Ok(Content::new()),
                (Some("accept"), Some(written), content @ (Value::Object(_) | Value::Null)) => written
                    .read(content.as_object().unwrap_or(&Content::new()))
                    .map_err(|problems| problems.to_string()),
                _ => Err("it was not accept with an object, decline or cancel".into()),
            };
            match content.and_then(|content| (self.read)(content, &id)) {
                Ok(answer) => return Ok(answer),
                Err(why) => {
                    slot.inspect(|slot| lock(&session.journal).reject(slot, &why));
                    reason = Some(why);
                }
            }
        }
        let (tries, reason) = (session.settings.tries, reason.unwrap_or_default());
        Err(Error::of(ErrorKind::InvalidAnswer, format!("No valid answer came in {tries} tries: {reason}")))
    }
}

/// Saturates, so that `Duration::MAX` means "no limit".
pub(super) fn deadline(timeout: Duration) -> Instant {
    Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into()))
}

impl<'a, T: Send + 'a> IntoFuture for Question<'a, T> {
    type Output = Result<Answer<T>, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.put())
    }
}

impl<T> fmt::Debug for Question<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Question")
            .field("message", &self.message)
            .field("key", &self.key)
            .finish_non_exhaustive()
    }
}
