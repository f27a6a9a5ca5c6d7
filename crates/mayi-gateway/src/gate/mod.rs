//! The step that allows a tool call, denies it, or asks first.

mod approval;
mod card;
mod check;
mod cleared;
mod decide;
mod edited;
mod explain;
pub(crate) mod risk;
mod scoring;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;

pub(crate) use self::cleared::Cleared;
pub use self::explain::Trial;
pub(crate) use self::explain::explain;
use self::scoring::Warnings;
use crate::call::{Call, Host};
use crate::context::Context;
use crate::upstream::{ToolAccess, Upstream};

/// Stands before one server, for one host.
pub(crate) struct Gate {
    context: Arc<Context>,
    host: Arc<Host>,
    upstream: Arc<Upstream>,
    /// Only [`Cleared`] uses it.
    access: ToolAccess,
    warnings: Warnings,
    others: Option<Weak<dyn Gates>>,
}

/// The gates of a hub's servers, on any of which a scorer's tool may be.
pub(crate) trait Gates: Send + Sync {
    /// The gate of the server of this name once that has started, or why there is none.
    fn gate<'a>(self: Arc<Self>, call: &'a Call, name: &'a str) -> BoxFuture<'a, Result<Arc<Gate>, String>>;
}

impl Gate {
    pub(crate) fn new(
        host: Arc<Host>,
        upstream: Arc<Upstream>,
        access: ToolAccess,
        others: Option<Weak<dyn Gates>>,
    ) -> Self {
        Self { context: host.context.clone(), host, upstream, access, warnings: Warnings::default(), others }
    }
}
