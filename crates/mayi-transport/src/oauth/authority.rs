//! The exchanges with a server's authorization server, through rmcp.

use std::error::Error;

use mayi_core::http::is_loopback;
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore,
    InMemoryStateStore, OAuthClientConfig, StateStore, StoredAuthorizationState,
};
use serde::{Deserialize, Serialize};

use super::client::Client;
use super::grant::Grant;
use super::redirect::{Answer, Redirect};
use super::{OAuthClient, SignIn};

const MAX_QUOTED_CHARS: usize = 400;

pub(super) struct Authority {
    server: Url,
    challenge: Option<String>,
    metadata: AuthorizationMetadata,
    manager: AuthorizationManager,
    /// Where rmcp finds and leaves tokens.
    store: InMemoryCredentialStore,
    states: InMemoryStateStore,
}

/// What a sign-in needs to be finished. Not `Debug`, so that it cannot reach a log.
#[derive(Serialize, Deserialize)]
pub(super) struct Begun {
    authorization: StoredAuthorizationState,
    client_id: String,
    /// A secret that dynamic registration gave.
    registered_secret: Option<String>,
    redirect_uri: String,
    /// The code goes to no other.
    token_endpoint: String,
}

impl Begun {
    pub(super) fn state(&self) -> &str {
        &self.authorization.csrf_token
    }
}

pub(super) enum Refresh {
    Granted(Box<Grant>),
    /// For good: the refresh token is not worth another try.
    Refused(&'static str),
}

impl Authority {
    pub(super) async fn discover(
        server: &Url,
        challenge: Option<&str>,
        client: &OAuthClient,
    ) -> Result<Self, String> {
        require_private("the server", server.as_str())?;
        let manager = AuthorizationManager::new_with_oauth_http_client(server.clone(), Client::new(server));
        let mut manager = manager.await.map_err(explain)?;
        let found = manager.resolve_metadata_from_challenge(challenge).await.map_err(explain)?;
        let metadata = found.metadata;
        require_private("the authorization endpoint", &metadata.authorization_endpoint)?;
        require_private("the token endpoint", &metadata.token_endpoint)?;
        if let Some(endpoint) = &metadata.registration_endpoint {
            require_private("the registration endpoint", endpoint)?;
        }
        // MCP requires this refusal, where rmcp only warns.
        if found.source.is_discovered()
            && metadata.code_challenge_methods_supported.is_none()
            && !client.assumes_pkce
        {
            let advice = "if it has PKCE all the same, as Microsoft Entra ID does, give --oauth-assume-pkce, \
                          or set `oauth.assume_pkce` in the config";
            return Err(format!("{}; {advice}", explain(AuthError::PkceUnsupported)));
        }
        let (store, states) = (InMemoryCredentialStore::new(), InMemoryStateStore::new());
        manager.set_state_store(states.clone());
        manager.set_metadata(metadata.clone());
        manager.set_credential_store(store.clone());
        Ok(Self {
            server: server.clone(),
            challenge: challenge.map(str::to_owned),
            metadata,
            manager,
            store,
            states,
        })
    }

    pub(super) fn issued(&self, grant: &Grant) -> bool {
        let name = self.metadata.issuer.as_ref().unwrap_or(&self.metadata.token_endpoint);
        grant.credentials.issuer.as_ref() == Some(name)
    }

    pub(super) async fn refresh(mut self, grant: &Grant, client: &OAuthClient) -> Result<Refresh, String> {
        if !self.issued(grant) {
            return Ok(Refresh::Refused("the server now names another authorization server"));
        }
        let mut config = OAuthClientConfig::new(&grant.credentials.client_id, self.server.as_str());
        config.client_secret = grant.client_secret.clone().or_else(|| client.secret.clone());
        self.manager.configure_client(config).map_err(explain)?;
        self.store.save(grant.credentials.clone()).await.map_err(explain)?;
        // An error's description is left out, since it may quote the token.
        match self.manager.refresh_token().await {
            Ok(_) => Ok(Refresh::Granted(Box::new(self.grant(grant.client_secret.clone()).await?))),
            Err(AuthError::TokenRefreshRejected(_) | AuthError::AuthorizationRequired) => {
                Ok(Refresh::Refused("the refresh token has expired or was revoked"))
            }
            // rmcp keeps only the text of the reply, which has the error's code.
            Err(AuthError::TokenRefreshFailed(reply)) if reply.contains("invalid_client") => {
                Ok(Refresh::Refused("the authorization server no longer knows this client"))
            }
            Err(_) => Err(format!("the request to {} failed", quoted(&self.metadata.token_endpoint))),
        }
    }

    /// Asks for the scopes that the server names, and for those `held` so that none is lost.
    pub(super) async fn sign_in(
        mut self,
        client: &OAuthClient,
        held: Vec<String>,
        sign_in: &SignIn,
    ) -> Result<Grant, String> {
        let redirect = Redirect::bind(client.port).await?;
        let (link, begun) = self.begin(client, &held, &redirect.uri).await?;
        tracing::info!("{} needs you to sign in at {link}", self.server.origin().ascii_serialization());
        let opening = async {
            if let Err(error) = (sign_in.open)(link).await {
                tracing::warn!("could not open the sign-in page in a browser: {error}");
            }
            std::future::pending().await
        };
        // Whoever opens the page may wait for it to close, so the redirect is served meanwhile.
        let answer = tokio::select! {
            answer = redirect.answer(begun.state().into()) => answer,
            never = opening => never,
        };
        let (Some(code), None) = (&answer.code, &answer.error) else { return Err(self.refusal(&answer)) };
        self.finish(client, begun, code, answer.iss.as_deref()).await
    }

    /// Returns the link at which a person signs in.
    pub(super) async fn begin(
        &mut self,
        client: &OAuthClient,
        held: &[String],
        redirect_uri: &str,
    ) -> Result<(String, Begun), String> {
        let named = self.manager.select_initial_scopes(&[]).await;
        let scopes: Vec<&str> =
            held.iter().chain(named.iter().filter(|it| !held.contains(it))).map(String::as_str).collect();
        let (client_id, registered_secret) = self.identify(client, redirect_uri, &scopes).await?;
        let link = self.manager.get_authorization_url(&scopes).await.map_err(explain)?;
        let url = Url::parse(&link).map_err(|_| "the sign-in link is no URL")?;
        let state = url.query_pairs().filter(|(key, _)| key == "state").last().unwrap_or_default().1;
        let authorization =
            self.states.load(&state).await.map_err(explain)?.ok_or("the sign-in link has no state")?;
        let (redirect_uri, token_endpoint) = (redirect_uri.into(), self.metadata.token_endpoint.clone());
        Ok((link, Begun { authorization, client_id, registered_secret, redirect_uri, token_endpoint }))
    }

    pub(super) async fn finish(
        mut self,
        client: &OAuthClient,
        begun: Begun,
        code: &str,
        issuer: Option<&str>,
    ) -> Result<Grant, String> {
        if begun.token_endpoint != self.metadata.token_endpoint {
            return Err("the server now names another authorization server".into());
        }
        let secret = begun.registered_secret.clone().or_else(|| client.secret.clone());
        let mut config = OAuthClientConfig::new(&begun.client_id, &begun.redirect_uri);
        config.client_secret.clone_from(&secret);
        self.manager.configure_client(config).map_err(explain)?;
        self.states.save(begun.state(), begun.authorization.clone()).await.map_err(explain)?;
        if let Err(error) =
            self.manager.exchange_code_for_token_with_issuer(code, begun.state(), issuer).await
        {
            let secrets = [Some(code), secret.as_deref()].into_iter().flatten().filter(|it| !it.is_empty());
            return Err(quoted(&secrets.fold(error.to_string(), |text, it| text.replace(it, "[hidden]"))));
        }
        self.grant(begun.registered_secret).await
    }

    /// Registers anew each time, since the port changes and a server may forget a client. Gives the client's id,
    /// and its secret if that is new.
    async fn identify(
        &mut self,
        client: &OAuthClient,
        redirect_uri: &str,
        scopes: &[&str],
    ) -> Result<(String, Option<String>), String> {
        if let Some(id) = &client.id {
            let mut config = OAuthClientConfig::new(id, redirect_uri);
            config.client_secret.clone_from(&client.secret);
            return self.manager.configure_client(config).map(|()| (id.clone(), None)).map_err(explain);
        }
        // A native client may come back only to loopback. This is the one way to tell rmcp the type.
        if redirect_uri.starts_with("https:") {
            let web = OAuthClientConfig::new("", redirect_uri).with_application_type("web");
            self.manager.configure_client(web).map_err(explain)?;
        }
        match self.manager.register_client("mayi", redirect_uri, scopes).await {
            Ok(config) => Ok((config.client_id, config.client_secret)),
            Err(_) if self.metadata.issuer.is_none() => {
                Err("it publishes no OAuth metadata; give it an Authorization header with --header".into())
            }
            Err(error @ AuthError::RegistrationFailed(_)) => {
                Err(format!("{}; name a registered client with --oauth-client-id", explain(error)))
            }
            Err(error) => Err(explain(error)),
        }
    }

    /// RFC 9207: an error's text counts only if it comes from the expected issuer.
    fn refusal(&self, answer: &Answer) -> String {
        let promised = self.metadata.additional_fields.get("authorization_response_iss_parameter_supported");
        if (answer.iss.is_some() || promised == Some(&true.into())) && answer.iss != self.metadata.issuer {
            return "the answer does not name the expected issuer".into();
        }
        let error = answer.error.as_deref().unwrap_or("it sent no code");
        let detail = answer.error_description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
        quoted(&format!("the authorization server refused: {error}{detail}"))
    }

    async fn grant(self, client_secret: Option<String>) -> Result<Grant, String> {
        let credentials = self.store.load().await.map_err(explain)?.ok_or("no token was given")?;
        Grant::new(&self.server, credentials, client_secret, self.challenge)
    }
}

/// Codes and tokens travel only by https or on this machine, and the browser gets no other scheme.
fn require_private(what: &str, address: &str) -> Result<(), String> {
    match Url::parse(address) {
        Ok(url) if url.scheme() == "https" => Ok(()),
        Ok(url) if url.scheme() == "http" && is_loopback(&url) => Ok(()),
        _ => Err(format!("{what} is neither an https nor a loopback URL")),
    }
}

fn explain(error: AuthError) -> String {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    quoted(&causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

/// A peer's text, made fit for one line of a terminal.
fn quoted(text: &str) -> String {
    mayi_core::text::visible_line(text).chars().take(MAX_QUOTED_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::require_private;

    #[test]
    fn only_https_and_loopback_are_private() {
        for address in ["https://example.com/a", "http://localhost:1/", "http://127.0.0.1/", "http://[::1]/"]
        {
            assert_eq!(require_private("it", address), Ok(()), "{address}");
        }
        for address in ["http://example.com/", "http://localhost.example.com/", "file:///a", "app:run", "/a"]
        {
            assert!(require_private("it", address).is_err(), "{address}");
        }
    }
}
