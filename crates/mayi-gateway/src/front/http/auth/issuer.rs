//! Fetching an issuer's metadata and public keys.

use mayi_transport::body;
use reqwest::{Client, Method, RequestBuilder, Url};
use serde_json::Value;

use crate::config::SafeUrl;
use mayi_transport::outbound;

const LARGEST_DOCUMENT: usize = 1 << 20;

pub(super) struct Issuer {
    client: Client,
    name: SafeUrl,
    jwks: Option<SafeUrl>,
}

impl Issuer {
    pub(super) fn new(name: SafeUrl, jwks: Option<SafeUrl>) -> Result<Self, String> {
        let url = &jwks.as_ref().unwrap_or(&name).url;
        Ok(Self { client: outbound::client(url, outbound::builder)?, name, jwks })
    }

    pub(super) async fn keys(&self) -> Result<Vec<Value>, String> {
        let url = match &self.jwks {
            Some(jwks) => jwks.url.clone(),
            None => self.discover().await?,
        };
        let keys = self.get(&url).await?.get_mut("keys").map(Value::take);
        keys.and_then(|keys| serde_json::from_value(keys).ok()).ok_or_else(|| format!("{url} has no keys"))
    }

    async fn discover(&self) -> Result<Url, String> {
        let jwks =
            SafeUrl::try_from(self.metadata().await?["jwks_uri"].as_str().unwrap_or_default().to_owned());
        jwks.map(|jwks| jwks.url).map_err(|why| format!("the jwks_uri of {}: {why}", self.name.text))
    }

    /// By OpenID Connect Discovery, or else by RFC 8414.
    pub(super) async fn metadata(&self) -> Result<Value, String> {
        let path = self.name.url.path().trim_end_matches('/');
        let mut url = self.name.url.clone();
        url.set_path(&format!("{path}/.well-known/openid-configuration"));
        let metadata = match self.get(&url).await {
            Ok(metadata) => metadata,
            Err(why) => {
                url.set_path(&format!("/.well-known/oauth-authorization-server{path}"));
                self.get(&url).await.map_err(|_| why)?
            }
        };
        if metadata["issuer"] != self.name.as_str() {
            return Err(format!("{url} names the issuer {}, not {:?}", metadata["issuer"], self.name.text));
        }
        Ok(metadata)
    }

    async fn get(&self, url: &Url) -> Result<Value, String> {
        self.send(Method::GET, url, |request| request).await
    }

    /// One request that is answered with JSON.
    pub(super) async fn send(
        &self,
        method: Method,
        url: &Url,
        complete: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, String> {
        let failed = |error| format!("{url}: {}", outbound::cause(error));
        let response = complete(self.client.request(method, url.clone())).send().await.map_err(failed)?;
        let status = response.status();
        if !status.is_success() {
            let body = body::read(response.bytes_stream(), LARGEST_DOCUMENT).await.unwrap_or_default();
            return Err(format!("{url} answered {status}{}", oauth_error(&body)));
        }
        let body = match body::read(response.bytes_stream(), LARGEST_DOCUMENT).await {
            Ok(body) => body,
            Err(body::Error::TooLarge) => return Err(format!("{url} is larger than 1 MiB")),
            Err(body::Error::Broken(error)) => return Err(failed(error)),
        };
        serde_json::from_slice(&body).map_err(|error| format!("{url} is not JSON: {error}"))
    }
}

/// OAuth's word for a refusal, and Entra's numbers. The description is left out, since it may quote a secret.
fn oauth_error(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let Some(error) = body["error"].as_str() else { return String::new() };
    let advice = if error == "invalid_client" { "; check `client_id` and `client_secret`" } else { "" };
    let code = body["error_codes"][0].as_u64().map(|code| format!(" (AADSTS{code})")).unwrap_or_default();
    format!(": {error:.80}{code}{advice}")
}
