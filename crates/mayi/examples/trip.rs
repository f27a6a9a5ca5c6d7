//! Three questions in one tool, and work that is done once.
//!
//! On stdio: `cargo run -p mayi --example trip`. On Streamable HTTP, add `-- 127.0.0.1:3000`.

mod http;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use mayi::{Answer, Ask, AskingExt as _};
use rmcp::{ServerHandler, ServiceExt as _, tool, tool_handler, tool_router};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Trip {
    /// Where to go
    city: String,
    #[schemars(range(min = 1, max = 30))]
    nights: u8,
}

#[derive(Clone, Default)]
struct Agency {
    quotes: Arc<AtomicU32>,
}

#[tool_router]
impl Agency {
    #[tool(description = "Book a trip")]
    async fn book(&self, ask: Ask) -> Result<String, mayi::Error> {
        let quote =
            ask.remember("quote", || async { self.quotes.fetch_add(1, Ordering::Relaxed) + 1 }).await?;
        let Answer::Accepted(trip) = ask.form::<Trip>("Where to?").await? else {
            return Ok("Nothing was booked.".into());
        };
        let Answer::Accepted(seat) = ask.choose("Which seat?", ["aisle", "window"]).await? else {
            return Ok("Nothing was booked.".into());
        };
        let offer = format!("quote {quote}: {} nights in {}, {seat} seat", trip.nights, trip.city);
        if !ask.confirm(format!("Book {offer}?")).await?.is_yes() {
            return Ok("Nothing was booked.".into());
        }
        Ok(format!("Booked {offer}."))
    }
}

#[tool_handler]
impl ServerHandler for Agency {}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    if let Some(address) = std::env::args().nth(1) {
        return http::serve(Agency::default(), &address).await;
    }
    Agency::default().asking().serve(rmcp::transport::stdio()).await?.waiting().await?;
    Ok(())
}
