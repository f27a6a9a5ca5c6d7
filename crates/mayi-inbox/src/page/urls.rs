use std::sync::Arc;

/// Every URL of the page, under a base that is empty, a path prefix or an origin.
#[derive(Clone, Default)]
pub(super) struct Urls(Arc<str>);

impl Urls {
    pub(super) fn under(base: &str) -> Self {
        Self(base.trim_end_matches('/').into())
    }

    pub(super) fn to(&self, path: &str) -> String {
        format!("{}/{path}", self.0)
    }

    pub(super) fn waiting(&self) -> String {
        self.to("")
    }

    pub(super) fn question(&self, id: &str) -> String {
        self.to(&format!("q/{id}"))
    }
}
