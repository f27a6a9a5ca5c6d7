//! The one place from which HTTP requests go to the server.

use std::error::Error as _;
use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::redirect::Policy;
use reqwest::{Method, Response, StatusCode, Url};

use super::Remote;
use crate::wire::Message;

const CONNECTING: Duration = Duration::from_secs(15);
/// Many servers close an idle connection after five seconds. A call that crossed that close
/// would be lost, as it is never sent twice.
const IDLE: Duration = Duration::from_secs(4);
const MOST_REDIRECTS: usize = 5;

pub(super) struct Client {
    http: reqwest::Client,
    pub(super) remote: Remote,
}

impl Client {
    pub(super) fn new(remote: Remote) -> Result<Self, String> {
        let origin = remote.url.origin();
        // The other redirects turn a POST into a GET, and another origin must not see the headers.
        let redirects = Policy::custom(move |attempt| {
            let keeps_method =
                matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
            if keeps_method && attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS
            {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("mayi/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects)
            .referer(false)
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECTING)
            .pool_idle_timeout(IDLE);
        if remote.is_loopback() {
            builder = builder.no_proxy();
            if remote.url.scheme() == "http" {
                // Works on a system that has no certificates.
                builder = builder.tls_certs_only([]);
            }
        }
        Ok(Self { http: builder.build().map_err(cause)?, remote })
    }

    /// Sends one request and waits for the head of its response. `url` has the server's origin.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&Message>,
    ) -> Result<Response, String> {
        let accept =
            if method == Method::GET { "text/event-stream" } else { "application/json, text/event-stream" };
        let mut request = self.http.request(method, url.clone()).header(ACCEPT, accept);
        if let Some(message) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(message.text().to_owned());
        }
        let request = request.headers(self.remote.headers.clone()).headers(headers);
        request.send().await.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: reqwest::Error) -> String {
        let server = self.remote.label();
        if error.is_connect() {
            format!("cannot connect to {server}: {}", cause(error))
        } else {
            format!("the connection to {server} broke ({}); {}", cause(error), super::MAY_HAVE_RUN)
        }
    }
}

/// The innermost cause, without the URL.
pub(super) fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    innermost.map_or_else(|| error.to_string(), ToString::to_string)
}
