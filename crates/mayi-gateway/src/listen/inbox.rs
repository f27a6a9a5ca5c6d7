//! Which inbox page stands beside `/mcp`.

use axum::Router;
use tokio_util::sync::CancellationToken;

use super::Site;
use crate::Options;

/// Returns what serves every path that is not the gateway's, and points questions' links there.
pub(super) fn mount(options: &mut Options, site: &Site, ended: &CancellationToken) -> Router {
    // The local page signs in this machine's user, so it is never offered to a network.
    let routes = if site.addr.ip().is_loopback() {
        options.page.mount(site.addr, site.public_url.as_ref().map(|url| url.origin()))
    } else {
        Router::new()
    };
    let page = options.page.clone();
    tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
        let Err(error) = page.serve().await;
        tracing::warn!("the inbox page is not available: {error}");
    }));
    routes
}
