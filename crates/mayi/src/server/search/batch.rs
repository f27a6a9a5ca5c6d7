//! `execute_tools`. A finished call's output travels in the state, so a later round skips the call.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ErrorCode, JsonObject, Tool,
    object,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{EXECUTE, ToolSearch, arguments, is_of_the_pair};
use crate::lock;
use crate::server::{Ask, Error};

/// Errors that a client acts on and then retries, which is safe only while no call has finished.
const RETRIED: [ErrorCode; 2] = [ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, URL_ELICITATION_REQUIRED];
const URL_ELICITATION_REQUIRED: ErrorCode = ErrorCode(-32042);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Batch {
    calls: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a name and arguments")]
struct Call {
    name: String,
    arguments: Option<JsonObject>,
}

pub(super) fn tool(bounds: &ToolSearch) -> Tool {
    let call = json!({
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}},
        "required": ["name"],
        "additionalProperties": false,
    });
    let schema = json!({
        "type": "object",
        "properties": {"calls": {"type": "array", "items": call, "minItems": 1, "maxItems": bounds.max_calls}},
        "required": ["calls"],
        "additionalProperties": false,
    });
    let description = "Run tools that search_tools found, in order. It stops at the first error, and does not \
                       undo the calls before it.";
    Tool::new(EXECUTE, description, object(schema))
}

pub(super) async fn execute(
    bounds: &ToolSearch,
    server: &impl ServerHandler,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
    ask: &Ask,
) -> Result<CallToolResult, Error> {
    let calls = read(bounds, request.arguments)?;
    let (mut content, mut bytes) = (Vec::new(), 0);
    for (index, call) in calls.iter().enumerate() {
        let (label, scope) = (label(index, call), format!("call {index}"));
        // Not `Ask::keep`: it would hold the round open for ever if the tool asked from a spawned task.
        let (output, has_failed) = match ask.recall(&scope)? {
            Some(output) => (output, false),
            None if context.ct.is_cancelled() => return Err(Error::new("The request was cancelled.")),
            None => {
                *lock(&ask.session.overflow) = Some(format!(
                    "The batch stopped where {label} asks for input. {} To go on, send a new batch that \
                     starts with that call.",
                    account(&calls, index, index + 1)
                ));
                let mut inner = CallToolRequestParams::new(call.name.clone());
                (inner.arguments, inner.meta) = (call.arguments.clone(), request.meta.clone());
                let mut context = context.clone();
                context.extensions.insert(Ask { session: ask.session.clone(), scope: scope.as_str().into() });
                match server.call_tool(inner, context).await {
                    Err(error) if index == 0 && RETRIED.contains(&error.code) => return Err(error.into()),
                    response => output_of(response),
                }
            }
        };
        bytes += json!(output).to_string().len();
        let (fits, most) = (bytes <= bounds.max_output_bytes, bounds.max_output_bytes);
        let heading = format!("Result of {label}: {}", if has_failed { "failed" } else { "done" });
        if fits {
            ask.note(&scope, &output)?;
            content.push(ContentBlock::text(heading));
            content.extend(output);
        } else {
            content.push(ContentBlock::text(format!(
                "{heading}. Its output is left out: the batch's would be over {most} bytes (limit max_output_bytes)."
            )));
        }
        if has_failed || !fits {
            let account = account(&calls, index + usize::from(!has_failed), index + 1);
            content.push(ContentBlock::text(format!("The batch stopped at {label}. {account}")));
            return Ok(CallToolResult::error(content));
        }
    }
    Ok(CallToolResult::success(content))
}

/// Checks the whole batch before any of it runs.
fn read(bounds: &ToolSearch, given: Option<JsonObject>) -> Result<Vec<Call>, Error> {
    let refuse = |why: String| Error::new(format!("{why}. Nothing ran."));
    let Batch { calls } = arguments(EXECUTE, given)?;
    let (count, most) = (calls.len(), bounds.max_calls);
    if !(1..=most).contains(&count) {
        return Err(refuse(format!(
            "A batch takes 1 to {most} calls (limit max_calls), and this has {count}"
        )));
    }
    let read = |(number, call): (usize, Value)| match serde_json::from_value::<Call>(call) {
        Ok(call) if is_of_the_pair(&call.name) => {
            Err(refuse(format!("Call {number} is to `{}`, which cannot run in a batch", call.name)))
        }
        call => call.map_err(|error| refuse(format!("Call {number} is not valid: {error}"))),
    };
    (1..).zip(calls).map(read).collect()
}

/// What the model sees of a response, and whether it is a failure.
fn output_of(response: Result<CallToolResponse, ErrorData>) -> (Vec<ContentBlock>, bool) {
    let why = match response {
        Ok(CallToolResponse::Complete(mut result)) => {
            let texts = result.content.iter().filter_map(ContentBlock::as_text);
            let mut shown = texts.filter_map(|text| serde_json::from_str::<Value>(&text.text).ok());
            if let Some(data) = result.structured_content.filter(|data| !shown.any(|shown| shown == *data)) {
                result.content.push(ContentBlock::text(data.to_string()));
            }
            return (result.content, result.is_error == Some(true));
        }
        Ok(CallToolResponse::InputRequired(_)) => {
            "The tool returned an input_required of its own, which a batch cannot carry. Call it directly."
                .into()
        }
        Ok(CallToolResponse::Task(task)) => {
            format!(
                "The tool started a task, which a batch cannot wait for. It may still run: {}",
                json!(task)
            )
        }
        Ok(_) => "The tool returned a kind of result that a batch cannot carry.".into(),
        Err(error) => {
            let data = error.data.map(|data| format!(", data {data}")).unwrap_or_default();
            format!("{} (error {}{data})", error.message, error.code.0)
        }
    };
    (vec![ContentBlock::text(why)], true)
}

fn label(index: usize, call: &Call) -> String {
    format!("call {} (`{}`)", index + 1, call.name)
}

/// Tells the model which calls it must not send again, and which are left.
fn account(calls: &[Call], finished: usize, started: usize) -> String {
    let labels: Vec<_> = calls.iter().enumerate().map(|(index, call)| label(index, call)).collect();
    let list = |labels: &[String]| if labels.is_empty() { "none".into() } else { labels.join(", ") };
    format!(
        "Already ran, do not repeat: {}. Not started: {}.",
        list(&labels[..finished]),
        list(&labels[started..])
    )
}
