//! What stands behind a gate: an MCP server, or a tool of the host's own.

use std::path::PathBuf;
use std::sync::Arc;

use mayi_core::extras::HostCall;
use mayi_core::json::Object;

use crate::call::Call;
use crate::config::HOST_TOOLS;
use crate::upstream::{Tool, ToolAccess, Upstream};
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;

pub(super) enum Guarded {
    Server { upstream: Arc<Upstream>, access: ToolAccess },
    Host(Box<HostTool>),
}

/// One call of a host's own tool. The host runs it, once its hook has been told that it may.
pub(crate) struct HostTool {
    /// Tells this host in this project from others. Grants are bound to it.
    pub(crate) identity: String,
    pub(crate) card: HostCall,
    /// Whether the host wants a person's answer. Neither a rule nor a grant then takes its place.
    pub(crate) must_ask: bool,
    /// Whether every call of this tool needs a person, so that a grant would be of no use.
    pub(crate) always_asks: bool,
}

impl Guarded {
    pub(super) fn host_tool(&self) -> Option<&HostTool> {
        match self {
            Self::Server { .. } => None,
            Self::Host(tool) => Some(tool),
        }
    }

    pub(super) fn must_ask(&self) -> bool {
        self.host_tool().is_some_and(|tool| tool.must_ask)
    }

    /// The name that rules match.
    pub(super) fn name(&self) -> Option<&str> {
        match self {
            Self::Server { upstream, .. } => upstream.name.as_deref(),
            Self::Host(_) => Some(HOST_TOOLS),
        }
    }

    /// The name that people see.
    pub(super) fn server_name(&self) -> String {
        match self {
            Self::Server { upstream, .. } => upstream.server_name(),
            Self::Host(_) => HOST_TOOLS.into(),
        }
    }

    /// For a server without a name of the operator's, the folders that its command line names.
    pub(super) fn hint(&self) -> Option<String> {
        let Self::Server { upstream, .. } = self else { return None };
        let (_start, named) = upstream.folders.split_last().filter(|_| upstream.name.is_none())?;
        let named: Vec<_> = named.iter().map(|folder| folder.display().to_string()).collect();
        (!named.is_empty()).then(|| named.join(", "))
    }

    pub(super) fn identity(&self) -> &str {
        match self {
            Self::Server { upstream, .. } => &upstream.identity,
            Self::Host(tool) => &tool.identity,
        }
    }

    pub(super) async fn find_tool(&self, call: &Call, name: &str) -> Option<Arc<Tool>> {
        match self {
            Self::Server { upstream, .. } => upstream.find_tool(call, name).await,
            Self::Host(_) => Some(Arc::new(Tool::undescribed(name))),
        }
    }

    pub(super) async fn is_redefined(&self, name: &str, tool: &Tool) -> bool {
        match self {
            Self::Server { upstream, .. } => upstream.former_definition(name, tool).await.is_some(),
            Self::Host(_) => false,
        }
    }

    /// Whose pinned definitions its tools have. A host's own tools have none.
    pub(super) fn owner(&self) -> String {
        match self {
            Self::Server { upstream, .. } => upstream.lister().owner(),
            Self::Host(_) => String::new(),
        }
    }

    /// The folders that may be the project, and the one in which the call runs if that is known.
    pub(super) fn folders(&self) -> (Vec<PathBuf>, Option<PathBuf>) {
        match self {
            Self::Server { upstream, .. } => (upstream.folders.clone(), None),
            Self::Host(tool) => {
                let HostCall { project, folder, .. } = &tool.card;
                (vec![project.into()], Some(folder.as_ref().unwrap_or(project).into()))
            }
        }
    }

    /// Completes when there is no more use for an answer in `call`.
    pub(super) async fn unwanted(&self, call: &Call) {
        match self {
            Self::Server { upstream, .. } => upstream.unwanted(call).await,
            Self::Host(_) => call.unwanted().await,
        }
    }

    /// The error for `call`, if its server has ended.
    pub(super) fn ended(&self, call: &Call) -> Option<Message> {
        match self {
            Self::Server { upstream, .. } => upstream.ended(&call.id),
            Self::Host(_) => None,
        }
    }

    /// A tool call of mayi's own, in the server's era.
    pub(super) fn own_request(&self, call: &Call, params: Object<'_>) -> Message {
        match self {
            Self::Server { upstream, .. } => upstream.own_request(&call.profile(), "tools/call", params),
            Self::Host(_) => Message::request(&call.id, "tools/call", params),
        }
    }

    /// Only [`super::Cleared`] calls this.
    pub(super) async fn exchange(&self, request: Message, call: Option<&Arc<Call>>) -> Message {
        match self {
            Self::Server { access, .. } => access.exchange(request, call).await,
            Self::Host(_) => {
                Message::error(request.id(), INTERNAL_ERROR, "mayi cannot call a host's own tools")
            }
        }
    }
}
