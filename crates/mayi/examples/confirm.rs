//! A confirmation before an effect. On stdio: `cargo run -p mayi --example confirm`

use mayi::{Answer, Ask, AskingExt as _};
use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};
use tokio::sync::Mutex;

struct Notes(Mutex<Vec<&'static str>>);

#[tool_router]
impl Notes {
    #[tool(description = "Delete every note")]
    async fn clear(&self, ask: Ask) -> Result<String, mayi::Error> {
        let shown = self.0.lock().await.clone();
        if shown.is_empty() {
            return Ok("There are no notes.".into());
        }
        Ok(match ask.confirm(format!("Delete {}?", shown.join(" and "))).await? {
            Answer::Accepted(()) => {
                self.0.lock().await.retain(|note| !shown.contains(note));
                format!("Deleted {} notes.", shown.len())
            }
            Answer::Declined => "The person said no. Nothing was deleted.".into(),
            _ => "Nobody decided. Nothing was deleted.".into(),
        })
    }
}

#[tool_handler]
impl ServerHandler for Notes {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let notes = Notes(Mutex::new(vec!["groceries", "ideas"]));
    notes.asking().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
