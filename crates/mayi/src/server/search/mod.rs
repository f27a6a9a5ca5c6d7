//! Two tools that stand in for many: one finds tools, the other runs them.

mod batch;
mod catalog;
mod rank;

use std::collections::BTreeSet;

use rmcp::handler::server::tool::IntoCallToolResult as _;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, JsonObject, ListToolsResult, PaginatedRequestParams, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;

use super::{Ask, Error};

const SEARCH: &str = "search_tools";
const EXECUTE: &str = "execute_tools";

/// Lists `search_tools` and `execute_tools` in place of a server's own tools. A tool in a batch can ask,
/// and the calls before it do not run again.
///
/// ```
/// use mayi::AskingExt as _;
/// use mayi::server::ToolSearch;
/// # struct Shop;
/// # impl rmcp::ServerHandler for Shop {}
///
/// let server = Shop.asking().with_tool_search(ToolSearch::default().keep_listed(["status"]).max_calls(10));
/// ```
#[derive(Clone, Debug)]
pub struct ToolSearch {
    listed: BTreeSet<String>,
    max_results: usize,
    max_calls: usize,
    max_output_bytes: usize,
}

impl Default for ToolSearch {
    fn default() -> Self {
        Self { listed: BTreeSet::new(), max_results: 50, max_calls: 25, max_output_bytes: 64 * 1024 }
    }
}

impl ToolSearch {
    /// Keeps these tools in `tools/list`. They can be found and batched too.
    #[must_use]
    pub fn keep_listed(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.listed.extend(names.into_iter().map(Into::into));
        self
    }

    /// The most tools that one search gives: 50 by default, and at least 1.
    #[must_use]
    pub fn max_results(mut self, most: usize) -> Self {
        self.max_results = most.max(1);
        self
    }

    /// The most calls in one batch: 25 by default, and at least 1.
    #[must_use]
    pub fn max_calls(mut self, most: usize) -> Self {
        self.max_calls = most.max(1);
        self
    }

    /// The most JSON that a batch's results, or a search's tools, may come to: 64 KiB by default.
    #[must_use]
    pub fn max_output_bytes(mut self, most: usize) -> Self {
        self.max_output_bytes = most;
        self
    }

    /// One of the pair, by name.
    pub(super) fn tool(&self, name: &str) -> Option<Tool> {
        match name {
            SEARCH => Some(catalog::tool(self)),
            EXECUTE => Some(batch::tool(self)),
            _ => None,
        }
    }

    pub(super) async fn list(
        &self,
        server: &impl ServerHandler,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some_and(|cursor| !cursor.is_empty())) {
            return Err(ErrorData::invalid_params("Invalid cursor: the list of tools has one page", None));
        }
        let mut list = catalog::read(server, &context).await?;
        list.tools.retain(|tool| self.listed.contains(&*tool.name));
        list.tools.splice(..0, [catalog::tool(self), batch::tool(self)]);
        Ok(list)
    }

    /// Answers a call to one of the pair, and hands any other to `server`.
    pub(super) async fn call(
        &self,
        server: &impl ServerHandler,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !is_of_the_pair(&request.name) {
            return server.call_tool(request, context).await;
        }
        // Bad state stops here. A tool that takes no `Ask` would not notice it, and would run again.
        let ask = Ask::from_context(&context)?;
        let result = match &*request.name {
            SEARCH => catalog::search(self, server, request, &context).await,
            _ => batch::execute(self, server, request, &context, &ask).await,
        };
        result.map(Into::into).or_else(Error::into_call_tool_result)
    }
}

fn is_of_the_pair(name: &str) -> bool {
    [SEARCH, EXECUTE].contains(&name)
}

fn arguments<T: DeserializeOwned>(tool: &str, given: Option<JsonObject>) -> Result<T, Error> {
    serde_json::from_value(given.unwrap_or_default().into())
        .map_err(|error| Error::new(format!("The arguments of {tool} are not valid: {error}. Nothing ran.")))
}
