//! Many hosts over Streamable HTTP: both eras at `/mcp`, and the inbox on the same address.

mod asking;
mod auth;
mod descriptors;
mod endpoint;
mod forward;
mod headers;
mod inbox;
mod metrics;
mod params;
mod probes;
mod rate;
mod refusal;
mod response;
mod session;
mod sessions;
mod site;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::Request;
use axum::response::Response;
use axum::routing::{any, post};
use futures_util::future::{BoxFuture, join};
use mayi_core::Digest;
use mayi_inbox::serving::{Server, slow};
use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt as _;

use self::auth::Callers;
use self::forward::Forwarder;
use self::metrics::Metrics;
pub use self::metrics::REQUEST_LOG;
use self::rate::Rate;
use self::sessions::Sessions;
use self::site::Site;
use crate::config::PublicUrl;
use crate::context::Context;
use crate::context::nodes::Nodes;
use crate::context::notify::Notifier;
use crate::error::Error;
use crate::front::Offer;
use crate::serve::hooks::Hooks;

const PATH: &str = "/mcp";
/// What hosts are often given in its place.
const MISTAKEN_PATHS: [&str; 3] = ["/sse", "/mcp/sse", "/mcp/"];
/// How long last words may take to be written.
const FLUSHING: Duration = Duration::from_millis(500);
const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// Where to serve HTTP.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Listen {
    /// The address to bind.
    pub addr: SocketAddr,
    /// Where hosts and people reach it, if that is through a proxy.
    pub public_url: Option<PublicUrl>,
    /// Where the other nodes reach this one, if that is not `addr`.
    pub node_url: Option<PublicUrl>,
}

impl Listen {
    /// At `addr`, with no proxy.
    pub fn new(addr: SocketAddr) -> Self {
        Self { addr, public_url: None, node_url: None }
    }
}

/// What every request of this process shares.
struct Node {
    context: Arc<Context>,
    server: Arc<Server>,
    site: Site,
    callers: Callers,
    rate: Rate,
    forwarder: Forwarder,
    sessions: Arc<Sessions>,
    hooks: Hooks,
    metrics: Arc<Metrics>,
    /// A digest of the token that `/metrics` wants, if it does.
    metrics_token: Option<Digest>,
}

/// Serves hosts over HTTP. When `stop` completes it drains, and when it completes again it ends at once.
pub(crate) async fn run(
    mut context: Context,
    offer: Offer,
    listen: Listen,
    mut stop: impl AsyncFnMut(),
) -> Result<(), Error> {
    let settings = Arc::new(context.config.current().listen.clone());
    let public_url = listen.public_url.or_else(|| settings.public_url.clone());
    let cannot_listen = |cause| Error::Listen { addr: listen.addr, cause };
    let site = Site::new(listen.addr, public_url.clone(), &settings);
    let callers = Callers::new(&context.store, context.people.clone(), &settings, &site).await?;
    let listener = TcpListener::bind(listen.addr).await.map_err(cannot_listen)?;
    let site = Site::new(listener.local_addr().map_err(cannot_listen)?, public_url, &settings);

    let ended = CancellationToken::new();
    let _ended = ended.drop_guard_ref();
    let page = inbox::mount(&mut context, &site, &callers, &ended).await?;
    if context.store.is_networked() {
        // A held call waits for its question, and then its result waits as long again.
        context.nodes = Nodes::among(context.store.clone(), context.settings.expire.saturating_mul(2));
    }
    let node_url = own_origin(listen.node_url, site.addr, &context);
    let forwarder = Forwarder::new(&settings, !node_url.starts_with("https:"));
    tokio::spawn(ended.clone().run_until_cancelled_owned(context.nodes.join(node_url).await));
    let context = Arc::new(context);
    let notifier = Notifier::start(context.clone());
    let sessions = Sessions::new(context.clone(), offer, settings.clone());
    let node = Arc::new(Node {
        hooks: Hooks::new(context.clone()),
        server: Server::new(context.settings.limits.in_flight_bytes),
        context,
        site,
        callers,
        forwarder,
        rate: Rate::new(&settings),
        sessions,
        metrics: Arc::default(),
        metrics_token: settings.metrics_token.as_ref().map(|token| Digest::of(&[token.trim()])),
    });
    let routes = probes::router().merge(asking::router());
    let routes =
        MISTAKEN_PATHS.into_iter().fold(routes, |routes, path| routes.route(path, any(endpoint::elsewhere)));
    let routes = routes.route("/", post(endpoint::elsewhere).fallback_service(page.clone()));
    let others: Router = routes.with_state(node.clone()).fallback_service(page).with_state(());
    let serving = node.server.clone().serve(listener, handler(node.clone(), others), ended.clone());
    let serving = tokio::spawn(serving);
    tokio::spawn(ended.clone().run_until_cancelled_owned(sweep(node.clone())));
    tokio::spawn(ended.clone().run_until_cancelled_owned(follow_keys(node.clone())));
    tracing::info!("listening at http://{}{PATH}", node.site.addr);

    stop().await;
    tracing::info!("draining");
    tokio::select! {
        _ = timeout(settings.drain.0, join(node.sessions.drain(), node.forwarder.drain())) => {}
        () = stop() => {}
    }
    node.sessions.close().await;
    notifier.finish().await;
    ended.cancel();
    node.context.nodes.leave().await;
    let _ = timeout(FLUSHING, serving).await;
    Ok(())
}

/// `/mcp` is the relay. Whatever else is asked for, such as a page with a long call on it, must not hold that up.
fn handler(node: Arc<Node>, others: Router) -> impl Fn(Request) -> BoxFuture<'static, Response> + Clone {
    move |request| {
        if request.uri().path() == PATH {
            return Box::pin(endpoint::serve(node.clone(), request));
        }
        let response = others.clone().oneshot(request);
        Box::pin(slow(async { response.await.unwrap_or_else(|never| match never {}) }))
    }
}

/// Where the other nodes reach this one; empty if that is not known.
fn own_origin(given: Option<PublicUrl>, addr: SocketAddr, context: &Context) -> String {
    if given.is_none() && addr.ip().is_unspecified() {
        if context.store.is_networked() {
            tracing::warn!("no other node can reach this one at {addr}; if there are others, set --node-url");
        }
        return String::new();
    }
    given.map_or_else(|| format!("http://{addr}"), |url| url.origin().into())
}

async fn sweep(node: Arc<Node>) {
    loop {
        sleep(SWEEP_EVERY).await;
        node.sessions.end_if(|session| session.has_expired() || !node.callers.admits(session.caller()));
        node.rate.sweep();
    }
}

/// Apart from [`sweep`], which must not wait for the store.
async fn follow_keys(node: Arc<Node>) {
    let mut is_for_one_user = node.context.team.is_none();
    loop {
        sleep(SWEEP_EVERY).await;
        node.callers.keys.refresh().await;
        if is_for_one_user && node.callers.is_open() == Some(false) {
            is_for_one_user = false;
            tracing::warn!(
                "the first API key has been made: restart this server, so that people can sign in to it"
            );
        }
    }
}
