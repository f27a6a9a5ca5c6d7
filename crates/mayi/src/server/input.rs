use std::marker::PhantomData;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::question::deadline;
use super::session::Request;
use super::{Ask, Error, ErrorKind};

/// A request for sampling or roots. It is sent when it is awaited, and can share a round with questions.
#[derive(Debug)]
#[must_use = "a request is sent only when it is awaited"]
pub struct Input<'a, T> {
    ask: &'a Ask,
    method: &'static str,
    params: Result<Value, Error>,
    key: Option<String>,
    result: PhantomData<fn() -> T>,
}

impl<'a, T> Input<'a, T> {
    pub(super) fn new(ask: &'a Ask, method: &'static str, params: Result<Value, Error>) -> Self {
        Self { ask, method, params, key: None, result: PhantomData }
    }

    /// Names the request in a modern result's `inputRequests`.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }
}

impl<'a, T: DeserializeOwned + 'a> IntoFuture for Input<'a, T> {
    type Output = Result<T, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { ask, method, params, key, .. } = self;
        Box::pin(async move {
            let request = Request {
                scope: &ask.scope,
                key: key.as_deref(),
                method,
                params: params?,
                elicitation_id: None,
            };
            let result = ask.session.send(request, deadline(ask.session.settings.timeout)).await?;
            let result =
                result.map_err(|why| Error::of(ErrorKind::Unanswered, format!("{method} failed: {why}")))?;
            serde_json::from_value(result.result).map_err(|error| {
                Error::of(
                    ErrorKind::InvalidAnswer,
                    format!("The client's result for {method} is not valid: {error}"),
                )
            })
        })
    }
}
