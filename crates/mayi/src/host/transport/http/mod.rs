//! Streamable HTTP. rmcp keeps the session and the streams; the exchanges are made here.

mod body;
mod exchange;

use std::collections::BTreeMap;
use std::error::Error as _;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::Limits;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use self::exchange::Endpoint;

/// The transport sets these itself, as it does every `Mcp-*` header.
const RESERVED: &[&str] = &["accept", "content-length", "content-type", "last-event-id", "transfer-encoding"];
const CONNECTING: Duration = Duration::from_secs(15);
/// Many servers close an idle connection after five seconds, and a call is never sent twice.
const IDLE: Duration = Duration::from_secs(4);
const MOST_REDIRECTS: usize = 5;
/// Without a bound, a call whose server has died would wait for ever.
const MOST_RECONNECTS: usize = 4;

/// What went wrong in an exchange. It quotes no URL and no header, since those hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Failure(String);

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
        Self(innermost.map_or_else(|| error.to_string(), ToString::to_string))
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
        if RESERVED.contains(&name.as_str()) || name.as_str().starts_with("mcp-") {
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
    let origin = url.origin();
    // The other redirects turn a POST into a GET, and another origin must not see the headers.
    let redirects = Policy::custom(move |attempt| {
        let keeps_method =
            matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        if keeps_method && attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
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
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            // Saves reading the system's certificates.
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}
