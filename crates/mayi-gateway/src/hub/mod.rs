//! `mayi serve`: one MCP server made of mayi's own tools and the servers in the config.

mod greeting;
mod lists;
mod member;
mod members;
mod resources;

use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use serde_json::json;

pub(crate) use self::greeting::introduction;
use self::member::Member;
use crate::host::{Call, Host};
use crate::upstream::Leash;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, LOG_LEVELS, METHOD_NOT_FOUND};
use crate::{flow, lock, tools};

pub(crate) struct Hub {
    host: Arc<Host>,
    leash: Leash,
    /// `None` until the host first needs them.
    members: Mutex<Option<Vec<Arc<Member>>>>,
}

impl Hub {
    pub(crate) fn new(host: Arc<Host>, leash: Leash) -> Arc<Self> {
        let hub = Arc::new(Self { host, leash, members: Mutex::default() });
        let _ = hub.host.hub.set(Arc::downgrade(&hub));
        hub
    }

    /// The larger branches are boxed, so that a call which waits keeps no room for them.
    pub(crate) async fn serve(self: Arc<Self>, call: Arc<Call>) -> Message {
        if let Some(refusal) = call.unsupported_revision() {
            return refusal;
        }
        let response = match (call.method(), call.is_modern) {
            ("initialize", false) | ("server/discover", true) => Ok(call.result(self.greeting(&call))),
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
                None => Err(call.error(METHOD_NOT_FOUND, format!("mayi has no method {method:?}"))),
            },
        };
        response.unwrap_or_else(|refusal| refusal)
    }

    pub(crate) fn on_host_notice(&self, notice: &Message) {
        if notice.method() == Some("notifications/roots/list_changed") {
            let servers = lock(&self.members).clone().unwrap_or_default();
            let servers =
                servers.iter().filter_map(|member| member.now()).filter(|server| !server.is_modern());
            servers.for_each(|server| server.upstream.out.send(notice.clone()));
        }
    }

    async fn call_tool(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let name = name_in(call)?;
        if let Some(tool) = tools::find(&self.host.options, &name) {
            return Ok(tool.run(call).await);
        }
        match self.host.options.flows.find(&name) {
            Some(found) => Ok(Box::pin(flow::run(self, call, &found)).await),
            None => Box::pin(self.pass_named(call)).await,
        }
    }

    /// Takes a tool call or a prompt to the server that its prefix names.
    async fn pass_named(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let (member, name) = self.owner(call, &name_in(call)?)?;
        let request = call.request.edited(|params| params.set("name", json!(name)));
        Ok(member.pass(call, request, "").await)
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
        if member.now().is_some_and(|server| !server.offers("completions")) {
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
        let ended = call.subscribe(&self.capabilities(), watch).await;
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

fn unavailable(call: &Call, server: &str, why: &str) -> Message {
    call.error(
        INTERNAL_ERROR,
        format!("The server {server:?} is not available ({why}). mayi keeps trying it."),
    )
}
