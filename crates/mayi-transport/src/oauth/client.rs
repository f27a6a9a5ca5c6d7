//! OAuth's requests, under the same rules for proxies, certificates and headers as any other of mayi's.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Request, Url};
use rmcp::transport::OAuthAddressPolicy;
use rmcp::transport::auth::{OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use serde_json::Value;

use crate::outbound;

const PATIENCE: Duration = Duration::from_secs(30);
const LARGEST: usize = 1 << 20;

/// It follows no redirect. rmcp follows those of discovery itself, within one origin.
pub(super) struct Client {
    server: Url,
}

impl Client {
    pub(super) fn new(server: &Url) -> Arc<Self> {
        Arc::new(Self { server: server.clone() })
    }
}

impl OAuthHttpClient for Client {
    fn execute(&self, request: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let request = Request::try_from(request.request)?;
            let (url, policy) = (request.url().clone(), OAuthAddressPolicy::new(&self.server));
            let host = url.host_str().unwrap_or_default();
            if !policy.allows_url(&url) {
                return Err(refusal(host).into());
            }
            // The operator named the server's own host. Any other comes from what the server says.
            let guarded = (url.host() != self.server.host()).then(|| host.to_owned());
            let resolver = Arc::new(Resolver { guarded, policy });
            let builder = || outbound::builder().timeout(PATIENCE).dns_resolver(resolver.clone());
            let request = reqwest::RequestBuilder::from_parts(outbound::client(&url, builder)?, request);
            let (status, headers, body) = outbound::send(request, host, LARGEST).await?;
            let mut response = http::Response::new(with_numeric_lifetime(body));
            (*response.status_mut(), *response.headers_mut()) = (status, headers);
            Ok(response)
        })
    }
}

/// Some authorization servers quote a token's `expires_in`. Both official clients take that, and rmcp does not.
fn with_numeric_lifetime(body: Vec<u8>) -> Vec<u8> {
    let Ok(mut reply) = serde_json::from_slice::<Value>(&body) else { return body };
    let lifetime = &reply["expires_in"];
    let Some(seconds) = lifetime.as_f64().or_else(|| lifetime.as_str()?.parse().ok()) else { return body };
    reply["expires_in"] = (seconds as u64).into();
    reply.to_string().into()
}

/// Keeps a server's metadata from leading mayi into its own machine or network. A proxy's name is left alone.
struct Resolver {
    guarded: Option<String>,
    policy: OAuthAddressPolicy,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (is_guarded, policy) = (self.guarded.as_deref() == Some(name.as_str()), self.policy);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<SocketAddr> =
                found.filter(|it| !is_guarded || policy.allows_resolved_ip(it.ip())).collect();
            if allowed.is_empty() {
                return Err(refusal(name.as_str()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

fn refusal(host: &str) -> String {
    format!("the server names {host} for its sign-in, and that is a private or reserved address")
}
