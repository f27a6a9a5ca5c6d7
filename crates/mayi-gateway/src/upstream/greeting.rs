//! What the server said about itself, and what it is told about the host.

use std::sync::Arc;

use mayi_core::json::Object;
use serde_json::{Value, json};

use super::Upstream;
use crate::call::Profile;
use crate::config::Via;
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::{CLIENT_CAPABILITIES, CLIENT_INFO, MODERN, SERVER_INFO, VERSION};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Era {
    Legacy,
    Modern,
}

/// What the server said about itself.
pub(crate) struct Greeting {
    pub(crate) era: Era,
    pub(crate) info: Value,
    pub(crate) capabilities: Value,
    pub(crate) instructions: Option<String>,
    /// For a legacy server that mayi initialised by itself, the revision agreed.
    pub(crate) stand_in: Option<String>,
}

impl Greeting {
    pub(crate) fn read(era: Era, result: &Object<'_>) -> Self {
        let info = result.read("serverInfo").or_else(|| result.child("_meta").read(SERVER_INFO));
        Self {
            era,
            info: info.unwrap_or_default(),
            capabilities: result.read("capabilities").filter(Value::is_object).unwrap_or(json!({})),
            instructions: result.read("instructions"),
            stand_in: None,
        }
    }

    /// Whether the server declared a feature's flag, such as `tools.listChanged`.
    pub(crate) fn offers(&self, feature: &str, flag: &str) -> bool {
        self.capabilities[feature][flag] == true
    }
}

impl Upstream {
    pub(crate) fn greeting(&self) -> Option<Arc<Greeting>> {
        lock(&self.greeting).clone()
    }

    pub(crate) fn remember(&self, greeting: Greeting) -> Arc<Greeting> {
        lock(&self.greeting).insert(Arc::new(greeting)).clone()
    }

    /// What people see the server as: the operator's name for it, or else its own.
    pub(crate) fn server_name(&self) -> String {
        let own_name = || self.greeting()?.info["name"].as_str().map(String::from);
        self.name.clone().or_else(own_name).unwrap_or_else(|| self.label.clone())
    }

    /// A name that does not depend on what the server says, or on whether it has started.
    pub(crate) fn given_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.label.clone())
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.greeting().is_some_and(|server| server.era == Era::Modern)
    }

    /// Whether the server declared a capability, such as `prompts`.
    pub(crate) fn offers(&self, feature: &str) -> bool {
        self.greeting().is_some_and(|server| server.capabilities[feature].is_object())
    }

    /// The capabilities that the server is told of: the host's, and every question that the inbox can ask.
    pub(crate) fn declared(&self, host: &Profile) -> Value {
        let mut declared = host.capabilities.as_object().cloned().unwrap_or_default();
        if self.context.settings.via != Via::Host {
            let mut modes = host.capabilities["elicitation"].as_object().cloned().unwrap_or_default();
            for mode in ["form", "url"] {
                modes.entry(mode).or_insert(json!({}));
            }
            declared.insert("elicitation".into(), modes.into());
        }
        declared.into()
    }

    /// Puts into `params` what a modern server wants in each request.
    pub(crate) fn introduce(&self, host: &Profile, params: &mut Object<'_>) {
        params.edit("_meta", |meta| {
            meta.set(VERSION, json!(if host.is_modern() { &host.revision } else { MODERN }));
            if host.info.is_object() {
                meta.set(CLIENT_INFO, &host.info);
            }
            meta.set(CLIENT_CAPABILITIES, self.declared(host));
        });
    }

    /// A request of mayi's own, in the server's era.
    pub(crate) fn own_request(&self, host: &Profile, method: &str, mut params: Object<'_>) -> Message {
        if self.greeting().map_or(host.is_modern(), |server| server.era == Era::Modern) {
            self.introduce(host, &mut params);
            // mayi's own calls need the result itself.
            if super::is_tool_call(method) {
                let mut declared = self.declared(host);
                crate::call::undeclare_tasks(&mut declared);
                params.edit("_meta", |meta| meta.set(CLIENT_CAPABILITIES, declared));
            }
        }
        Message::request(&self.ids.next(), method, params)
    }

    /// Sends a request of mayi's own, and waits for the response.
    pub(crate) async fn query(&self, host: &Profile, method: &str, params: Object<'_>) -> Message {
        self.exchange(self.own_request(host, method, params), None).await
    }
}
