//! Signing people in by OpenID Connect. The page keeps the browser's side; this talks to the provider.

mod claims;
mod code;

use std::time::{Duration, UNIX_EPOCH};

use futures_util::future::BoxFuture;
use futures_util::{FutureExt as _, TryFutureExt as _};
use mayi_inbox::{Account, Attempt, Provider, ProviderReply, SignInError};
use reqwest::{Method, Url};
use serde_json::Value;
use tokio::time::{Instant, timeout};

use super::fresh::Fresh;
use super::issuer::Issuer;
use super::jws::Jws;
use crate::config::{SafeUrl, SignInSettings};
use crate::error::Error;

const METADATA_LASTS: Duration = Duration::from_secs(300);
const PATIENCE: Duration = Duration::from_secs(15);

pub(in crate::front::http) struct OpenId {
    settings: SignInSettings,
    issuer: Issuer,
    metadata: Fresh<(Instant, Value)>,
}

impl Provider for OpenId {
    fn label(&self) -> &str {
        let SignInSettings { label, issuer, .. } = &self.settings;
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
    pub(in crate::front::http) fn new(settings: SignInSettings) -> Result<Self, Error> {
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
        code::authorization_url(&self.settings, &self.metadata().await?, attempt)
    }

    /// The checked ID token's claims, then the UserInfo endpoint's if those are not enough.
    async fn claims(&self, attempt: &Attempt, reply: &ProviderReply) -> Result<Vec<Value>, String> {
        let metadata = self.metadata().await?;
        let names_itself = metadata["authorization_response_iss_parameter_supported"] == true;
        if reply.iss.as_ref().map_or(names_itself, |iss| iss != self.settings.issuer.as_str()) {
            return Err("the reply is not from this issuer".into());
        }
        let tokens = code::redeem(&self.settings, &self.issuer, &metadata, attempt, &reply.code).await?;
        let token = tokens.id_token.as_deref().ok_or("the provider sent no ID token")?;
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
        let access = tokens.access_token.as_ref().ok_or("the provider sent no access token")?;
        let url = endpoint(&metadata, "userinfo_endpoint")?;
        let info =
            self.issuer.send(Method::GET, &url, |request| request.bearer_auth(access.secret())).await?;
        if info["sub"] != claims["sub"] {
            return Err("the user info is about another account".into());
        }
        Ok(vec![claims.clone(), info])
    }
}

fn endpoint(metadata: &Value, name: &str) -> Result<Url, String> {
    let url = SafeUrl::try_from(metadata[name].as_str().unwrap_or_default().to_owned());
    url.map(|url| url.url().clone()).map_err(|why| format!("the provider's {name}: {why}"))
}
