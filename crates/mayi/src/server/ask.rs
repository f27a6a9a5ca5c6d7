// Sampling and roots are deprecated in MCP, and servers still use them.
#![expect(deprecated)]

use std::fmt::{self, Display};
use std::sync::Arc;

use mayi_core::Link;
use rmcp::handler::server::common::{AsRequestContext, FromContextPart};
use rmcp::model::{CreateMessageRequestParams, CreateMessageResult, ListRootsResult};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::question::Shape;
use super::session::Session;
use super::{Answer, Error, Input, Question, Values, Visit, forms};

/// Asks the person behind a request. Take it as an argument of a tool or prompt handler, or get it with
/// [`Ask::from_context`].
///
/// ```
/// use mayi::{Answer, Ask};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Target {
///     /// Where the release goes
///     region: String,
/// }
/// # async fn make_plan() -> String { String::new() }
///
/// async fn deploy(ask: Ask) -> Result<String, mayi::Error> {
///     let plan = ask.remember("plan", || make_plan()).await?;
///     let Answer::Accepted(target) = ask.form::<Target>("Where should it go?").await? else {
///         return Ok("Nothing was deployed.".into());
///     };
///     if !ask.confirm(format!("Deploy {plan} to {}?", target.region)).await?.is_yes() {
///         return Ok("Nothing was deployed.".into());
///     }
///     Ok("Deployed.".into())
/// }
/// ```
#[derive(Clone)]
pub struct Ask {
    pub(super) session: Arc<Session>,
    /// Keeps the questions and memos of one tool apart from another's in the same request.
    pub(super) scope: Arc<str>,
}

/// In a request's extensions in place of an [`Ask`], if its state is not mayi's. The handler may have its own.
#[derive(Clone)]
pub(super) struct Refused(pub(super) Error);

impl Ask {
    /// The `Ask` of this request, for a handler that takes no extractors, such as `read_resource`.
    pub fn from_context(context: &RequestContext<RoleServer>) -> Result<Self, Error> {
        if let Some(Refused(error)) = context.extensions.get() {
            return Err(error.clone());
        }
        context.extensions.get::<Self>().cloned().ok_or_else(|| {
            Error::new(
                "`Ask` works in tools, prompts and resources of a server that is served as `server.asking()` \
                 (see `mayi::AskingExt`)",
            )
        })
    }

    /// Whether the client declared that it shows forms, which confirmations and choices are too.
    pub fn can_ask(&self) -> bool {
        self.session.shows_forms()
    }

    /// Whether the client declared that it shows links.
    pub fn can_ask_url(&self) -> bool {
        self.session.shows_links()
    }

    /// Whether the client declared sampling.
    pub fn can_sample(&self) -> bool {
        self.session.capabilities.sampling.is_some()
    }

    /// Whether the client declared roots.
    pub fn can_list_roots(&self) -> bool {
        self.session.capabilities.roots.is_some()
    }

    /// A form with the fields of `T`, in their order and with their doc comments as descriptions.
    ///
    /// A field is a string, a number, a boolean, a plain enum, a list or set of such an enum, or an `Option` of those.
    pub fn form<T>(&self, message: impl Into<String>) -> Question<'_, T>
    where
        T: DeserializeOwned + JsonSchema + Send + 'static,
    {
        let form = forms::of::<T>(&self.session.settings.limits).map(Shape::Form);
        Question::new(self, message.into(), form, |content, _| {
            serde_path_to_error::deserialize(Value::from(content))
                .map(Answer::Accepted)
                .map_err(|error| error.to_string())
        })
    }

    /// A form built at run time, from a JSON Schema or rmcp's `ElicitationSchema`.
    ///
    /// ```
    /// # async fn example(ask: mayi::Ask) -> Result<(), mayi::Error> {
    /// let schema = serde_json::json!({"type": "object", "properties": {"copies": {"type": "integer"}}});
    /// if let Some(values) = ask.fields("How many?", schema).await?.accepted() {
    ///     let copies: u32 = values.get("copies", 1);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn fields(&self, message: impl Into<String>, schema: impl Serialize) -> Question<'_, Values> {
        let form =
            serde_json::to_value(schema).map_err(forms::invalid).and_then(|schema| self.shape(&schema));
        Question::new(self, message.into(), form, |content, _| Ok(Answer::Accepted(Values(content))))
    }

    /// A yes or no. Choosing "no" is [`Answer::Declined`], and only an explicit yes [is one](Answer::is_yes).
    pub fn confirm(&self, message: impl Into<String>) -> Question<'_, ()> {
        Question::new(self, message.into(), self.one_of("confirm", &["yes", "no"]), |content, _| {
            Ok(if content.get("confirm").is_some_and(|word| word == "yes") {
                Answer::Accepted(())
            } else {
                Answer::Declined
            })
        })
    }

    /// One of `options`, each shown as it prints.
    pub fn choose<'a, T>(
        &'a self,
        message: impl Into<String>,
        options: impl IntoIterator<Item = T>,
    ) -> Question<'a, T>
    where
        T: Display + Clone + Send + 'a,
    {
        let options: Vec<T> = options.into_iter().collect();
        let labels: Vec<String> = options.iter().map(T::to_string).collect();
        let mut seen = std::collections::HashSet::new();
        let form = match labels.iter().find(|label| !seen.insert(*label)) {
            Some(twin) => Err(forms::invalid(format!("two options read {twin:?}"))),
            None => self.one_of("choice", &labels),
        };
        Question::new(self, message.into(), form, move |content, _| {
            let chosen = labels
                .iter()
                .zip(&options)
                .find(|(label, _)| content.get("choice").is_some_and(|it| it == *label));
            chosen
                .map(|(_, option)| Answer::Accepted(option.clone()))
                .ok_or_else(|| "it is not one of the options".into())
        })
    }

    /// Consent to open an http or https link. A link that differs on each run must come from [`Ask::remember`].
    pub fn url(&self, message: impl Into<String>, url: impl Into<String>) -> Question<'_, Visit> {
        let (message, url) = (message.into(), url.into());
        let name = self.session.slot(&["visit", &self.scope, &message, &url]);
        let link = Link::new(&message, url).map(Shape::Link).map_err(forms::invalid);
        Question::new(self, message, link, move |_, id| {
            Ok(Answer::Accepted(Visit { ask: self.clone(), elicitation_id: id.into(), name: name.clone() }))
        })
    }

    /// A message from the client's model.
    pub fn sample(&self, params: CreateMessageRequestParams) -> Input<'_, CreateMessageResult> {
        let declared = if params.tools.is_some() || params.tool_choice.is_some() {
            let sampling = self.session.capabilities.sampling.as_ref();
            self.session
                .require(sampling.is_some_and(|it| it.tools.is_some()), || json!({"sampling": {"tools": {}}}))
        } else {
            self.session.require(self.can_sample(), || json!({"sampling": {}}))
        };
        let params = declared.and_then(|()| serde_json::to_value(params).map_err(forms::invalid));
        Input::new(self, "sampling/createMessage", params)
    }

    /// The client's roots.
    pub fn roots(&self) -> Input<'_, ListRootsResult> {
        let declared = self.session.require(self.can_list_roots(), || json!({"roots": {}}));
        Input::new(self, "roots/list", declared.map(|()| json!({})))
    }

    fn shape(&self, schema: &Value) -> Result<Shape, Error> {
        forms::read(schema, &self.session.settings.limits).map(Shape::Form)
    }

    /// One required choice with no default: some hosts accept an empty form unseen, and people miss a lone checkbox.
    fn one_of(&self, name: &str, options: &[impl Serialize]) -> Result<Shape, Error> {
        self.shape(&json!({"type": "object", "properties": {name: {"type": "string", "enum": options}}, "required": [name]}))
    }
}

impl<C: AsRequestContext> FromContextPart<C> for Ask {
    fn from_context_part(context: &mut C) -> Result<Self, ErrorData> {
        Ok(Self::from_context(context.as_request_context())?)
    }
}

impl fmt::Debug for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ask").field("request", &self.session.id).finish_non_exhaustive()
    }
}
