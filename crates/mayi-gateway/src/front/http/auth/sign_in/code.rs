//! The authorization code flow with PKCE, through the `oauth2` crate.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_inbox::Attempt;
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse, BasicTokenType,
};
use oauth2::{
    AccessToken, AsyncHttpClient, AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken,
    HttpRequest, HttpResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RefreshToken,
    RequestTokenError, Scope, StandardRevocableToken, TokenResponse, TokenUrl,
};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::super::issuer::Issuer;
use super::super::tokens::texts;
use super::endpoint;
use crate::config::SignInSettings;

type Client = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
>;

/// What a sign-in uses of a token response. The crate's own type would refuse a provider for a flaw in the
/// rest, such as a quoted `expires_in`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) id_token: Option<String>,
    pub(super) access_token: Option<AccessToken>,
}

/// The crate demands this trait, and calls none of it in this flow.
impl TokenResponse for Tokens {
    type TokenType = BasicTokenType;

    fn access_token(&self) -> &AccessToken {
        static NONE: LazyLock<AccessToken> = LazyLock::new(|| AccessToken::new(String::new()));
        self.access_token.as_ref().unwrap_or(&NONE)
    }

    fn token_type(&self) -> &BasicTokenType {
        &BasicTokenType::Bearer
    }

    fn expires_in(&self) -> Option<Duration> {
        None
    }

    fn refresh_token(&self) -> Option<&RefreshToken> {
        None
    }

    fn scopes(&self) -> Option<&Vec<Scope>> {
        None
    }
}

/// Where the browser goes to sign in.
pub(super) fn authorization_url(
    settings: &SignInSettings,
    metadata: &Value,
    attempt: &Attempt,
) -> Result<String, String> {
    let url = AuthUrl::from_url(endpoint(metadata, "authorization_endpoint")?);
    let more = settings.scopes.iter().map(String::as_str);
    let scopes = ["openid", "email"].into_iter().chain(more).map(|scope| Scope::new(scope.into()));
    let (mut url, _) = client(settings, attempt)?
        .set_auth_uri(url)
        .authorize_url(|| CsrfToken::new(attempt.state.clone()))
        .add_scopes(scopes)
        .add_extra_param("nonce", &attempt.nonce)
        .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier(attempt)))
        .url();
    if attempt.wants_another_account {
        url.query_pairs_mut().append_pair("prompt", prompt_for_an_account(settings, metadata));
    }
    Ok(url.into())
}

/// Without it, the provider would send the same account back at once. Google lacks `login`, and Okta the other.
fn prompt_for_an_account(settings: &SignInSettings, metadata: &Value) -> &'static str {
    let is_offered = texts(&metadata["prompt_values_supported"]).any(|it| it == "select_account");
    let is_google = settings.issuer.url().host_str() == Some("accounts.google.com");
    if is_offered || is_google { "select_account" } else { "login" }
}

/// Trades the code that the browser brought back for tokens.
pub(super) async fn redeem(
    settings: &SignInSettings,
    issuer: &Issuer,
    metadata: &Value,
    attempt: &Attempt,
    code: &str,
) -> Result<Tokens, String> {
    let url = endpoint(metadata, "token_endpoint")?;
    let methods = metadata["token_endpoint_auth_methods_supported"].as_array();
    let takes_basic = methods.is_none_or(|methods| methods.iter().any(|it| it == "client_secret_basic"));
    let mut client = client(settings, attempt)?
        .set_token_uri(TokenUrl::from_url(url.clone()))
        .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
    if let Some(secret) = settings.client_secret.as_deref() {
        client = client.set_client_secret(ClientSecret::new(secret.into()));
    }
    let exchange =
        client.exchange_code(AuthorizationCode::new(code.into())).set_pkce_verifier(verifier(attempt));
    exchange.request_async(issuer).await.map_err(|error| match error {
        RequestTokenError::Request(error) => error.to_string(),
        // The crate's own errors may quote the response, which holds tokens.
        _ => format!("{url} sent no valid token response"),
    })
}

fn client(settings: &SignInSettings, attempt: &Attempt) -> Result<Client, String> {
    let redirect = RedirectUrl::new(attempt.redirect_uri.clone())
        .map_err(|error| format!("the redirect URI is not valid: {error}"))?;
    Ok(Client::new(ClientId::new(settings.client_id.to_string())).set_redirect_uri(redirect))
}

/// The page makes it of 64 hex digits, which is within the length that PKCE allows.
fn verifier(attempt: &Attempt) -> PkceCodeVerifier {
    PkceCodeVerifier::new(attempt.verifier.clone())
}

/// The issuer's client follows no redirect, and bounds the response.
impl<'c> AsyncHttpClient<'c> for Issuer {
    type Error = io::Error;
    type Future = BoxFuture<'c, io::Result<HttpResponse>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let url = Url::parse(&head.uri.to_string()).map_err(io::Error::other)?;
            let sent = self.send(head.method, &url, |request| request.headers(head.headers).body(body));
            let json = sent.await.map_err(io::Error::other)?;
            Ok(HttpResponse::new(json.to_string().into()))
        })
    }
}
