use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServerHandler;
use serde_json::{Value, json};

use super::Call;
use super::wire::Wire;

/// Runs `test` with a legacy client and then with a modern one, each on a new server.
pub async fn both_eras<S: ServerHandler>(mut server: impl FnMut() -> S, mut test: impl AsyncFnMut(Client)) {
    test(Client::legacy(server())).await;
    test(Client::modern(server())).await;
}

/// A client of one server. Each call has a connection of its own, so calls can overlap.
#[derive(Clone)]
#[must_use]
pub struct Client {
    pub(super) connect: Arc<dyn Fn() -> Wire + Send + Sync>,
    pub(super) revision: &'static str,
    pub(super) capabilities: Value,
    pub(super) patience: Duration,
}

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

impl Client {
    /// Speaks revision 2025-11-25.
    pub fn legacy(server: impl ServerHandler) -> Self {
        Self::new(server, LEGACY)
    }

    /// Speaks revision 2026-07-28.
    pub fn modern(server: impl ServerHandler) -> Self {
        Self::new(server, MODERN)
    }

    fn new(server: impl ServerHandler, revision: &'static str) -> Self {
        let server = Arc::new(server);
        Self {
            connect: Arc::new(move || Wire::to(server.clone())),
            revision,
            capabilities: json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}),
            patience: Duration::from_secs(30),
        }
    }

    /// Declares these capabilities. The default is forms, links, sampling and roots.
    pub fn with_capabilities(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    /// Speaks another revision, such as 2025-06-18, whose forms have no multi-select.
    pub fn with_revision(self, revision: &'static str) -> Self {
        Self { revision, ..self }
    }

    /// How long the server may take to ask or finish, on tokio's clock. Thirty seconds by default.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Whether this is a modern client.
    pub fn is_modern(&self) -> bool {
        self.revision >= MODERN
    }

    /// Calls a tool, up to its first question or its result.
    #[track_caller]
    pub fn tool(&self, name: &str, arguments: Value) -> impl Future<Output = Call> + use<> {
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
    }

    /// Gets a prompt, up to its first question or its result.
    #[track_caller]
    pub fn prompt(&self, name: &str, arguments: Value) -> impl Future<Output = Call> + use<> {
        self.request("prompts/get", json!({"name": name, "arguments": arguments}))
    }

    /// Reads a resource, up to its first question or its result.
    #[track_caller]
    pub fn resource(&self, uri: &str) -> impl Future<Output = Call> + use<> {
        self.request("resources/read", json!({"uri": uri}))
    }

    /// Sends any request, such as `tools/list` or a retry with a `requestState` of your own.
    #[track_caller]
    pub fn request(&self, method: &str, params: Value) -> impl Future<Output = Call> + use<> {
        assert!(params.is_object(), "the params of {method} must be an object, and are {params}");
        Call::start(self.clone(), method.into(), params, Location::caller())
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("revision", &self.revision)
            .field("capabilities", &self.capabilities)
            .finish_non_exhaustive()
    }
}
