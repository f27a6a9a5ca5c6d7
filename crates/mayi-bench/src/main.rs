//! The servers that `scripts/bench` runs. Usage: `mayi-bench plain | mayi | rmcp | rmcp-http PORT | relay PORT COMMAND...`

mod by_hand;
mod plain;
mod relay;
mod with_ask;

use std::net::Ipv4Addr;
use std::sync::Arc;

use mayi::AskingExt as _;
use rmcp::ServiceExt as _;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService, stdio};

const QUESTION: &str = "Go ahead?";

/// The form that every asking server sends.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Reply {
    go: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plain"] => plain::serve()?,
        ["mayi"] => drop(with_ask::Server.asking().serve(stdio()).await?.waiting().await?),
        ["rmcp"] => drop(by_hand::Server.serve(stdio()).await?.waiting().await?),
        ["rmcp-http", port] => {
            let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?)).await?;
            let (sessions, config) =
                (Arc::new(LocalSessionManager::default()), StreamableHttpServerConfig::default());
            let service = StreamableHttpService::new(|| Ok(by_hand::Server), sessions, config);
            axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?;
        }
        ["relay", port, program, ref args @ ..] => {
            let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port.parse()?)).await?;
            relay::serve(listener, program, args).await?;
        }
        _ => anyhow::bail!("usage: mayi-bench plain | mayi | rmcp | rmcp-http PORT | relay PORT COMMAND..."),
    }
    Ok(())
}
