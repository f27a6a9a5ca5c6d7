//! `mayi serve`: one MCP server made of mayi's own tools and the servers in the config.

mod apps;
mod extensions;
mod lists;
mod resources;

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use futures_util::future::{BoxFuture, join_all};
use serde_json::json;
use tokio::time::timeout;

use super::flow::{self, Flows};
use super::members::{self, Member, Members};
use super::{greeting, tools};
use crate::call::{Call, Handler, Host};
use crate::context::Expiring;
use crate::gate::hides;
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::{Shutdown, plain_name};
use crate::wire::Message;
use crate::wire::protocol::{INVALID_PARAMS, LOG_LEVELS};

/// Codex gives a server ten seconds for its greeting and its list together.
const GREETING_WAIT: Duration = Duration::from_secs(4);
/// After a server's prefix, the tool that asks a person to connect their account there.
const CONNECT: &str = "connect_account";

pub(crate) struct Hub {
    host: Arc<Host>,
    members: Arc<Members>,
    flows: Flows,
    following_flows: Once,
    /// The server that has a task or an extension's thing, by the family of its methods and its name.
    owners: Expiring<(String, String), String>,
    warned: Mutex<HashSet<String>>,
}

impl Handler for Hub {
    fn serve(self: Arc<Self>, call: Arc<Call>) -> BoxFuture<'static, Message> {
        Box::pin(self.answer(call))
    }

    fn abandon<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<(), mayi_inbox::Error>> {
        Box::pin(flow::discard(call))
    }
}

impl Hub {
    pub(crate) fn new(host: Arc<Host>, flows: Flows, shutdown: Shutdown) -> Arc<Self> {
        let members = Members::new(host.clone(), shutdown);
        Arc::new(Self {
            host,
            members,
            flows,
            following_flows: Once::new(),
            owners: Expiring::default(),
            warned: Mutex::default(),
        })
    }

    /// The servers. A host that needs them has been greeted, so from now on it is told of changed flows too.
    fn members(&self, call: &Call) -> Vec<Arc<Member>> {
        self.following_flows.call_once(|| {
            let (host, mut flows) = (self.host.clone(), self.flows.clone());
            tokio::spawn(self.host.gone.clone().run_until_cancelled_owned(async move {
                while flows.changed().await {
                    members::announce(&host);
                }
            }));
        });
        self.members.all(call)
    }

    /// How much its servers hold of each kind. Once their calls have ended, that is nothing.
    #[cfg(feature = "simulation")]
    pub(crate) fn holdings(&self) -> Vec<(&'static str, usize)> {
        self.members.running().iter().flat_map(|server| server.holdings()).collect()
    }

    /// The larger branches are boxed, so that a call which waits keeps no room for them.
    async fn answer(self: Arc<Self>, call: Arc<Call>) -> Message {
        if let Some(refusal) = call.unsupported_revision() {
            return refusal;
        }
        if !matches!(call.method(), "initialize" | "ping") {
            self.host.greeted.cancel();
        }
        let response = match (call.method(), call.is_modern) {
            ("initialize", false) | ("server/discover", true) => Ok(Box::pin(self.greet(&call)).await),
            ("ping", false) => Ok(call.result(json!({}))),
            ("tools/call", _) => self.call_tool(&call).await,
            ("prompts/get", _) => Box::pin(self.pass_named(&call)).await,
            ("resources/read", _) => Box::pin(self.read_resource(&call)).await,
            ("resources/subscribe" | "resources/unsubscribe", false) => Box::pin(self.subscribe(&call)).await,
            ("completion/complete", _) => Box::pin(self.complete(&call)).await,
            ("logging/setLevel", false) => self.set_log_level(&call).await,
            ("subscriptions/listen", true) => Ok(Box::pin(self.listen(&call)).await),
            (method, _) => match lists::Kind::of(method) {
                Some(kind) => Ok(self.list(&call, kind).await),
                None => Box::pin(self.pass_other(&call)).await,
            },
        };
        response.unwrap_or_else(|refusal| refusal)
    }

    /// The host is told what its servers say of themselves, so they get a moment to start.
    async fn greet(self: &Arc<Self>, call: &Call) -> Message {
        let members = self.members.all(call);
        let starting = members.iter().map(|member| timeout(GREETING_WAIT, member.started()));
        let mut greetings = Vec::new();
        for (member, started) in members.iter().zip(join_all(starting).await) {
            match started {
                Ok(server) => greetings
                    .extend(server.ok().and_then(|it| Some((&member.named, it.upstream.greeting()?)))),
                Err(_) => tracing::warn!(
                    "{}: it is still starting, so the host does not get its instructions",
                    member.named.name
                ),
            }
        }
        call.result(greeting::result(call, &greetings))
    }

    /// A host lists again and again.
    fn warn_once(&self, warning: String) {
        if lock(&self.warned).insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
    }

    /// Whether a host's hook means one of mayi's own tools by `name`. They do nothing but ask and show.
    pub(crate) fn has_own_tool(&self, name: &str) -> bool {
        tools::find(&self.host.context, name).is_some()
    }

    /// The server behind the tool that a host's hook calls `name`, the prefix of its tools, and the rest of
    /// the name. A flow has none: what it does besides calling tools meets no gate.
    pub(crate) fn server_of(&self, name: &str) -> Option<(Arc<Relay>, String, String)> {
        if self.flows.all().iter().any(|flow| plain_name(&flow.name) == plain_name(name)) {
            return None;
        }
        let (name, members) = (plain_name(name), self.members.known());
        let fitting = members
            .iter()
            .filter_map(|member| Some((member, name.strip_prefix(&plain_name(&member.named.prefix))?)));
        let (member, rest) = fitting.min_by_key(|(_, rest)| rest.len())?;
        Some((member.now()?, member.named.prefix.clone(), rest.into()))
    }

    pub(crate) fn on_host_notice(&self, notice: &Message) {
        if notice.method() == Some("notifications/initialized") {
            self.host.greeted.cancel();
        }
        if notice.method() == Some("notifications/roots/list_changed") {
            for server in self.members.running().iter().filter(|server| !server.upstream.is_modern()) {
                server.upstream.send(notice.clone());
            }
        }
    }

    async fn call_tool(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let name = name_in(call)?;
        if let Some(tool) = tools::find(&self.host.context, &name) {
            return Ok(tool.run(call).await);
        }
        match self.flows.find(&name) {
            Some(found) => Ok(Box::pin(flow::run(&self.members, call, &found)).await),
            None => Box::pin(self.pass_named(call)).await,
        }
    }

    /// Takes a tool call or a prompt to the server that its prefix names.
    async fn pass_named(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let (name, is_a_tool) = (name_in(call)?, call.method() == "tools/call");
        let of_an_app = if is_a_tool { self.server_of_app(call, &name).await? } else { None };
        let (member, name) = match of_an_app {
            Some(member) => (member, name),
            None => self.owner(call, &name)?,
        };
        let is_personal = is_a_tool && member.named.personal.is_some();
        // Nobody is asked to connect an account for a tool that is not theirs to use.
        if is_personal && member.now().is_none() && hides(&self.host, &member.named.name, &name) {
            return Err(call.error(INVALID_PARAMS, format!("Unknown tool: {}", name_in(call)?)));
        }
        if is_personal && name == CONNECT {
            member.reach(call).await?;
            return Ok(call.tool_result(
                format!("The user's account at {} is connected. List the tools again.", member.named.name)
                    .into(),
            ));
        }
        let request = call.request.edited(|params| params.set("name", json!(name)));
        Ok(self.note_task(call, &member, member.pass(call, request, "").await))
    }

    /// The server that a prefixed name belongs to, and the name as that server knows it.
    fn owner(self: &Arc<Self>, call: &Call, name: &str) -> Result<(Arc<Member>, String), Message> {
        let what = if call.method() == "tools/call" { "tool" } else { "prompt" };
        let members = self.members(call);
        let (member, name) = members::owner(&members, name)
            .ok_or_else(|| call.error(INVALID_PARAMS, format!("Unknown {what}: {name}")))?;
        Ok((member.clone(), name.into()))
    }

    async fn complete(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let params = call.request.body();
        let subject = params.child("ref");
        let (member, request) = match (subject.read::<String>("name"), subject.read::<String>("uri")) {
            (_, Some(uri)) => (self.resource_owner(call, &uri).await?, call.request.clone()),
            (Some(name), None) => {
                let (member, name) = self.owner(call, &name)?;
                (member, call.request.edited(|params| params.edit("ref", |it| it.set("name", json!(name)))))
            }
            (None, None) => return Err(call.error(INVALID_PARAMS, "params.ref must have a name or a uri")),
        };
        if member.now().is_some_and(|server| !server.upstream.offers("completions")) {
            return Ok(call.result(json!({"completion": {"values": []}})));
        }
        Ok(member.pass(call, request, "").await)
    }

    async fn set_log_level(self: &Arc<Self>, call: &Call) -> Result<Message, Message> {
        let level = call.request.body().read::<String>("level").filter(|it| LOG_LEVELS.contains(&&**it));
        let level = level.ok_or_else(|| {
            call.error(INVALID_PARAMS, format!("level must be one of {}", LOG_LEVELS.join(", ")))
        })?;
        join_all(self.members(call).iter().map(|member| member.set_log_level(level.clone()))).await;
        Ok(call.result(json!({})))
    }

    async fn listen(self: &Arc<Self>, call: &Arc<Call>) -> Message {
        let watch = |uri: String, wanted| async move {
            match self.resource_owner(call, &uri).await {
                Ok(member) => member.watch_resource(uri, wanted).await,
                Err(_) => false,
            }
        };
        let ended = call.subscribe(&greeting::capabilities(&self.host.context), watch).await;
        ended.edited(|result| {
            if !ended.is_error() {
                result.set("resultType", json!("complete"));
            }
        })
    }
}

fn name_in(call: &Call) -> Result<String, Message> {
    let target =
        call.target().map_err(|why| call.error(INVALID_PARAMS, format!("mayi refused the call: {why}")));
    Ok(target?.name)
}
