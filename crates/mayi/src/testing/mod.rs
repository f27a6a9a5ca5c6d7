//! Test a server in-process, with one test for both protocol eras.
//!
//! ```
//! use mayi::{Ask, AskingExt as _, testing};
//! use rmcp::{ServerHandler, tool, tool_handler, tool_router};
//! use serde_json::json;
//!
//! struct Notes;
//!
//! #[tool_router]
//! impl Notes {
//!     #[tool(description = "Delete every note")]
//!     async fn clear(&self, ask: Ask) -> Result<String, mayi::Error> {
//!         let sure = ask.confirm("Delete every note?").await?.is_yes();
//!         Ok(if sure { "Deleted." } else { "Kept." }.into())
//!     }
//! }
//!
//! #[tool_handler]
//! impl ServerHandler for Notes {}
//!
//! # #[tokio::main] async fn main() {
//! testing::both_eras(|| Notes.asking(), async |client| {
//!     let call = client.tool("clear", json!({})).await.assert_elicits("Delete every note?");
//!     call.confirm().await.assert_see("Deleted.");
//!     client.tool("clear", json!({})).await.decline().await.assert_see("Kept.");
//! })
//! .await;
//! # }
//! ```
//!
//! Whatever fails panics, with a transcript of the call.

mod assertions;
mod call;
mod client;
mod wire;

pub use self::call::Call;
pub use self::client::{Client, both_eras};
