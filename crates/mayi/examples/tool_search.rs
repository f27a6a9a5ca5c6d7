//! Two tools in place of many, and a batch that asks. On stdio: `cargo run -p mayi --example tool_search`

use mayi::server::ToolSearch;
use mayi::{Ask, AskingExt as _};
use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};
use tokio::sync::Mutex;

#[derive(Default)]
struct Shop {
    parcels: Mutex<u32>,
}

#[tool_router]
impl Shop {
    #[tool(description = "Pack a parcel")]
    async fn pack(&self) -> String {
        let mut parcels = self.parcels.lock().await;
        *parcels += 1;
        format!("Packed parcel {parcels}.")
    }

    #[tool(description = "Send the packed parcels by post")]
    async fn ship(&self, ask: Ask) -> Result<String, mayi::Error> {
        let count = *self.parcels.lock().await;
        if !ask.confirm(format!("Ship {count} parcels?")).await?.is_yes() {
            return Ok("Nothing was shipped.".into());
        }
        let mut parcels = self.parcels.lock().await;
        *parcels = parcels.saturating_sub(count);
        Ok(format!("Shipped {count} parcels."))
    }
}

#[tool_handler]
impl ServerHandler for Shop {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let server = Shop::default().asking().with_tool_search(ToolSearch::default());
    server.serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
