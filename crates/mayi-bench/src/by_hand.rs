//! The same question on plain rmcp, as cheaply as it can be asked: no state, no checks.

use rmcp::handler::server::tool::InputResponses;
use rmcp::model::{
    CallToolResponse, CallToolResult, ContentBlock, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};

use crate::{QUESTION, Reply};

pub(crate) struct Server;

fn failed(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

fn question() -> Result<ElicitRequestParams, ErrorData> {
    let requested_schema = ElicitationSchema::builder().required_bool("go").build().map_err(failed)?;
    Ok(ElicitRequestParams::FormElicitationParams { meta: None, message: QUESTION.into(), requested_schema })
}

#[tool_router]
impl Server {
    #[tool(description = "Asks once")]
    async fn ask(
        &self,
        context: RequestContext<RoleServer>,
        InputResponses(responses): InputResponses,
    ) -> Result<CallToolResponse, ErrorData> {
        let answer: ElicitResult = match responses.and_then(|mut responses| responses.remove("q")) {
            Some(answer) => serde_json::from_value(answer).map_err(failed)?,
            None if context.meta.protocol_version().is_some() => {
                let inputs = [("q".into(), InputRequest::Elicitation(ElicitRequest::new(question()?)))];
                return Ok(InputRequiredResult::from_input_requests(inputs.into()).into());
            }
            None => context.peer.create_elicitation(question()?).await.map_err(failed)?,
        };
        let reply = answer.content.and_then(|content| serde_json::from_value::<Reply>(content).ok());
        let is_yes = answer.action == ElicitationAction::Accept && reply.is_some_and(|reply| reply.go);
        Ok(CallToolResult::success(vec![ContentBlock::text(is_yes.to_string())]).into())
    }
}

#[tool_handler]
impl ServerHandler for Server {}
