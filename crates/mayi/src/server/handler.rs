//! The wrapper that gives each request its [`Ask`], and turns a handler that waits into `input_required`.

use std::sync::Arc;

use mayi_core::Digest;
use rmcp::handler::server::tool::IntoCallToolResult as _;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, GetPromptRequestParams,
    GetPromptResponse, InputRequest, InputRequiredResult, InputResponses, JsonObject,
    ReadResourceRequestParams, ReadResourceResponse,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use super::ask::Refused;
use super::delegate::delegate_the_rest;
use super::journal::Journal;
use super::session::Session;
use super::{Ask, Error, Settings, ToolSearch, forms, state};
use crate::lock;

/// A server whose handlers can take an [`Ask`]. Serve it as any rmcp server, on stdio or Streamable HTTP.
#[derive(Clone, Debug)]
pub struct Asking<S> {
    server: S,
    settings: Settings,
    search: Option<Arc<ToolSearch>>,
}

/// Adds `asking()` to every rmcp server.
pub trait AskingExt: ServerHandler + Sized {
    /// This server, with the default [`Settings`].
    fn asking(self) -> Asking<Self> {
        self.asking_with(Settings::default())
    }

    /// This server, with its own [`Settings`].
    fn asking_with(self, settings: Settings) -> Asking<Self> {
        Asking { server: self, settings, search: None }
    }
}

impl<S: ServerHandler> AskingExt for S {}

/// What state is bound to, and what a retry brings.
struct Subject {
    method: &'static str,
    name: String,
    arguments: Option<JsonObject>,
    state: Option<String>,
    responses: Option<InputResponses>,
}

impl<S: ServerHandler> Asking<S> {
    /// The server inside.
    pub fn server(&self) -> &S {
        &self.server
    }

    /// Lists `search_tools` and `execute_tools` in place of the server's tools.
    #[must_use]
    pub fn with_tool_search(mut self, search: ToolSearch) -> Self {
        self.search = Some(search.into());
        self
    }

    /// The handler's own result, or `input_required`, or mayi's error.
    async fn run<T, F>(
        &self,
        mut subject: Subject,
        mut context: RequestContext<RoleServer>,
        handler: impl FnOnce(RequestContext<RoleServer>) -> F,
    ) -> Result<T, Error>
    where
        T: From<InputRequiredResult>,
        F: Future<Output = Result<T, ErrorData>>,
    {
        let session = Arc::new(Session::new(&self.settings, &context));
        let _ended = session.ended.drop_guard_ref();
        let caller = session.is_modern.then(|| (session.settings.caller)(&context)).flatten();
        let mut binding = None;
        if let Some(sealed) = subject.state.take().filter(|_| session.is_modern) {
            let binding = binding.insert(self.binding(&mut subject, caller.as_deref()));
            match Box::pin(state::redeem(&sealed, binding, &session.settings)).await {
                Ok(record) => {
                    *lock(&session.journal) =
                        Journal::resume(record, subject.responses.take().unwrap_or_default())
                }
                Err(state::Refusal::Unreadable(error)) => drop(context.extensions.insert(Refused(error))),
                Err(state::Refusal::Final(error)) => return Err(error),
            }
        }
        context.extensions.insert(Ask { session: session.clone(), scope: "".into() });
        // Boxed, since rmcp moves a request's future several times.
        let mut handler = Box::pin(handler(context));
        tokio::select! {
            biased;
            result = &mut handler => return Ok(result?),
            () = session.stopped() => {}
        }
        if !session.is_modern || session.cancelled.is_cancelled() {
            return Err(Error::new("The request was cancelled."));
        }
        let binding = binding.unwrap_or_else(|| self.binding(&mut subject, caller.as_deref()));
        suspend(&session, &binding).map(T::from)
    }

    fn binding(&self, subject: &mut Subject, caller: Option<&str>) -> Digest {
        let mut arguments = Value::Object(subject.arguments.take().unwrap_or_default());
        arguments.sort_all_objects();
        let (server, caller) = (self.server.get_info().server_info.name, Value::from(caller).to_string());
        Digest::of(&["mayi::server", &server, &caller, subject.method, &subject.name, &arguments.to_string()])
    }
}

fn suspend(session: &Session, binding: &Digest) -> Result<InputRequiredResult, Error> {
    let (record, requests) = lock(&session.journal).suspend();
    let limits = &session.settings.limits;
    let stop = |why: String| {
        Error::new(format!("{why} {}", lock(&session.overflow).take().unwrap_or_default()).trim_end())
    };
    if record.round > limits.rounds {
        return Err(stop(format!(
            "The call asked for input more than {} times (limit rounds).",
            limits.rounds
        )));
    }
    let sealed = state::seal(record, binding, &session.settings)?.ok_or_else(|| {
        stop(format!("The call's state is larger than {} bytes (limit state-bytes).", limits.state_bytes))
    })?;
    let requests = requests.into_iter().map(|(key, request)| Ok((key, typed(request)?)));
    let requests =
        requests.collect::<serde_json::Result<rmcp::model::InputRequests>>().map_err(forms::invalid)?;
    Ok(InputRequiredResult::new(Some(requests).filter(|requests| !requests.is_empty()), Some(sealed)))
}

/// rmcp's untagged enums try each variant in turn, so a form is put together here.
fn typed(mut request: Value) -> serde_json::Result<InputRequest> {
    let Some(schema) = request["params"].get_mut("requestedSchema").map(Value::take) else {
        return serde_json::from_value(request);
    };
    let message = serde_json::from_value(request["params"]["message"].take())?;
    let requested_schema = serde_json::from_value(schema)?;
    let params = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
    Ok(InputRequest::Elicitation(ElicitRequest::new(params)))
}

impl<S: ServerHandler> ServerHandler for Asking<S> {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let subject = Subject {
            method: "tools/call",
            name: request.name.to_string(),
            arguments: request.arguments.clone(),
            state: request.request_state.clone(),
            responses: request.input_responses.clone(),
        };
        let call = |context| async {
            match &self.search {
                Some(search) => Box::pin(search.call(&self.server, request, context)).await,
                None => self.server.call_tool(request, context).await,
            }
        };
        let result = Box::pin(self.run(subject, context, call)).await;
        result.or_else(Error::into_call_tool_result)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let subject = Subject {
            method: "prompts/get",
            name: request.name.clone(),
            arguments: request.arguments.clone(),
            state: request.request_state.clone(),
            responses: request.input_responses.clone(),
        };
        Ok(Box::pin(self.run(subject, context, |context| self.server.get_prompt(request, context))).await?)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let subject = Subject {
            method: "resources/read",
            name: request.uri.clone(),
            arguments: None,
            state: request.request_state.clone(),
            responses: request.input_responses.clone(),
        };
        Ok(Box::pin(self.run(subject, context, |context| self.server.read_resource(request, context)))
            .await?)
    }

    async fn list_tools(
        &self,
        request: Option<rmcp::model::PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<rmcp::model::ListToolsResult, ErrorData> {
        match &self.search {
            Some(search) => Box::pin(search.list(&self.server, request, context)).await,
            None => self.server.list_tools(request, context).await,
        }
    }

    fn get_tool(&self, name: &str) -> Option<rmcp::model::Tool> {
        self.search.as_ref().and_then(|search| search.tool(name)).or_else(|| self.server.get_tool(name))
    }

    delegate_the_rest!();
}
