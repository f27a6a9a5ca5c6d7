//! The server's tools, as mayi read them itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::json::{Exact, Object};
use tokio::time::Instant;

use super::{ListError, Upstream};
use crate::call::Call;
use crate::config::Hints;
use crate::sync::lock;

const PATIENCE: Duration = Duration::from_secs(20);
/// A modern server's `ttlMs` is often 0. Listing before each call would double its work.
const SHORTEST_TTL: Duration = Duration::from_secs(1);

pub(crate) struct Tool {
    pub(crate) hints: Hints,
    pub(crate) description: Option<String>,
    /// Its entry in the list, unless the name is listed twice.
    listed: Option<String>,
}

impl Tool {
    /// A tool of which only the name is known.
    pub(crate) fn undescribed(name: &str) -> Self {
        let listed = serde_json::json!({"name": name}).to_string();
        Self { hints: Hints::read(&Object::default()), description: None, listed: Some(listed) }
    }

    /// Text that changes when anything in its definition does.
    pub(crate) fn definition(&self) -> Option<String> {
        let listed = self.listed.as_deref()?;
        Some(Exact::parse(listed).map_or_else(|_| listed.into(), |exact| exact.canonical()))
    }

    pub(crate) fn input_schema(&self) -> Option<serde_json::Value> {
        Object::parse(self.listed.as_deref()?).ok()?.read("inputSchema").filter(serde_json::Value::is_object)
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    known: Mutex<Known>,
    /// One reading at a time; those who wait use its result.
    reading: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Known {
    changes: u64,
    list: Option<List>,
}

struct List {
    tools: HashMap<String, Arc<Tool>>,
    read_at: Instant,
    ttl: Option<Duration>,
}

impl Catalog {
    /// The list may have changed.
    pub(crate) fn forget(&self) {
        let mut known = lock(&self.known);
        *known = Known { changes: known.changes + 1, list: None };
    }

    async fn find(&self, upstream: &Upstream, call: &Call, name: &str) -> Option<Arc<Tool>> {
        let since = Instant::now();
        if let Some(found) = self.cached(name, since) {
            return found;
        }
        let reading = async {
            let _alone = self.reading.lock().await;
            loop {
                if let Some(found) = self.cached(name, since) {
                    return Ok(found);
                }
                let changes = lock(&self.known).changes;
                let list = read(upstream, call).await?;
                let mut known = lock(&self.known);
                // A list that changed while it was read may be stale already.
                known.list = Some(list).filter(|_| known.changes == changes);
            }
        };
        let found = tokio::time::timeout(PATIENCE, reading).await.unwrap_or(Err(ListError::TooSlow));
        found
            .inspect_err(|why| {
                tracing::warn!("could not read the server's tools, so {name:?} needs approval: {why}")
            })
            .ok()?
    }

    /// The one known tool whose name a host would write as `name`.
    fn spelt(&self, name: &str) -> Option<String> {
        let known = lock(&self.known);
        let tools = &known.list.as_ref()?.tools;
        let mut alike = tools.keys().filter(|tool| plain_name(tool) == plain_name(name));
        match (alike.next(), alike.next()) {
            (Some(only), None) => Some(only.clone()),
            _ => None,
        }
    }

    /// A tool counts as missing only in a list that was read after the call came.
    fn cached(&self, name: &str, since: Instant) -> Option<Option<Arc<Tool>>> {
        let known = lock(&self.known);
        let list = known.list.as_ref()?;
        let tool = list.tools.get(name).cloned();
        let fresh = list.ttl.is_none_or(|ttl| list.read_at.elapsed() < ttl);
        (list.read_at >= since || (fresh && tool.is_some())).then_some(tool)
    }
}

impl Upstream {
    /// `None` for a tool that the server does not list, or if the list cannot be read.
    pub(crate) async fn find_tool(&self, call: &Call, name: &str) -> Option<Arc<Tool>> {
        self.catalog.find(self, call, name).await
    }

    /// The server's own name for the tool that a host's hook calls `name`, if it lists exactly one such.
    pub(crate) async fn tool_spelt(&self, call: &Call, name: &str) -> Option<String> {
        if self.catalog.spelt(name).is_none() {
            self.find_tool(call, name).await;
        }
        self.catalog.spelt(name)
    }
}

/// A name without what hosts replace in it before they show it to a model or a hook.
pub(crate) fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

async fn read(upstream: &Upstream, call: &Call) -> Result<List, ListError> {
    let list = upstream.list(&call.profile(), "tools/list", "tools").await?;
    let mut tools = HashMap::<String, Arc<Tool>>::new();
    for tool in list.entries.iter().filter_map(|tool| Object::parse(tool).ok()) {
        let Some(name) = tool.read::<String>("name") else { continue };
        let hints = Hints::read(&tool.child("annotations"));
        let hints = tools.get(&name).map_or(hints, |twin| hints.worst(twin.hints));
        let listed = (!tools.contains_key(&name)).then(|| tool.to_string());
        tools.insert(name, Arc::new(Tool { hints, description: tool.read("description"), listed }));
    }
    let ttl = list.ttl_ms.map(|ttl| Duration::from_millis(ttl).max(SHORTEST_TTL));
    Ok(List { tools, read_at: Instant::now(), ttl })
}
