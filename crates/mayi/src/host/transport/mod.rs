//! Transports that hand rmcp a question as raw JSON. Its own form types drop `pattern` and the like,
//! and an answer must be checked against those.

mod stdio;

use rmcp::RoleClient;
use rmcp::model::{CustomRequest, CustomResult, ServerJsonRpcMessage, ServerRequest, ServerResult};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt as _, RunningService};
use serde_json::Value;

use super::Server;
use super::server::Place;
use super::service::{Client, ELICIT};

pub(super) type Greeted = Result<RunningService<RoleClient, Client>, ClientInitializeError>;

/// The outer error says that the server cannot be started at all.
pub(super) async fn serve(
    client: Client,
    server: &Server,
    lifecycle: ClientLifecycleMode,
) -> Result<Greeted, String> {
    let (settings, private) = server.secrets()?;
    match &server.place {
        Place::Command { program, args } => {
            let mut command = tokio::process::Command::new(program);
            let own = std::env::vars_os()
                .map(|(name, _)| name)
                .filter(|name| name.to_string_lossy().starts_with("MAYI_"));
            for name in own {
                command.env_remove(name);
            }
            command.args(args).args(private).envs(settings);
            let child = stdio::Child::start(command, client.answerer.limits.message_bytes);
            let child = child.map_err(|error| format!("cannot start `{program}`: {error}"))?;
            Ok(client.serve_with_lifecycle(child, lifecycle).await)
        }
        Place::Url(_) => Err("HTTP servers are not wired up".into()),
    }
}

/// Reads a message, and leaves the questions in it untyped.
fn parse(text: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
    let mut message: Value = serde_json::from_slice(text)?;
    let id = serde_json::from_value(message["id"].clone());
    match id {
        Ok(id) if message["method"] == ELICIT => {
            let request = CustomRequest::new(ELICIT, Some(message["params"].take()));
            Ok(ServerJsonRpcMessage::request(ServerRequest::CustomRequest(request), id))
        }
        Ok(id) if message["result"]["resultType"] == "input_required" => Ok(ServerJsonRpcMessage::response(
            ServerResult::CustomResult(CustomResult(message["result"].take())),
            id,
        )),
        _ => serde_json::from_slice(text),
    }
}
