//! The server's tools, as mayi read them itself.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::json::{Exact, Object};
use tokio::time::Instant;

use super::{ListError, Upstream};
use crate::call::{Call, Host};
use crate::config::Hints;
use crate::sync::lock;

const PATIENCE: Duration = Duration::from_secs(20);
const WHILE_BUSY: Duration = Duration::from_millis(500);
/// A modern server's `ttlMs` is often 0. Listing before each call would double its work.
const SHORTEST_TTL: Duration = Duration::from_secs(1);

pub(crate) struct Tool {
    pub(crate) hints: Hints,
    pub(crate) description: Option<String>,
    /// What tells a model and a person what it does, as JSON that is equal for equal values.
    pub(crate) definition: Arc<str>,
    /// Whether the server lists its name exactly once.
    pub(crate) is_unique: bool,
    /// As the server wrote it, with its properties in their order.
    schema: Option<String>,
}

/// The rest of a tool's entry differs between eras and hosts, with no change in the tool.
const DEFINING_KEYS: [&str; 5] = ["name", "title", "description", "inputSchema", "annotations"];

impl Tool {
    /// A tool of which only the name is known.
    pub(crate) fn undescribed(name: &str) -> Self {
        let mut entry = Object::default();
        entry.set("name", serde_json::json!(name));
        Self::read(&entry)
    }

    fn read(entry: &Object<'_>) -> Self {
        let mut defining = Object::default();
        for (key, value) in entry.members().filter(|(key, _)| DEFINING_KEYS.contains(key)) {
            defining.set(key, value);
        }
        let text = defining.to_string();
        Self {
            hints: Hints::read(&entry.child("annotations")),
            description: entry.read("description"),
            definition: Exact::parse(&text).map_or(text, |exact| exact.canonical()).into(),
            is_unique: true,
            schema: entry.get("inputSchema").map(String::from),
        }
    }

    pub(crate) fn input_schema(&self) -> Option<serde_json::Value> {
        self.schema
            .as_deref()
            .filter(|_| self.is_unique)
            .and_then(|text| serde_json::from_str(text).ok())
            .filter(serde_json::Value::is_object)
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
        // A server that takes one request at a time lists nothing while it works. Its last word then stands.
        let last_known = || lock(&self.known).list.as_ref()?.tools.get(name).cloned();
        let patience = if upstream.is_busy() && last_known().is_some() { WHILE_BUSY } else { PATIENCE };
        let found = tokio::time::timeout(patience, reading).await;
        let found = found.unwrap_or_else(|_| match last_known() {
            Some(tool) if patience == WHILE_BUSY => Ok(Some(tool)),
            _ => Err(ListError::TooSlow),
        });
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

    /// Checks the tools that the host is about to see, without holding them up. A rule may allow a tool, and
    /// mayi then never reads the list for itself.
    pub(crate) fn note_listed<'a>(self: &Arc<Self>, host: &Host, entries: impl Iterator<Item = &'a str>) {
        let (upstream, tools) = (self.clone(), by_name(entries));
        host.tasks.spawn(async move { upstream.compare_with_pins(&tools).await });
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
    let tools = by_name(list.entries.iter().map(String::as_str));
    upstream.compare_with_pins(&tools).await;
    let ttl = list.ttl_ms.map(|ttl| Duration::from_millis(ttl).max(SHORTEST_TTL));
    Ok(List { tools, read_at: Instant::now(), ttl })
}

fn by_name<'a>(entries: impl Iterator<Item = &'a str>) -> HashMap<String, Arc<Tool>> {
    let mut tools = HashMap::<String, Arc<Tool>>::new();
    for entry in entries.filter_map(|entry| Object::parse(entry).ok()) {
        let Some(name) = entry.read::<String>("name") else { continue };
        let mut tool = Tool::read(&entry);
        if let Some(twin) = tools.get(&name) {
            tool.hints = tool.hints.worst(twin.hints);
            tool.definition = format!("[{},{}]", twin.definition, tool.definition).into();
            tool.is_unique = false;
        }
        tools.insert(name, Arc::new(tool));
    }
    tools
}
