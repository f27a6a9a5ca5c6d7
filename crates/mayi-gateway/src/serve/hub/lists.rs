//! The hub's lists: its own entries, then each server's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mayi_core::json::Object;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::Hub;
use crate::call::{Call, Profile};
use crate::serve::members::{self, Member};
use crate::serve::tools;
use crate::sync::lock;
use crate::upstream::ListError;
use crate::wire::Message;

/// One server that hangs must not hold up the others' lists.
const PATIENCE: Duration = Duration::from_secs(10);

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
        let lists = join_all(members.iter().map(|member| read(member, &host, kind))).await;
        for (member, list) in members.iter().zip(lists) {
            if matches!(kind, Kind::Resources | Kind::Templates) {
                entries.extend(list);
                continue;
            }
            for mut entry in list.iter().filter_map(|entry| Object::parse(entry).ok()) {
                let Some(name) = entry.read::<String>("name") else { continue };
                let name = format!("{}{name}", member.named.prefix);
                let is_routed_there =
                    members::owner(&members, &name).is_some_and(|(it, _)| Arc::ptr_eq(it, member));
                if !is_routed_there || own.iter().any(|tool| tool["name"] == name) {
                    tracing::warn!("{}: {name:?} is left out, since that name is taken", member.named.name);
                    continue;
                }
                entry.set("name", json!(name));
                entries.push(entry.to_string());
            }
        }
        let list = format!("[{}]", entries.join(","));
        call.uncached(json!({})).edited(|result| result.set(kind.names().1, list))
    }
}

/// One server's entries; none if it is down.
pub(super) async fn read(member: &Member, host: &Profile, kind: Kind) -> Vec<String> {
    let (method, key, feature) = kind.names();
    let Some(server) = member.soon().await.filter(|server| server.upstream.offers(feature)) else {
        return Vec::new();
    };
    let list = timeout(PATIENCE, server.upstream.list(host, method, key)).await;
    let entries = match list.unwrap_or(Err(ListError::TooSlow)) {
        Ok(list) => list.entries,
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
            server.note_listed(entries.iter().map(String::as_str));
        }
        Kind::Resources => lock(&member.claims).set_resources(&entries),
        Kind::Templates => lock(&member.claims).set_templates(&entries),
        Kind::Prompts => {}
    }
    entries
}
