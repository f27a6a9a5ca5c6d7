//! The hub's lists: its own entries, then each server's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mayi_core::json::Object;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{CONNECT, Hub, apps};
use crate::call::{Call, Profile};
use crate::gate::hides;
use crate::relay::Relay;
use crate::serve::members::{self, LateList, Member};
use crate::serve::tools;
use crate::sync::lock;
use crate::upstream::ListError;
use crate::wire::Message;

/// One server that hangs must not hold up the others' lists.
pub(super) const PATIENCE: Duration = Duration::from_secs(10);
const LATE_PATIENCE: Duration = Duration::from_secs(600);
/// What the APIs of several models allow for a tool.
const LONGEST_NAME: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl Kind {
    pub(super) fn of(method: &str) -> Option<Self> {
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates]
            .into_iter()
            .find(|it| it.names().0 == method)
    }

    /// Its method, its key in the result, and its capability.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Tools => ("tools/list", "tools", "tools"),
            Self::Prompts => ("prompts/list", "prompts", "prompts"),
            Self::Resources => ("resources/list", "resources", "resources"),
            Self::Templates => ("resources/templates/list", "resourceTemplates", "resources"),
        }
    }
}

impl Hub {
    /// The whole list in one page.
    pub(super) async fn list(self: &Arc<Self>, call: &Call, kind: Kind) -> Message {
        let (members, host, context) = (self.members(call), call.profile(), &self.host.context);
        let own = match kind {
            Kind::Tools => {
                let flows = self.flows.all().into_iter().map(|flow| flow.definition());
                tools::definitions(context).into_iter().chain(flows).collect()
            }
            Kind::Resources => tools::resources(context),
            Kind::Prompts | Kind::Templates => Vec::new(),
        };
        let mut entries: Vec<_> = own.iter().map(Value::to_string).collect();
        let lists = join_all(members.iter().map(|member| read(self, member, &host, kind))).await;
        for (member, list) in members.iter().zip(lists) {
            if matches!(kind, Kind::Resources | Kind::Templates) {
                entries.extend(list.iter().map(|entry| self.resource_entry(&members, member, entry)));
                continue;
            }
            let is_hidden =
                |entry: &str| kind == Kind::Tools && member.now().is_some_and(|it| it.gate.hides(entry));
            for mut entry in
                list.iter().filter(|it| !is_hidden(it)).filter_map(|entry| Object::parse(entry).ok())
            {
                let Some(own_name) = entry.read::<String>("name") else { continue };
                let (server, name) = (&member.named.name, format!("{}{own_name}", member.named.prefix));
                let is_routed_there =
                    members::owner(&members, &name).is_some_and(|(it, _)| Arc::ptr_eq(it, member));
                if !is_routed_there || own.iter().any(|tool| tool["name"] == name) {
                    tracing::warn!("{server}: {name:?} is left out, since that name is taken");
                    continue;
                }
                if name.len() > LONGEST_NAME && own_name.len() <= LONGEST_NAME {
                    self.warn_once(format!(
                        "{server}: with its prefix, {name:?} has more than {LONGEST_NAME} characters, which some hosts \
                         and models refuse; give the server a shorter `prefix`"
                    ));
                }
                entry.set("name", json!(name));
                apps::point_to_own(&members, member, &mut entry);
                entries.push(entry.to_string());
            }
            if kind == Kind::Tools
                && member.is_unconnected()
                && !hides(&self.host, &member.named.name, CONNECT)
            {
                entries.push(connecting_tool(member).to_string());
            }
        }
        let list = format!("[{}]", entries.join(","));
        call.uncached(json!({})).edited(|result| result.set(kind.names().1, list))
    }
}

/// Stands for the tools of a server that cannot be listed until the person has connected their account.
fn connecting_tool(member: &Member) -> Value {
    let (server, prefix) = (&member.named.name, &member.named.prefix);
    json!({
        "name": format!("{prefix}{CONNECT}"),
        "description": format!("Asks the user to connect their own account at {server}. Its tools appear once they have."),
        "inputSchema": {"type": "object"},
    })
}

/// Waits a while for a list. Once one has taken longer, nobody waits for it again: the host gets what was last
/// read, and is told if the next reading differs.
async fn patiently(
    hub: &Hub,
    member: &Arc<Member>,
    server: &Arc<Relay>,
    host: &Arc<Profile>,
    kind: Kind,
) -> Result<Vec<String>, ListError> {
    let (method, key, _) = kind.names();
    let earlier = match lock(&member.late).get_mut(method) {
        Some(late) if late.is_being_read => return Ok(late.entries.clone()),
        Some(late) => {
            late.is_being_read = true;
            Some(late.entries.clone())
        }
        None => None,
    };
    let (upstream, profile, began) = (server.upstream.clone(), host.clone(), Instant::now());
    let mut reading =
        Box::pin(async move { upstream.list(&profile, method, key).await.map(|list| list.entries) });
    if earlier.is_none() {
        if let Ok(entries) = timeout(PATIENCE, &mut reading).await {
            return entries;
        }
        lock(&member.late).insert(method, LateList { entries: Vec::new(), is_being_read: true });
    }
    let (member, host) = (member.clone(), hub.host.clone());
    tokio::spawn(server.upstream.gone.clone().run_until_cancelled_owned(async move {
        let Ok(Ok(entries)) = timeout(LATE_PATIENCE, reading).await else {
            lock(&member.late).remove(method);
            return;
        };
        let mut late = lock(&member.late);
        let has_changed = late.remove(method).is_none_or(|told| told.entries != entries);
        if began.elapsed() >= PATIENCE {
            late.insert(method, LateList { entries, is_being_read: false });
        }
        drop(late);
        if has_changed {
            members::announce(&host);
        }
    }));
    earlier.ok_or(ListError::TooSlow)
}

/// Some servers declare nothing, and list their tools all the same.
fn may_list(server: &Relay, kind: Kind) -> bool {
    let offers = |kind: Kind| server.upstream.offers(kind.names().2);
    offers(kind) || (kind == Kind::Tools && !offers(Kind::Prompts) && !offers(Kind::Resources))
}

/// One server's entries; none if it is down.
pub(super) async fn read(hub: &Hub, member: &Arc<Member>, host: &Arc<Profile>, kind: Kind) -> Vec<String> {
    let (_, key, _) = kind.names();
    let Some(server) = member.soon().await.filter(|server| may_list(server, kind)) else {
        return Vec::new();
    };
    let entries = match patiently(hub, member, &server, host, kind).await {
        Ok(entries) => entries,
        // Many servers with resources have no templates, and say so with an error.
        Err(_) if kind == Kind::Templates => Vec::new(),
        Err(why) => {
            tracing::warn!("{}: could not read its {key}: {why}", member.named.name);
            return Vec::new();
        }
    };
    match kind {
        Kind::Tools => {
            server.upstream.catalog.forget();
            lock(&member.claims).set_tools(&entries);
            server.note_listed(entries.iter().map(String::as_str));
        }
        Kind::Resources => lock(&member.claims).set_resources(&entries),
        Kind::Templates => lock(&member.claims).set_templates(&entries),
        Kind::Prompts => {}
    }
    entries
}
