//! One JSON request to a scorer. No error quotes its URL or a header: either may hold a secret.

use std::sync::LazyLock;

use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder};
use serde_json::Value;

use crate::Remote;

const LARGEST: usize = 4 << 20;

/// A redirect would carry the key and the arguments to a host that the operator did not name.
fn builder() -> ClientBuilder {
    Client::builder().redirect(Policy::none()).user_agent(concat!("mayi/", env!("CARGO_PKG_VERSION")))
}

static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| builder().build());
static LOOPBACK: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| builder().no_proxy().build());

pub(super) fn remote<'a>(
    url: &str,
    headers: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> Result<Remote, String> {
    let remote = Remote::new(url).and_then(|remote| {
        headers.into_iter().try_fold(remote, |remote, (name, value)| remote.with_header(name, value))
    });
    remote.map_err(|error| error.to_string())
}

pub(super) async fn post(remote: Remote, body: String) -> Result<Value, String> {
    let client = if remote.is_loopback() { &LOOPBACK } else { &CLIENT };
    let client = client.as_ref().map_err(|error| format!("HTTP is not available: {error}"))?;
    let place = remote.label();
    let lost = |error: reqwest::Error| format!("{place} cannot be reached: {}", error.without_url());
    let request = client.post(remote.url).headers(remote.headers).body(body);
    let request = request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
    let mut response = request.send().await.map_err(lost)?;
    if !response.status().is_success() {
        return Err(format!("{place} answered {}", response.status()));
    }
    let mut answer = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        if answer.len() + chunk.len() > LARGEST {
            return Err(format!("its answer is larger than {} MiB", LARGEST >> 20));
        }
        answer.extend(chunk);
    }
    serde_json::from_slice(&answer).map_err(|_| "its answer is not JSON".into())
}
