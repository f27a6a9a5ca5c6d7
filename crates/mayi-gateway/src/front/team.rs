//! A team server's routes for callers, as `mayi ask` and `mayi hook` use them.

use std::time::Duration;

use mayi_transport::http::Remote;
use mayi_transport::{body, outbound};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// How long one request waits for a person. Proxies cut a request that is silent for much longer.
pub(super) const LONG_POLL: Duration = Duration::from_secs(25);
/// The pause before a server that was away is tried again.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long a response may take, besides its wait for a person.
const PATIENCE: Duration = Duration::from_secs(20);
const LARGEST: usize = 4 << 20;

pub(super) struct TeamServer(pub(super) Remote);

#[derive(Debug, thiserror::Error)]
pub(super) enum TeamError {
    /// The same request may work in a moment.
    #[error("{0}")]
    Away(String),
    /// The server found fault with what was sent.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Refused(String),
}

impl TeamServer {
    /// A request to `path` under `/api`, which the server may hold for `wait`.
    pub(super) fn request(
        &self,
        method: Method,
        path: &str,
        wait: Duration,
    ) -> Result<RequestBuilder, TeamError> {
        let mut remote = self.0.clone();
        // People have the address of the MCP endpoint at hand, so that will do too.
        let base = remote.url.path().trim_end_matches('/').trim_end_matches("/mcp").to_owned();
        remote.url.set_path(&format!("{base}/api{path}"));
        if !wait.is_zero() {
            remote.url.query_pairs_mut().append_pair("wait", &wait.as_secs_f64().to_string());
        }
        Ok(outbound::request(method, remote).map_err(TeamError::Refused)?.timeout(wait + PATIENCE))
    }

    pub(super) fn post(
        &self,
        path: &str,
        wait: Duration,
        body: &impl Serialize,
    ) -> Result<RequestBuilder, TeamError> {
        let body = serde_json::to_string(body).map_err(|error| TeamError::Invalid(error.to_string()))?;
        Ok(self.request(Method::POST, path, wait)?.header(CONTENT_TYPE, "application/json").body(body))
    }

    /// The response's JSON. One without a body counts as `null`.
    pub(super) async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, TeamError> {
        let place = self.0.label();
        let lost = |error| TeamError::Away(outbound::lost(&place, error));
        let response = request.send().await.map_err(lost)?;
        let status = response.status();
        let bytes = match body::read(response.bytes_stream(), LARGEST).await {
            Ok(bytes) if bytes.is_empty() => b"null".into(),
            Ok(bytes) => bytes,
            Err(body::Error::Broken(error)) => return Err(lost(error)),
            Err(body::Error::TooLarge) => return Err(TeamError::Refused(format!("{place} sent too much"))),
        };
        if status.is_success() {
            let unknown = |_| TeamError::Refused(format!("{place} did not answer as a mayi server does"));
            return serde_json::from_slice(&bytes).map_err(unknown);
        }
        let problem: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let mut why = format!("{place} answered {status}");
        if let Some(message) = problem["message"].as_str() {
            why.extend([": ", &mayi_core::text::visible_line(message)]);
        }
        Err(match status {
            StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE => TeamError::Invalid(why),
            StatusCode::UNAUTHORIZED => TeamError::Refused(why + ". mayi takes it from MAYI_TOKEN"),
            _ if status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS => TeamError::Away(why),
            _ => TeamError::Refused(why),
        })
    }
}
