//! What a hub needs of a server that the host never greets itself.

use std::sync::Arc;

use mayi_core::json::Object;
use serde_json::json;

use super::{handshake, listen};
use crate::call::Profile;
use crate::relay::Relay;
use crate::sync::lock;

impl Relay {
    /// Greets the server in the host's name, and listens for its changes.
    pub(crate) async fn join(self: &Arc<Self>, host: &Arc<Profile>) -> Result<(), String> {
        handshake::unprompted(self, host).await?;
        if self.upstream.is_modern() {
            listen::restart(self, host.clone()).await;
        }
        Ok(())
    }

    /// Starts or stops following a resource. Returns whether the server could.
    pub(crate) async fn watch_resource(
        self: &Arc<Self>,
        host: Arc<Profile>,
        uri: String,
        wanted: bool,
    ) -> bool {
        if self.upstream.is_modern() {
            listen::set_resource(self, host, uri, wanted).await;
            return true;
        }
        let mut params = Object::default();
        params.set("uri", json!(uri));
        let method = if wanted { "resources/subscribe" } else { "resources/unsubscribe" };
        !self.upstream.query(&host, method, params).await.is_error()
    }

    /// A legacy server is told now, and a modern one with each request.
    pub(crate) async fn set_log_level(&self, host: &Profile, level: String) {
        let mut params = Object::default();
        params.set("level", json!(level));
        *lock(&self.bridge.log_level) = Some(level);
        if !self.upstream.is_modern() && self.upstream.offers("logging") {
            self.upstream.query(host, "logging/setLevel", params).await;
        }
    }
}
