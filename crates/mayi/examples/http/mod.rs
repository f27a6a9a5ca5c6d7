//! Streamable HTTP for the examples that offer it.

use std::sync::Arc;

use anyhow::Context as _;
use mayi::AskingExt as _;
use rmcp::ServerHandler;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

/// Prints the server's URL, then serves it at `/mcp` to clients of both eras.
pub(crate) async fn serve(server: impl ServerHandler + Clone, address: &str) -> anyhow::Result<()> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    let address = listener.local_addr()?;
    // rmcp checks Host by default, but Origin only once it has a list.
    let config = StreamableHttpServerConfig::default()
        .with_allowed_origins([format!("http://{address}"), format!("http://localhost:{}", address.port())]);
    let sessions = Arc::new(LocalSessionManager::default());
    let service = StreamableHttpService::new(move || Ok(server.clone().asking()), sessions, config);
    println!("http://{address}/mcp");
    Ok(axum::serve(listener, axum::Router::new().nest_service("/mcp", service)).await?)
}
