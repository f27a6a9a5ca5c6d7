//! Plain HTTP requests to a place that the operator named. No error quotes a URL or a header: either may
//! hold a secret.

use std::sync::LazyLock;

use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, StatusCode};

use crate::Remote;

/// A redirect would carry the key and the body to a host that the operator did not name.
pub(crate) fn builder() -> ClientBuilder {
    let agent = concat!("mayi/", env!("CARGO_PKG_VERSION"));
    Client::builder().redirect(Policy::none()).retry(reqwest::retry::never()).user_agent(agent)
}

static CLIENT: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| builder().build());
static LOOPBACK: LazyLock<reqwest::Result<Client>> = LazyLock::new(|| builder().no_proxy().build());

pub(crate) fn request(method: Method, remote: Remote) -> Result<RequestBuilder, String> {
    let client = if remote.is_loopback() { &LOOPBACK } else { &CLIENT };
    let client = client.as_ref().map_err(|error| format!("HTTP is not available: {error}"))?;
    Ok(client.request(method, remote.url).headers(remote.headers))
}

/// The status and the body of a 2xx response of at most `most_bytes`. Errors call the other side `place`.
pub(crate) async fn send(
    request: RequestBuilder,
    place: &str,
    most_bytes: usize,
) -> Result<(StatusCode, Vec<u8>), String> {
    let lost = |error| lost(place, error);
    let mut response = request.send().await.map_err(lost)?;
    if !response.status().is_success() {
        return Err(format!("{place} answered {}", response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(lost)? {
        if body.len() + chunk.len() > most_bytes {
            return Err(format!("its answer is larger than {most_bytes} bytes"));
        }
        body.extend(chunk);
    }
    Ok((response.status(), body))
}

/// Why `place` gave no answer.
pub(crate) fn lost(place: &str, error: reqwest::Error) -> String {
    if error.is_connect() || error.is_builder() {
        return format!("{place} cannot be reached: {}", error.without_url());
    }
    let how = if error.is_timeout() { "did not answer in time" } else { "broke off" };
    format!("{place} {how}, so the outcome is unknown")
}
