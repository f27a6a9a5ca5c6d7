use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_core::{FormQuestion, Link, Outcome};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// Why a handler has no outcome. The server is told `cancel`.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

pub(super) type Handler<Q> =
    Arc<dyn Fn(Request<Q>) -> BoxFuture<'static, Result<Outcome, HandlerError>> + Send + Sync>;

/// A server's question, for a handler. Its texts are the server's: show them as text, never as markup.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request<Q> {
    /// The name under which the server was added.
    pub server: String,
    /// A [`FormQuestion`] or a [`Link`].
    pub question: Q,
    /// The request's params, as the server sent them.
    pub params: Value,
    /// Fires when the answer is no longer wanted: close the dialog and return.
    pub withdrawn: CancellationToken,
    /// How long the handler has.
    pub timeout: Duration,
}

/// The kinds of question that a connection advertises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Modes {
    /// Forms.
    pub form: bool,
    /// Links.
    pub url: bool,
}

impl Modes {
    /// No elicitation at all.
    pub const NONE: Self = Self { form: false, url: false };
    /// Forms only.
    pub const FORM: Self = Self { form: true, url: false };
    /// Links only.
    pub const URL: Self = Self { form: false, url: true };
    /// Forms and links.
    pub const ALL: Self = Self { form: true, url: true };

    pub(super) fn within(self, other: Self) -> Self {
        Self { form: self.form && other.form, url: self.url && other.url }
    }
}

/// What answers a host's questions: a form handler, a URL handler, both or neither.
///
/// A handler that times out, fails, panics or accepts with content that does not fit gives `cancel`.
#[derive(Clone)]
#[must_use]
pub struct Handlers {
    pub(super) form: Option<Handler<FormQuestion>>,
    pub(super) url: Option<Handler<Link>>,
    pub(super) timeout: Duration,
}

impl Default for Handlers {
    fn default() -> Self {
        Self { form: None, url: None, timeout: Duration::from_secs(55) }
    }
}

impl Handlers {
    /// No handlers, and so no elicitation.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows a form. Check a draft with [`Form::check`](super::form::Form::check) before you accept.
    pub fn form<F>(mut self, handler: impl Fn(Request<FormQuestion>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Outcome, HandlerError>> + Send + 'static,
    {
        self.form = Some(Arc::new(move |request| Box::pin(handler(request))));
        self
    }

    /// Shows a link whole, and opens it only after consent. The content of an accept is dropped.
    pub fn url<F>(mut self, handler: impl Fn(Request<Link>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Outcome, HandlerError>> + Send + 'static,
    {
        self.url = Some(Arc::new(move |request| Box::pin(handler(request))));
        self
    }

    /// How long a handler may take. 55 seconds by default, just inside the minute that servers usually wait.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The modes that have a handler.
    pub fn modes(&self) -> Modes {
        Modes { form: self.form.is_some(), url: self.url.is_some() }
    }
}

impl fmt::Debug for Handlers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handlers").field("modes", &self.modes()).field("timeout", &self.timeout).finish()
    }
}
