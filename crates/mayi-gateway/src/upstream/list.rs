//! One of the server's lists, read to its end.

use mayi_transport::pager::Pager;
use serde_json::value::RawValue;

use super::{Upstream, as_legacy};
use crate::call::Profile;

const MOST_PAGES: usize = 1_000;

#[derive(Default)]
pub(crate) struct FullList {
    /// The JSON text of each entry, in the host's era.
    pub(crate) entries: Vec<String>,
    pub(crate) ttl_ms: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ListError {
    /// With the message of the server's error.
    #[error("{0}")]
    Refused(String),
    #[error("the result has no {0}")]
    Missing(String),
    #[error(transparent)]
    Endless(#[from] mayi_transport::pager::Endless),
    #[error("it took too long")]
    TooSlow,
}

impl Upstream {
    /// Every page of a list, whose entries are under `key`.
    pub(crate) async fn list(&self, host: &Profile, method: &str, key: &str) -> Result<FullList, ListError> {
        let mut list = FullList::default();
        let mut pager = Pager::new(MOST_PAGES);
        loop {
            let mut response = self.query(host, method, pager.params().clone()).await;
            if response.is_error() {
                return Err(ListError::Refused(response.body().read("message").unwrap_or_default()));
            }
            list.ttl_ms = response.body().read("ttlMs");
            if self.is_modern() && !host.is_modern() {
                response = as_legacy(method, &host.revision, response);
            }
            let page = response.body();
            let entries = page.read::<Vec<&RawValue>>(key).ok_or_else(|| ListError::Missing(key.into()))?;
            // Some servers end with an empty cursor, and start again when they get it.
            if entries.first().is_some_and(|entry| list.entries.first().is_some_and(|it| it == entry.get())) {
                return Ok(list);
            }
            list.entries.extend(entries.iter().map(|entry| entry.get().into()));
            if !pager.advance(&page)? {
                return Ok(list);
            }
        }
    }
}
