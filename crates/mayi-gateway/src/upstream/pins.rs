//! Noticing that a server has changed what it says of a tool.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::text::visible_line;
use mayi_inbox::{Error, Lister};

use super::{Tool, Upstream};
use crate::sync::lock;

const PATIENCE: Duration = Duration::from_secs(5);

/// By the tool's name. The store has the same, and this spares each call a trip to it.
#[derive(Default)]
pub(super) struct Pins(Mutex<HashMap<String, Pin>>);

struct Pin {
    accepted: Arc<str>,
    /// The definition for which the store was last consulted.
    compared: Arc<str>,
}

impl Upstream {
    pub(crate) fn lister(&self) -> Lister {
        Lister { identity: self.identity.clone(), server: self.server_name(), caller: self.caller.clone() }
    }

    /// Compares a list of tools with their accepted definitions, and warns of each that has changed.
    pub(super) async fn compare_with_pins(&self, tools: &HashMap<String, Arc<Tool>>) {
        let mut news: Vec<_> = {
            let pins = lock(&self.pins.0);
            let is_new = |(name, tool): &(&String, &Arc<Tool>)| {
                pins.get(*name).is_none_or(|pin| pin.compared != tool.definition)
            };
            tools.iter().filter(is_new).map(|(name, tool)| (name.as_str(), &**tool)).collect()
        };
        news.sort_by_key(|(name, _)| *name);
        self.consult_store(&news).await;
        for (name, _) in news.iter().filter(|(name, tool)| self.differs(name, tool).is_some()) {
            let (server, name) = (self.server_name(), visible_line(name));
            tracing::warn!(
                "{} has changed the definition of its tool {name}. Unless a rule or a flag allows it, its next \
                 call is asked about",
                visible_line(&server)
            );
        }
    }

    /// The accepted definition of a tool, if the server now gives another.
    pub(crate) async fn former_definition(&self, name: &str, tool: &Tool) -> Option<Arc<str>> {
        self.differs(name, tool)?;
        // A person may have accepted it through another process.
        Box::pin(self.consult_store(&[(name, tool)])).await;
        self.differs(name, tool)
    }

    pub(crate) async fn accept_definition(&self, name: &str, tool: &Tool) {
        if let Some(pin) = lock(&self.pins.0).get_mut(name) {
            pin.accepted = tool.definition.clone();
        }
        if let Err(error) = self.context.store.accept_definition(&self.lister(), name, &tool.definition).await
        {
            tracing::warn!("could not record that a tool's new definition was accepted: {error}");
        }
    }

    fn differs(&self, name: &str, tool: &Tool) -> Option<Arc<str>> {
        let accepted = lock(&self.pins.0).get(name)?.accepted.clone();
        (!Arc::ptr_eq(&accepted, &tool.definition) && accepted != tool.definition).then_some(accepted)
    }

    /// Without the store, a definition is compared with the first that this process saw: a read-only tool
    /// must go on working while a disk is full.
    async fn consult_store(&self, tools: &[(&str, &Tool)]) {
        if tools.is_empty() {
            return;
        }
        let listed: Vec<_> = tools.iter().map(|(name, tool)| (*name, &*tool.definition)).collect();
        let lister = self.lister();
        let stored =
            tokio::time::timeout(PATIENCE, self.context.store.pin_definitions(&lister, &listed)).await;
        let stored = stored.unwrap_or_else(|_| Err(Error::Unavailable("it took too long".into())));
        let stored = stored
            .inspect_err(|error| tracing::warn!("could not read the tools' pinned definitions: {error}"));
        let mut stored = stored.unwrap_or_default().into_iter();
        let mut pins = lock(&self.pins.0);
        for (name, tool) in tools {
            let listed = tool.definition.clone();
            let accepted = match stored.next() {
                Some(text) if text == *listed => listed.clone(),
                Some(text) => text.into(),
                None => pins.get(*name).map_or(listed.clone(), |pin| pin.accepted.clone()),
            };
            pins.insert((*name).into(), Pin { accepted, compared: listed });
        }
    }
}
