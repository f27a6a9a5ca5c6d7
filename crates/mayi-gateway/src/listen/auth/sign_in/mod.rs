//! Signing people in by OpenID Connect. The page keeps the browser's side; this talks to the provider.

mod claims;
mod settings;

use std::time::{Duration, UNIX_EPOCH};

use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt as _, TryFutureExt as _};
use mayi_inbox::{Account, Attempt, Provider, ProviderReply, SignInError};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Method, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout};

pub(crate) use self::settings::Settings;
use super::fresh::Fresh;
use super::issuer::{Issuer, SafeUrl};
use super::jws::Jws;
use crate::Error;

const METADATA_LASTS: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(15);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(in crate::listen) struct OpenId {
    settings: Settings,
    issuer: Issuer,
    metadata: Fresh<(Instant, Value)>,
}

impl Provider for OpenId {
    fn label(&self) -> &str {
        let Settings { label, issuer, .. } = &self.settings;
        label.as_deref().or(issuer.url().host_str()).unwrap_or_default()
    }

    fn authorize<'a>(&'a self, attempt: &'a Attempt) -> BoxFuture<'a, Result<String, SignInError>> {
        self.authorization_url(attempt).map_err(SignInError::Failed).boxed()
    }

    fn identify<'a>(
        &'a self,
        attempt: &'a Attempt,
        reply: &'a ProviderReply,
    ) -> BoxFuture<'a, Result<Account, SignInError>> {
        Box::pin(async move {
            let claims = timeout(PATIENCE, self.claims(attempt, reply)).await;
            let claims = claims.unwrap_or_else(|_| Err("the provider took too long".into()));
            claims::account(&self.settings, &claims.map_err(SignInError::Failed)?)
        })
    }
}

impl OpenId {
    /// Contacts nobody yet.
    pub(in crate::listen) fn new(settings: Settings) -> Result<Self, Error> {
        let issuer = Issuer::new(settings.issuer.clone(), None).map_err(Error::Issuer)?;
        let metadata = Fresh::new("the sign-in provider's metadata", Duration::from_secs(1));
        Ok(Self { settings, issuer, metadata })
    }

    /// Anyone can start a sign-in, so this is not read each time.
    async fn metadata(&self) -> Result<Value, String> {
        if self.metadata.get().is_none_or(|copy| copy.0.elapsed() > METADATA_LASTS) {
            self.metadata.refresh(self.issuer.metadata().map_ok(|read| (Instant::now(), read))).await;
        }
        Ok(self.metadata.get().ok_or("the provider's metadata cannot be read")?.1.clone())
    }

    async fn authorization_url(&self, attempt: &Attempt) -> Result<String, String> {
        let mut url = endpoint(&self.metadata().await?, "authorization_endpoint")?;
        let more = self.settings.scopes.iter().map(String::as_str);
        let scope: Vec<_> = ["openid", "email"].into_iter().chain(more).collect();
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.settings.client_id),
            ("redirect_uri", &attempt.redirect_uri),
            ("scope", &scope.join(" ")),
            ("state", &attempt.state),
            ("nonce", &attempt.nonce),
            ("code_challenge", &URL_SAFE_NO_PAD.encode(digest(&SHA256, attempt.verifier.as_bytes()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url.into())
    }

    /// The checked ID token's claims, then the UserInfo endpoint's if those are not enough.
    async fn claims(&self, attempt: &Attempt, reply: &ProviderReply) -> Result<Vec<Value>, String> {
        let metadata = self.metadata().await?;
        let names_itself = metadata["authorization_response_iss_parameter_supported"] == true;
        if reply.iss.as_ref().map_or(names_itself, |iss| iss != self.settings.issuer.as_str()) {
            return Err("the reply is not from this issuer".into());
        }
        let tokens = self.redeem(&metadata, attempt, &reply.code).await?;
        let token = tokens["id_token"].as_str().ok_or("the provider sent no ID token")?;
        let token = Jws::parse(token).map_err(|why| format!("the ID token is not valid: {why}"))?;
        // Read for each sign-in, so a new key works at once and a withdrawn one never.
        let keys = self.issuer.keys().await?;
        let claims = token.verified(&keys).ok_or("no key of the provider's signed the ID token")?;
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        claims::check(&self.settings, claims, &attempt.nonce, now)
            .map_err(|why| format!("the ID token is not valid: {why}"))?;
        if claims::suffice(&self.settings, claims) || metadata["userinfo_endpoint"].is_null() {
            return Ok(vec![claims.clone()]);
        }
        let access = tokens["access_token"].as_str().ok_or("the provider sent no access token")?;
        let url = endpoint(&metadata, "userinfo_endpoint")?;
        let info = self.issuer.send(Method::GET, &url, |request| request.bearer_auth(access)).await?;
        if info["sub"] != claims["sub"] {
            return Err("the user info is about another account".into());
        }
        Ok(vec![claims.clone(), info])
    }

    async fn redeem(&self, metadata: &Value, attempt: &Attempt, code: &str) -> Result<Value, String> {
        let (id, secret) = (&*self.settings.client_id, self.settings.client_secret.as_deref());
        let methods = metadata["token_endpoint_auth_methods_supported"].as_array();
        let takes_basic = methods.is_none_or(|methods| methods.iter().any(|it| it == "client_secret_basic"));
        let basic = secret.filter(|_| takes_basic);
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", &attempt.redirect_uri),
            ("code_verifier", &attempt.verifier),
        ];
        if basic.is_none() {
            form.push(("client_id", id));
            form.extend(secret.map(|secret| ("client_secret", secret)));
        }
        let encode = |text| utf8_percent_encode(text, ESCAPED);
        let body: Vec<_> = form.iter().map(|(name, value)| format!("{name}={}", encode(value))).collect();
        let url = endpoint(metadata, "token_endpoint")?;
        let sent = self.issuer.send(Method::POST, &url, |request| {
            let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            let request = request.header(ACCEPT, "application/json").body(body.join("&"));
            match basic {
                Some(secret) => request.basic_auth(encode(id), Some(encode(secret))),
                None => request,
            }
        });
        sent.await
    }
}

fn endpoint(metadata: &Value, name: &str) -> Result<Url, String> {
    let url = SafeUrl::try_from(metadata[name].as_str().unwrap_or_default().to_owned());
    url.map(|url| url.url().clone()).map_err(|why| format!("the provider's {name}: {why}"))
}
