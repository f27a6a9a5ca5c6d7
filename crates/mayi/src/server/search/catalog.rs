//! `search_tools`, and the server's whole list of tools.

use std::collections::HashSet;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams, Tool,
    ToolAnnotations, object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::json;

use super::{SEARCH, ToolSearch, arguments, is_of_the_pair, rank};
use crate::server::Error;

const DEFAULT_RESULTS: usize = 10;
const MAX_QUERY_CHARS: usize = 1000;
const MAX_PAGES: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Search {
    query: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
}

pub(super) fn tool(bounds: &ToolSearch) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {
            "query": {"type": "string", "maxLength": MAX_QUERY_CHARS,
                "description": "Keywords, or a tool's name. Leave it empty to browse."},
            "limit": {"type": "integer", "minimum": 1, "maximum": bounds.max_results,
                "default": DEFAULT_RESULTS.min(bounds.max_results)},
            "offset": {"type": "integer", "minimum": 0, "description": "An earlier result's nextOffset."},
        },
        "additionalProperties": false,
    });
    let description = "Find this server's tools, best match first, each with its input schema. \
                       Run them with execute_tools.";
    Tool::new(SEARCH, description, object(schema))
        .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

/// Every page as one. It is read for each request, since a list may depend on the caller.
pub(super) async fn read(
    server: &impl ServerHandler,
    context: &RequestContext<RoleServer>,
) -> Result<ListToolsResult, ErrorData> {
    let fault = |why: String| Err(ErrorData::internal_error(format!("Tool search failed: {why}"), None));
    let (mut list, mut cursors) = (server.list_tools(None, context.clone()).await?, HashSet::new());
    while let Some(cursor) = list.next_cursor.take() {
        if !cursors.insert(cursor.clone()) || cursors.len() >= MAX_PAGES {
            return fault(format!(
                "the server's list of tools repeats a cursor or has over {MAX_PAGES} pages"
            ));
        }
        let request = PaginatedRequestParams::default().with_cursor(Some(cursor));
        let page = server.list_tools(Some(request), context.clone()).await?;
        list.tools.extend(page.tools);
        list.next_cursor = page.next_cursor;
        list.ttl_ms = list.ttl_ms.min(page.ttl_ms);
    }
    match list.tools.iter().find(|tool| is_of_the_pair(&tool.name)) {
        Some(twin) => fault(format!("the server has a tool of its own named `{}`", twin.name)),
        None => Ok(list),
    }
}

pub(super) async fn search(
    bounds: &ToolSearch,
    server: &impl ServerHandler,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<CallToolResult, Error> {
    let Search { query, limit, offset } = arguments(SEARCH, request.arguments)?;
    let (query, offset) = (query.unwrap_or_default(), offset.unwrap_or_default());
    if query.chars().count() > MAX_QUERY_CHARS {
        return Err(Error::new(format!("The query is longer than {MAX_QUERY_CHARS} characters.")));
    }
    let limit = limit.unwrap_or(DEFAULT_RESULTS).clamp(1, bounds.max_results);
    let matches = rank::best_first(read(server, context).await?.tools, &query);
    let total = matches.len();
    let (mut tools, mut bytes) = (Vec::new(), 0);
    for mut tool in matches.into_iter().skip(offset).take(limit) {
        // These are for a host, and a model reads the result.
        (tool.icons, tool.meta) = (None, None);
        let tool = json!(tool);
        bytes += tool.to_string().len();
        // The first always goes, or paging could not get past a large one.
        if bytes > bounds.max_output_bytes && !tools.is_empty() {
            break;
        }
        tools.push(tool);
    }
    let next = offset + tools.len();
    let mut found = json!({"tools": tools, "total": total});
    if next < total {
        found["nextOffset"] = next.into();
    }
    Ok(CallToolResult::success(vec![ContentBlock::text(found.to_string())]))
}
