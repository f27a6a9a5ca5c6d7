//! What the hub does not serve itself: its servers' own tasks, and the methods of extensions such as Events.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mayi_core::json::Object;
use serde_json::json;
use tokio::time::timeout;

use super::Hub;
use super::lists::PATIENCE;
use crate::call::Call;
use crate::serve::members::Member;
use crate::upstream::ListError;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND};

/// How long the hub remembers which server has a task, or an extension's named thing.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 3_600);

/// Whether a server has declared the methods that start with `family` and a slash.
fn offers(member: &Member, family: &str) -> bool {
    let Some(server) = member.now().and_then(|server| server.upstream.greeting()) else { return false };
    let extensions =
        ["extensions", "experimental"].into_iter().filter_map(|key| server.capabilities[key].as_object());
    server.capabilities[family].is_object()
        || extensions.flat_map(|it| it.keys()).any(|id| id.rsplit('/').next() == Some(family))
}

/// The key that names one thing of a family.
fn naming_key(family: &str) -> &'static str {
    if family == "tasks" { "taskId" } else { "name" }
}

impl Hub {
    /// Notes which server has a thing. Returns the one that has it already, if that is another.
    fn claim(&self, family: &str, name: String, member: &Member) -> Option<String> {
        let key = (family.to_owned(), name);
        match self.owners.get(&key) {
            Some(owner) if owner != member.named.name => Some(owner),
            _ => {
                self.owners.insert(key, member.named.name.clone(), REMEMBERED);
                None
            }
        }
    }

    /// Takes a server's response to a tool call, which may be a task of either era.
    pub(super) fn note_task(&self, call: &Call, member: &Member, response: Message) -> Message {
        if response.is_error() || !response.raw_body().contains("taskId") {
            return response;
        }
        let result = response.body();
        let id = result.child("task").read("taskId").or_else(|| result.read("taskId"));
        let Some(other) = id.and_then(|id| self.claim("tasks", id, member)) else { return response };
        let why = format!(
            "{} started the call as a task, under an id that {other} uses too, so it cannot be followed",
            member.named.name
        );
        tracing::warn!("{why}");
        call.error(INTERNAL_ERROR, format!("mayi: {why}"))
    }

    pub(super) async fn pass_other(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let (method, members) = (call.method(), self.members(call));
        let (family, verb) = method.split_once('/').unwrap_or((method, ""));
        join_all(members.iter().map(|member| member.soon())).await;
        let named = call.request.body().read::<String>(naming_key(family));
        let owner = named.and_then(|name| self.owners.get(&(family.to_owned(), name)));
        let is_meant = |member: &&Arc<Member>| match &owner {
            Some(owner) => member.named.name == *owner,
            // Anything else of a family that the hub serves would pass its names and its gate by.
            None => !["tools", "prompts", "resources"].contains(&family) && offers(member, family),
        };
        match members.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [] => Err(call.error(METHOD_NOT_FOUND, format!("mayi has no method {method:?}"))),
            [only] => Ok(only.pass(call, call.request.clone(), "").await),
            ref several if verb == "list" => Ok(self.merged(call, family, several).await),
            _ => Err(call.error(
                INVALID_PARAMS,
                format!("several servers have {method:?}, and none is known to have what this request names"),
            )),
        }
    }

    /// The lists of several servers, in one page.
    async fn merged(&self, call: &Call, family: &str, members: &[&Arc<Member>]) -> Message {
        let (host, mut entries) = (call.profile(), Vec::new());
        for member in members {
            let Some(server) = member.now() else { continue };
            let list = timeout(PATIENCE, server.upstream.list(&host, call.method(), family)).await;
            let list = list.unwrap_or(Err(ListError::TooSlow));
            let list = list.inspect_err(|why| {
                tracing::warn!("{}: could not read its {family}: {why}", member.named.name)
            });
            for entry in list.unwrap_or_default().entries {
                let name = Object::parse(&entry).ok().and_then(|it| it.read::<String>(naming_key(family)));
                match name.clone().and_then(|name| self.claim(family, name, member)) {
                    Some(other) => self.warn_once(format!(
                        "{}: {:?} is left out of its {family}, since {other} has that too",
                        member.named.name,
                        name.unwrap_or_default()
                    )),
                    None => entries.push(entry),
                }
            }
        }
        call.result(json!({})).edited(|result| result.set(family, format_args!("[{}]", entries.join(","))))
    }
}
