//! What a hub needs of a server that the host never greets itself.

use std::sync::Arc;

use mayi_core::json::Object;
use mayi_transport::pager::Pager;
use serde_json::json;
use serde_json::value::RawValue;

use super::handshake::{self, Era};
use super::{listen, to_modern};
use crate::host::Profile;
use crate::{Gateway, lock};

const MOST_PAGES: usize = 1_000;

/// One of a server's lists, read to its end.
#[derive(Default)]
pub(crate) struct Listing {
    /// The JSON text of each entry, in the host's era.
    pub(crate) entries: Vec<String>,
    pub(crate) ttl_ms: Option<u64>,
}

impl Gateway {
    /// Greets the server in the host's name, and listens for its changes.
    pub(crate) async fn join(self: &Arc<Self>, host: &Arc<Profile>) -> Result<(), String> {
        handshake::unprompted(self, host).await?;
        if self.is_modern() {
            listen::restart(self, host.clone()).await;
        }
        Ok(())
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.bridge.greeting().is_some_and(|server| server.era == Era::Modern)
    }

    /// Whether the server declared a capability, such as `prompts`.
    pub(crate) fn offers(&self, feature: &str) -> bool {
        self.bridge.greeting().is_some_and(|server| server.capabilities[feature].is_object())
    }

    /// Every page of a list, whose entries are under `key`.
    pub(crate) async fn list(&self, host: &Profile, method: &str, key: &str) -> Result<Listing, String> {
        let mut listing = Listing::default();
        let mut pager = Pager::new(MOST_PAGES);
        loop {
            let mut response = self.query(host, method, pager.params().clone()).await;
            if response.is_error() {
                return Err(response.body().read("message").unwrap_or_default());
            }
            listing.ttl_ms = response.body().read("ttlMs");
            if self.is_modern() && !host.is_modern() {
                response = to_modern::as_legacy(method, &host.revision, response);
            }
            let page = response.body();
            let entries =
                page.read::<Vec<&RawValue>>(key).ok_or_else(|| format!("the result has no {key}"))?;
            listing.entries.extend(entries.iter().map(|entry| entry.get().into()));
            if !pager.advance(&page).map_err(|endless| endless.to_string())? {
                return Ok(listing);
            }
        }
    }

    /// Starts or stops following a resource. Returns whether the server could.
    pub(crate) async fn watch_resource(
        self: &Arc<Self>,
        host: Arc<Profile>,
        uri: String,
        wanted: bool,
    ) -> bool {
        if self.is_modern() {
            listen::set_resource(self, host, uri, wanted).await;
            return true;
        }
        let mut params = Object::default();
        params.set("uri", json!(uri));
        let method = if wanted { "resources/subscribe" } else { "resources/unsubscribe" };
        !self.query(&host, method, params).await.is_error()
    }

    /// A legacy server is told now, and a modern one with each request.
    pub(crate) async fn set_log_level(&self, host: &Profile, level: String) {
        let mut params = Object::default();
        params.set("level", json!(level));
        *lock(&self.bridge.log_level) = Some(level);
        if !self.is_modern() && self.offers("logging") {
            self.query(host, "logging/setLevel", params).await;
        }
    }
}
