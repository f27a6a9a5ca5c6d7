//! The one thing that is asked of the server.

use mayi::host::{Connection, Error};
use rmcp::model::{ErrorCode, JsonObject};
use serde_json::{Value, json};

pub(super) enum Wanted {
    Tools,
    Prompts,
    Resources,
    Tool(String, JsonObject),
    Prompt(String, JsonObject),
    Resource(String),
}

impl Wanted {
    /// The result as JSON. A list has all its pages.
    pub(super) async fn send(self, connection: &Connection) -> Result<Value, Error> {
        let peer = connection.peer();
        Ok(match self {
            Self::Tools => json!({"tools": peer.list_all_tools().await?}),
            Self::Prompts => json!({"prompts": peer.list_all_prompts().await?}),
            Self::Resources => {
                let resources = peer.list_all_resources().await?;
                let templates = match peer.list_all_resource_templates().await.map_err(Error::from) {
                    Err(Error::Server(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => Vec::new(),
                    templates => templates?,
                };
                json!({"resources": resources, "resourceTemplates": templates})
            }
            Self::Tool(name, arguments) => json!(connection.call_tool(name, arguments).await?),
            Self::Prompt(name, arguments) => json!(connection.get_prompt(name, arguments).await?),
            Self::Resource(uri) => json!(connection.read_resource(uri).await?),
        })
    }
}
