//! Plain HTTP requests to a place that the operator named. No error quotes a URL or a header: either may
//! hold a secret.

use std::sync::OnceLock;

use mayi_core::http::{innermost_cause, is_loopback};
use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, StatusCode, Url};

use crate::body;
use crate::http::Remote;

/// A redirect would carry the key and the body to a host that the operator did not name.
pub fn builder() -> ClientBuilder {
    let agent = concat!("mayi/", env!("CARGO_PKG_VERSION"));
    Client::builder().redirect(Policy::none()).retry(reqwest::retry::never()).user_agent(agent)
}

/// The client for `url`. It takes no proxy to loopback, and plain HTTP also works on a system without
/// certificates, such as a small container.
pub fn client(url: &Url, builder: impl Fn() -> ClientBuilder) -> Result<Client, String> {
    let builder = || if is_loopback(url) { builder().no_proxy() } else { builder() };
    match builder().build() {
        Err(_) if url.scheme() == "http" => builder().tls_certs_only([]).build(),
        built => built,
    }
    .map_err(cause)
}

/// A request with the headers of `remote`, on a client that the process shares.
pub fn request(method: Method, remote: Remote) -> Result<RequestBuilder, String> {
    static CLIENTS: [[OnceLock<Result<Client, String>>; 2]; 2] =
        [const { [const { OnceLock::new() }; 2] }; 2];
    let url = &remote.url;
    let client = CLIENTS[usize::from(is_loopback(url))][usize::from(url.scheme() == "http")]
        .get_or_init(|| client(url, builder));
    let client = client.as_ref().map_err(|why| format!("HTTP is not available: {why}"))?;
    Ok(client.request(method, remote.url).headers(remote.headers))
}

/// The status, the headers and the body of a response of at most `most_bytes`. Errors call the other
/// side `place`.
pub async fn send(
    request: RequestBuilder,
    place: &str,
    most_bytes: usize,
) -> Result<(StatusCode, HeaderMap, Vec<u8>), String> {
    let lost = |error| lost(place, error);
    let response = request.send().await.map_err(lost)?;
    let status = response.status();
    let headers = response.headers().clone();
    match body::read(response.bytes_stream(), most_bytes).await {
        // Its status says more than its body's fault.
        Err(_) if !status.is_success() => Ok((status, headers, Vec::new())),
        Ok(body) => Ok((status, headers, body)),
        Err(body::Error::TooLarge) => Err(format!("its answer is larger than {most_bytes} bytes")),
        Err(body::Error::Broken(error)) => Err(lost(error)),
    }
}

/// Why `place` gave no answer.
pub fn lost(place: &str, error: reqwest::Error) -> String {
    if error.is_connect() || error.is_builder() {
        return format!("{place} cannot be reached: {}", cause(error));
    }
    let how = if error.is_timeout() { "did not answer in time" } else { "broke off" };
    format!("{place} {how}, so the outcome is unknown")
}

/// The innermost cause, without the URL.
pub fn cause(error: reqwest::Error) -> String {
    innermost_cause(&error.without_url())
}
