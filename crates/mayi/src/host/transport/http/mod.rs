//! Streamable HTTP. rmcp keeps the session and the streams; the exchanges are made here.

mod body;
mod exchange;

use std::collections::BTreeMap;
use std::sync::Arc;

use mayi_core::Limits;
use mayi_core::http::{CONNECTING, IDLE, follows_redirect, innermost_cause, is_loopback, is_reserved};
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::exchange::Endpoint;

/// Without a bound, a call whose server has died would wait for ever.
const MOST_RECONNECTS: usize = 4;

/// What went wrong in an exchange. It quotes no URL and no header, since those hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Failure(String);

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self(innermost_cause(&error.without_url()))
    }
}

pub(super) fn open(
    url: &str,
    headers: &BTreeMap<&str, &str>,
    limits: Limits,
    closed: CancellationToken,
) -> Result<StreamableHttpClientTransport<Endpoint>, String> {
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("its URL is not a valid http:// or https:// address")?;
    let http = client(&url, read_headers(headers)?).map_err(|error| Failure::from(error).0)?;
    let mut reconnects = ExponentialBackoff::default();
    reconnects.max_times = Some(MOST_RECONNECTS);
    // rmcp is not told the URL, so that it cannot log it.
    let mut config =
        StreamableHttpClientTransportConfig::with_uri("").max_concurrent_requests(limits.open_questions);
    config.retry_config = Arc::new(reconnects);
    let listening = watch::Sender::new(None);
    let endpoint = Endpoint { http, url, most_bytes: limits.message_bytes, listening, closed };
    Ok(StreamableHttpClientTransport::with_client(endpoint, config))
}

fn read_headers(headers: &BTreeMap<&str, &str>) -> Result<HeaderMap, String> {
    let read = |(&name, &value): (&&str, &&str)| {
        let name = HeaderName::try_from(name)
            .map_err(|_| "a header's name is empty or has a character that HTTP forbids")?;
        if is_reserved(name.as_str()) {
            return Err(format!("the header {name} is set by mayi itself"));
        }
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|_| format!("the header {name} has a control character in its value"))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    headers.iter().map(read).collect()
}

/// Plain HTTP also works on a system without certificates, such as a small container.
fn client(url: &Url, headers: HeaderMap) -> reqwest::Result<reqwest::Client> {
    match builder(url, headers.clone()).build() {
        Err(_) if url.scheme() == "http" => builder(url, headers).tls_certs_only([]).build(),
        built => built,
    }
}

fn builder(url: &Url, headers: HeaderMap) -> reqwest::ClientBuilder {
    let server = url.clone();
    let redirects = Policy::custom(move |attempt| {
        if follows_redirect(&server, attempt.status().as_u16(), attempt.url(), attempt.previous().len()) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("mayi/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .redirect(redirects)
        .referer(false)
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECTING)
        .pool_idle_timeout(IDLE);
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Saves reading the system's certificates.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}
