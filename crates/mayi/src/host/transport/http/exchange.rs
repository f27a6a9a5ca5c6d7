//! One POST, GET or DELETE.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcRequest, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse as Posted,
};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{Failure, body};
use crate::host::transport::untyped;

const SESSION: &str = "mcp-session-id";
/// How long a session's first request waits for its GET stream. Some servers drop what they ask before it.
const OPENING: Duration = Duration::from_secs(1);

type Headers = HashMap<HeaderName, HeaderValue>;
type Error = StreamableHttpError<Failure>;

#[derive(Clone)]
pub(in crate::host::transport) struct Endpoint {
    pub(super) http: reqwest::Client,
    pub(super) url: Url,
    pub(super) most_bytes: usize,
    /// The session whose GET stream need not be waited for any more.
    pub(super) listening: watch::Sender<Option<Arc<str>>>,
    pub(super) closed: CancellationToken,
}

impl Endpoint {
    fn request(&self, method: Method, session: Option<&str>, headers: Headers) -> RequestBuilder {
        let request = self.http.request(method, self.url.clone()).headers(headers.into_iter().collect());
        match session {
            Some(session) => request.header(SESSION, session),
            None => request,
        }
    }

    async fn read(
        &self,
        request: JsonRpcRequest<ClientRequest>,
        response: Response,
    ) -> Result<Posted, Failure> {
        let (status, most_bytes) = (response.status(), self.most_bytes);
        let session = response.headers().get(SESSION).and_then(|id| id.to_str().ok()).map(String::from);
        let id = request.id;
        if status == StatusCode::ACCEPTED {
            return Ok(Posted::Accepted);
        }
        if status.is_success() && body::is_stream(&response) {
            let error = ErrorData::internal_error(body::too_large(most_bytes).0, None);
            let instead = json!(ServerJsonRpcMessage::error(error, Some(id))).to_string();
            return Ok(Posted::Sse(
                body::events(response, most_bytes, move || Some(instead.clone())),
                session,
            ));
        }
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return Err(Failure(format!("the server replied with HTTP {status}; check its credentials")));
        }
        let body = body::whole(response, most_bytes).await?;
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_probe = matches!(request.request, ClientRequest::DiscoverRequest(_));
        // A refusal often has no id, and yet it is this request's.
        let error = match serde_json::from_value(reply["error"].clone()) {
            Ok(error) => error,
            // A legacy server may refuse the probe in any words.
            Err(_) if is_probe && status.is_client_error() => {
                ErrorData::invalid_request(format!("HTTP {status}"), None)
            }
            Err(_) if !status.is_success() => {
                return Err(Failure(format!("the server replied with HTTP {status}")));
            }
            Err(_) => {
                let is_its_result = reply["id"] == json!(id) || reply["id"] == id.to_string();
                let message = untyped::parse(&body).ok().filter(|_| is_its_result);
                let invalid = || Failure("the server's reply is not an MCP response to the request".into());
                return Ok(Posted::Json(message.ok_or_else(invalid)?, session));
            }
        };
        Ok(Posted::Json(ServerJsonRpcMessage::error(error, Some(id)), session))
    }
}

fn failed(error: reqwest::Error) -> Error {
    Error::Client(error.into())
}

impl StreamableHttpClient for Endpoint {
    type Error = Failure;

    async fn post_message(
        &self,
        _uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<Posted, Error> {
        if session.is_some() && matches!(message, ClientJsonRpcMessage::Request(_)) {
            let mut listening = self.listening.subscribe();
            if timeout(OPENING, listening.wait_for(|open| *open == session)).await.is_err() {
                self.listening.send_replace(session.clone());
            }
        }
        let post = self.request(Method::POST, session.as_deref(), headers);
        let post = post.header(ACCEPT, "application/json, text/event-stream").json(&message);
        let response = post.send().await.map_err(failed)?;
        match (message, response.status()) {
            (_, StatusCode::NOT_FOUND) if session.is_some() => Err(Error::SessionExpired),
            (ClientJsonRpcMessage::Request(request), _) => {
                self.read(request, response).await.map_err(Error::Client)
            }
            (_, status) if status.is_success() => Ok(Posted::Accepted),
            (_, status) => Err(Error::Client(Failure(format!("the server replied with HTTP {status}")))),
        }
    }

    async fn get_stream(
        &self,
        _uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<body::Events, Error> {
        let mut get =
            self.request(Method::GET, session.as_deref(), headers).header(ACCEPT, "text/event-stream");
        if let Some(last_event) = last_event {
            get = get.header("last-event-id", last_event);
        }
        let response = get.send().await;
        self.listening.send_replace(session);
        let response = response.map_err(failed)?;
        let status = response.status();
        if status.is_server_error() || matches!(status, StatusCode::CONFLICT | StatusCode::TOO_MANY_REQUESTS)
        {
            return Err(Error::Client(Failure(format!("the server replied with HTTP {status}"))));
        }
        // 404 too: many servers have no route for GET, and a POST finds out if the session is over.
        if !status.is_success() || !body::is_stream(&response) {
            return Err(Error::ServerDoesNotSupportSse);
        }
        // What is too large may be a response, and a resumed stream would only bring it again.
        let (closed, most_bytes) = (self.closed.clone(), self.most_bytes);
        Ok(body::events(response, most_bytes, move || {
            tracing::error!("{}", body::too_large(most_bytes));
            closed.cancel();
            None
        }))
    }

    async fn delete_session(
        &self,
        _uri: Arc<str>,
        session: Arc<str>,
        _token: Option<String>,
        headers: Headers,
    ) -> Result<(), Error> {
        self.request(Method::DELETE, Some(&session), headers).send().await.map(drop).map_err(failed)
    }
}
