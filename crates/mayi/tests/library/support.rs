//! A server that runs one script as a tool, as a prompt and as a resource.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi::server::Settings;
use mayi::testing::{Call, Client};
use mayi::{Ask, AskingExt as _, Error, Limits};
use rmcp::handler::server::tool::IntoCallToolResult as _;
use rmcp::model::*;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler};
use serde_json::{Value, json};

pub(crate) const METHODS: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];
pub(crate) type Outcome = Result<String, Error>;

/// What a script has done, over all its runs.
#[derive(Clone, Default)]
pub(crate) struct Effects(Arc<Mutex<Vec<&'static str>>>);

impl Effects {
    /// Returns how often it has happened now.
    pub(crate) fn add(&self, effect: &'static str) -> usize {
        self.0.lock().expect("no holder panics").push(effect);
        self.count(effect)
    }

    pub(crate) fn count(&self, effect: &str) -> usize {
        self.0.lock().expect("no holder panics").iter().filter(|it| **it == effect).count()
    }
}

#[derive(Clone)]
pub(crate) struct Script {
    run: Arc<dyn Fn(Ask, Effects) -> BoxFuture<'static, Outcome> + Send + Sync>,
    settings: Settings,
    effects: Effects,
}

pub(crate) fn script<F: Future<Output = Outcome> + Send + 'static>(run: fn(Ask, Effects) -> F) -> Script {
    let run = Arc::new(move |ask, effects| Box::pin(run(ask, effects)) as _);
    Script { run, settings: Settings::default(), effects: Effects::default() }
}

/// Asks once, and has the effect "paid" on a yes.
pub(crate) fn payment() -> Script {
    script(|ask, effects| async move {
        let answer = ask.confirm("Pay?").key("q").await?;
        if answer.is_yes() {
            effects.add("paid");
        }
        Ok(format!("{answer:?}"))
    })
}

impl Script {
    pub(crate) fn with(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    pub(crate) fn limit(self, name: &str, value: usize) -> Self {
        let mut limits = Limits::default();
        limits.set(name, value).expect("a known limit");
        Self { settings: self.settings.limits(limits), ..self }
    }

    pub(crate) fn legacy(&self) -> [Probe; 3] {
        METHODS.map(|method| self.probe(Client::legacy, method))
    }

    pub(crate) fn modern(&self) -> [Probe; 3] {
        METHODS.map(|method| self.probe(Client::modern, method))
    }

    pub(crate) fn modern_tool(&self) -> Probe {
        self.probe(Client::modern, METHODS[0])
    }

    pub(crate) fn everywhere(&self) -> impl Iterator<Item = Probe> + use<> {
        self.legacy().into_iter().chain(self.modern())
    }

    fn probe(&self, client: fn(mayi::server::Asking<Self>) -> Client, method: &'static str) -> Probe {
        let effects = Effects::default();
        let server = Self { effects: effects.clone(), ..self.clone() }.asking_with(self.settings.clone());
        Probe { client: client(server), method, effects }
    }

    async fn play(&self, context: &RequestContext<RoleServer>) -> Outcome {
        self.effects.add("entered");
        (self.run)(Ask::from_context(context)?, self.effects.clone()).await
    }
}

impl ServerHandler for Script {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        self.play(&context).await.into_call_tool_result()
    }

    async fn get_prompt(
        &self,
        _: GetPromptRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, self.play(&context).await?)]).into())
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        Ok(ReadResourceResult::new(vec![ResourceContents::text(self.play(&context).await?, request.uri)])
            .into())
    }
}

/// One way to reach a script: an era and a method, with effects of its own.
pub(crate) struct Probe {
    pub(crate) client: Client,
    pub(crate) method: &'static str,
    pub(crate) effects: Effects,
}

impl Probe {
    pub(crate) fn declaring(self, capabilities: Value) -> Self {
        Self { client: self.client.with_capabilities(capabilities), ..self }
    }

    pub(crate) async fn start(&self) -> Call {
        match self.method {
            "tools/call" => self.client.tool("test:it", json!({})).await,
            "prompts/get" => self.client.prompt("test:it", json!({})).await,
            _ => self.client.resource("test:it").await,
        }
    }

    /// The same request, with more params.
    pub(crate) async fn send(&self, mut params: Value) -> Call {
        let name = if self.method == "resources/read" { "uri" } else { "name" };
        if params[name].is_null() {
            params[name] = "test:it".into();
        }
        self.client.request(self.method, params).await
    }
}

pub(crate) fn yes() -> Value {
    json!({"confirm": "yes"})
}

pub(crate) fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

/// The params of a retry that says yes to the question `q`.
pub(crate) fn retry(call: &Call) -> Value {
    json!({"requestState": call.result()["requestState"], "inputResponses": {"q": accept(yes())}})
}

pub(crate) fn params(call: &Call) -> &Value {
    &call.questions()[0]["params"]
}

/// The messages of one method that the server has sent.
pub(crate) fn sent<'a>(call: &'a Call, method: &str) -> Vec<&'a Value> {
    call.received().iter().filter(|message| message["method"] == method).collect()
}

pub(crate) fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}
