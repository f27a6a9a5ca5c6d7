//! The one place from which HTTP requests go to the server.

use mayi_core::http::{CONNECTING, IDLE, follows_redirect, is_loopback};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, WWW_AUTHENTICATE};
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Method, Response, StatusCode, Url};
use rmcp::transport::auth::WWWAuthenticateParams;

use super::remote::secret_header;
use super::{Credentials, Remote};
use crate::Failure;
use crate::failure::MAY_HAVE_RUN;
use crate::oauth::{OAuth, SignIn};
use crate::outbound::{self, cause};
use crate::wire::Message;

pub(super) struct Client {
    http: reqwest::Client,
    oauth: Option<OAuth>,
    pub(super) remote: Remote,
}

impl Client {
    pub(super) fn new(remote: Remote, sign_in: Option<SignIn>) -> Result<Self, String> {
        let http = outbound::client(&remote.url, || builder(&remote.url))?;
        let sign_in = sign_in.filter(|_| !remote.has_credentials());
        let oauth =
            sign_in.map(|sign_in| OAuth::new(remote.url.clone(), sign_in, remote.oauth_client.clone()));
        Ok(Self { http, oauth, remote })
    }

    /// Sends one request and waits for the head of its response. `url` has the server's origin.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&Message>,
    ) -> Result<Response, Failure> {
        if let Some(credentials) = &self.remote.credentials {
            return self.send_as_a_person(&**credentials, method, url, headers, body).await;
        }
        let Some(oauth) = &self.oauth else { return self.send_once(method, url, headers, body, None).await };
        let mut token = oauth.token().await;
        let mut answered = Vec::new();
        loop {
            let response =
                self.send_once(method.clone(), url, headers.clone(), body, token.as_deref()).await?;
            let (status, challenge) = (response.status(), challenge(&response));
            // Either means that the request did not run, so it may go again, once for each.
            let wants_token = status == StatusCode::UNAUTHORIZED
                || (status == StatusCode::FORBIDDEN && oauth.lacks_scope(challenge.as_deref()));
            // A goodbye is not worth a sign-in.
            if !wants_token || answered.contains(&status) || method == Method::DELETE {
                return Ok(response);
            }
            answered.push(status);
            match oauth.challenged(token.as_deref(), challenge.as_deref()).await {
                Ok(fresh) => token = Some(fresh),
                // A stream is opened again after an error, but not after a refusal.
                Err(_) if method == Method::GET => return Ok(response),
                Err(why) => return Err(Failure::SignIn(why)),
            }
        }
    }

    /// A 401 means that the request did not run, so it goes once more with renewed credentials.
    async fn send_as_a_person(
        &self,
        credentials: &dyn Credentials,
        method: Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Option<&Message>,
    ) -> Result<Response, Failure> {
        let mut rejected = None;
        loop {
            let (name, value) = credentials.header(rejected.as_deref()).await.map_err(Failure::SignIn)?;
            let (name, sensitive) =
                secret_header(&name, &value).map_err(|why| Failure::SignIn(why.to_string()))?;
            headers.insert(name, sensitive);
            let response = self.send_once(method.clone(), url, headers.clone(), body, None).await?;
            if response.status() == StatusCode::FORBIDDEN && method == Method::POST {
                let said = WWWAuthenticateParams::parse(&challenge(&response).unwrap_or_default(), url);
                if let Some(scopes) = said.scope.as_deref().filter(|_| said.is_insufficient_scope()) {
                    credentials.lack(scopes).await.map_err(Failure::SignIn)?;
                }
            }
            if response.status() != StatusCode::UNAUTHORIZED || rejected.is_some() || method == Method::DELETE
            {
                return Ok(response);
            }
            rejected = Some(value);
        }
    }

    async fn send_once(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&Message>,
        token: Option<&str>,
    ) -> Result<Response, Failure> {
        let accept =
            if method == Method::GET { "text/event-stream" } else { "application/json, text/event-stream" };
        let mut request = self.http.request(method, url.clone()).header(ACCEPT, accept);
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        if let Some(message) = body {
            request = request.header(CONTENT_TYPE, "application/json").body(message.text().to_owned());
        }
        let request = request.headers(self.remote.headers.clone()).headers(headers);
        request.send().await.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: reqwest::Error) -> Failure {
        let server = self.remote.label();
        if error.is_connect() {
            Failure::Unreachable { server, cause: cause(error) }
        } else {
            Failure::Other(format!("the connection to {server} broke ({}); {MAY_HAVE_RUN}", cause(error)))
        }
    }
}

fn builder(url: &Url) -> ClientBuilder {
    let server = url.clone();
    let redirects = Policy::custom(move |attempt| {
        if follows_redirect(&server, attempt.status().as_u16(), attempt.url(), attempt.previous().len()) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let builder = outbound::builder().redirect(redirects).referer(false);
    // A balancer may find the session by a cookie. Each connection has a jar of its own, in memory.
    let builder = builder.cookie_store(true);
    let builder = builder.connect_timeout(CONNECTING).pool_idle_timeout(IDLE);
    // Saves reading the system's certificates for each connection.
    if is_loopback(url) && url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }
}

/// Every `WWW-Authenticate` header, as one list.
pub(crate) fn challenge(response: &Response) -> Option<String> {
    let values = response.headers().get_all(WWW_AUTHENTICATE);
    let values: Vec<_> = values.iter().filter_map(|value| value.to_str().ok()).collect();
    (!values.is_empty()).then(|| values.join(", "))
}
