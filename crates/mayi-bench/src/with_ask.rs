//! One question through mayi, with its defaults: encryption, validation and the ledger.

use mayi::{Answer, Ask};
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

use crate::{QUESTION, Reply};

pub(crate) struct Server;

#[tool_router]
impl Server {
    #[tool(description = "Asks once")]
    async fn ask(&self, ask: Ask) -> Result<String, mayi::Error> {
        let is_yes = matches!(ask.form::<Reply>(QUESTION).await?, Answer::Accepted(Reply { go: true }));
        Ok(is_yes.to_string())
    }
}

#[tool_handler]
impl ServerHandler for Server {}
