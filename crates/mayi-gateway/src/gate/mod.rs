//! The step that allows a tool call, denies it, or asks first.

pub(crate) mod advice;
mod approval;
mod budget;
mod card;
mod check;
mod cleared;
mod decide;
mod deciders;
mod definition;
mod edited;
mod explain;
mod foresight;
mod guarded;
mod host_prompts;
pub(crate) mod risk;
mod running;
mod scope;
mod scoring;
mod scripts;
#[cfg(test)]
mod tests;
mod vetting;

use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;

pub(crate) use self::check::hides;
pub(crate) use self::cleared::Cleared;
pub(crate) use self::deciders::check_deciders;
pub use self::explain::Trial;
pub(crate) use self::explain::explain;
pub(crate) use self::foresight::Position;
use self::guarded::Guarded;
pub(crate) use self::guarded::HostTool;
use self::host_prompts::HostPrompts;
pub(crate) use self::scoring::Warnings;
pub(crate) use self::scripts::terms_for_script;
pub(crate) use self::vetting::vet_decisions;
use crate::call::{Call, Host};
use crate::context::Context;
use crate::upstream::{ToolAccess, Upstream};

/// Stands before one server or one of a host's own tools, for one host.
pub(crate) struct Gate {
    context: Arc<Context>,
    host: Arc<Host>,
    guarded: Guarded,
    warnings: Warnings,
    host_prompts: HostPrompts,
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
        Self { others, ..Self::before(Guarded::Server { upstream, access }, host, Warnings::default()) }
    }

    /// It lasts for one request of a hook's, so its `warnings` must outlive it.
    pub(crate) fn of_host_tool(host: Arc<Host>, tool: HostTool, warnings: Warnings) -> Self {
        Self::before(Guarded::Host(Box::new(tool)), host, warnings)
    }

    fn before(guarded: Guarded, host: Arc<Host>, warnings: Warnings) -> Self {
        let context = host.context.clone();
        Self { context, host, guarded, warnings, host_prompts: HostPrompts::default(), others: None }
    }
}
