//! Each person's own credentials for a server: what the team's page needs to take them, and their use.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_core::Digest;
use mayi_inbox::{Connector, Credentials, Error, PersonalServer, SignInLink, Store};
use mayi_transport::http::{self, Remote};
use mayi_transport::oauth::personal::{self, Tokens};
use tokio::time::sleep;

use crate::config::{LiveConfig, Named, Personal, Server};

const REFRESHES: &str = "account refresh";
/// Outlasts a refresh.
const REFRESH_LEASE: Duration = Duration::from_secs(120);
/// The scopes to ask for when a person next connects, by the person and the server's destination.
const WANTED_SCOPES: &str = "account scopes";
const WANTED_FOR: Duration = Duration::from_secs(7 * 86_400);
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Credentials that were given for one address must not follow the server's name to another.
fn destination(named: &Named) -> String {
    let place = match &named.server {
        Server::Remote(remote) => remote.url.to_string(),
        // With `npx` or `docker`, the arguments are the program, and a variable may name the host.
        Server::Command { program, args, env } => {
            let words: Vec<_> = [program].into_iter().chain(args).map(|it| it.to_string_lossy()).collect();
            serde_json::json!([words, env]).to_string()
        }
    };
    Digest::of(&[&place, if named.personal == Some(Personal::OAuth) { "oauth" } else { "secret" }])
        .to_string()
}

fn scopes_key(person: &str, destination: &str) -> String {
    Digest::of(&[person, destination]).to_string()
}

/// The config's servers that take them, for the team's page.
pub(crate) struct PersonalServers {
    pub(crate) config: LiveConfig,
    pub(crate) store: Store,
}

impl PersonalServers {
    fn remote(&self, server: &PersonalServer) -> Result<Remote, String> {
        let config = self.config.current();
        match config.servers.iter().find(|it| it.name == server.name && destination(it) == server.destination)
        {
            Some(Named { server: Server::Remote(remote), .. }) => Ok(remote.clone()),
            _ => Err("the server's settings have changed".into()),
        }
    }
}

impl Connector for PersonalServers {
    fn servers(&self) -> Vec<PersonalServer> {
        let config = self.config.current();
        let personal = config.servers.iter().filter(|named| named.personal.is_some());
        personal
            .map(|named| PersonalServer {
                name: named.name.clone(),
                destination: destination(named),
                signs_in: named.personal == Some(Personal::OAuth),
            })
            .collect()
    }

    fn begin<'a>(
        &'a self,
        server: &'a PersonalServer,
        person: &'a str,
        redirect_uri: &'a str,
    ) -> BoxFuture<'a, Result<SignInLink, String>> {
        Box::pin(async move {
            let wanted = self.store.shelf(WANTED_SCOPES).get(&scopes_key(person, &server.destination)).await;
            let scopes = wanted.map_err(|error| error.to_string())?.map(|it| it.value).unwrap_or_default();
            let begun = personal::begin(&self.remote(server)?, &scopes, redirect_uri).await?;
            Ok(SignInLink { url: begun.link, state: begun.state, kept: begun.kept })
        })
    }

    fn finish<'a>(
        &'a self,
        server: &'a PersonalServer,
        kept: &'a str,
        code: &'a str,
        issuer: Option<&'a str>,
    ) -> BoxFuture<'a, Result<String, String>> {
        Box::pin(async move {
            let tokens = personal::finish(&self.remote(server)?, kept, code, issuer).await?;
            serde_json::to_string(&tokens).map_err(|error| error.to_string())
        })
    }
}

/// One person's account at one server.
#[derive(Clone)]
pub(crate) struct Account {
    pub(crate) store: Store,
    pub(crate) person: String,
    pub(crate) named: Named,
}

impl Account {
    /// `None` until the person has connected it.
    pub(crate) async fn credentials(&self) -> Result<Option<Credentials>, Error> {
        let found = self.store.credentials(&self.person, &self.named.name).await?;
        Ok(found.filter(|it| it.destination == destination(&self.named)))
    }

    /// The server as this person reaches it, for as long as these credentials stand.
    pub(crate) fn server(&self, credentials: &Credentials) -> Server {
        let mut server = self.named.server.clone();
        match (&mut server, &self.named.personal) {
            (Server::Command { env, .. }, Some(Personal::Variable(name))) => {
                env.push((name.clone(), credentials.secret.clone()))
            }
            (Server::Remote(remote), _) => {
                let header = Header { account: AssertUnwindSafe(self.clone()), id: credentials.id.clone() };
                remote.credentials = Some(Arc::new(header));
            }
            _ => {}
        }
        server
    }

    fn gone(&self) -> String {
        format!(
            "your account at {} is no longer connected; repeat the call to connect it again",
            self.named.name
        )
    }
}

/// It reads the store for each request, so that a removal on any node counts at once.
struct Header {
    /// A `Remote` may be used after a panic, and nothing here is left half changed by one.
    account: AssertUnwindSafe<Account>,
    /// Of the credentials that its session began with.
    id: String,
}

impl Header {
    async fn current(&self) -> Result<Credentials, String> {
        let found = self.account.credentials().await.map_err(|error| error.to_string())?;
        found.filter(|it| it.id == self.id).ok_or_else(|| self.account.gone())
    }

    async fn token(&self, rejected: Option<&str>) -> Result<String, String> {
        loop {
            let tokens = tokens_in(&self.current().await?)?;
            let is_rejected = rejected.is_some_and(|it| it.ends_with(tokens.access_token()));
            if !is_rejected && !tokens.is_due() {
                return Ok(tokens.access_token().into());
            }
            // A task of its own: a cancelled request must not lose a refresh token that has just rotated.
            let (header, stale) = (self.copy(), tokens.access_token().to_owned());
            match tokio::spawn(async move { header.refresh_in_turn(&stale).await }).await {
                Ok(Ok(Some(token))) => return Ok(token),
                Ok(Ok(None)) => sleep(LOOK_EVERY).await,
                // It may have some life left.
                _ if !is_rejected => return Ok(tokens.access_token().into()),
                Ok(Err(why)) => return Err(why),
                Err(_) => return Err("the refresh was interrupted".into()),
            }
        }
    }

    fn copy(&self) -> Self {
        Self { account: AssertUnwindSafe(self.account.0.clone()), id: self.id.clone() }
    }

    /// Refresh tokens rotate, so only one request on one node may use one. `None` if it is another's turn.
    async fn refresh_in_turn(&self, stale: &str) -> Result<Option<String>, String> {
        let turns = self.account.store.shelf(REFRESHES);
        if turns.insert(&self.id, "", REFRESH_LEASE).await.map_err(|error| error.to_string())?.is_none() {
            return Ok(None);
        }
        let token = self.refresh(stale).await;
        let _ = turns.remove(&self.id).await;
        token.map(Some)
    }

    async fn refresh(&self, stale: &str) -> Result<String, String> {
        let Account { store, person, named } = &*self.account;
        let (credentials, failed) = (self.current().await?, |error: Error| error.to_string());
        let tokens = tokens_in(&credentials)?;
        let Server::Remote(remote) = &named.server else { return Err(self.account.gone()) };
        if tokens.access_token() != stale {
            return Ok(tokens.access_token().into());
        }
        let Some(fresh) = personal::refresh(remote, &tokens).await? else {
            store.disconnect(person, &named.name).await.map_err(failed)?;
            return Err(self.account.gone());
        };
        let secret = serde_json::to_string(&fresh).map_err(|error| error.to_string())?;
        store
            .renew_credentials(person, &named.name, Credentials { secret, ..credentials })
            .await
            .map_err(failed)?;
        Ok(fresh.access_token().into())
    }
}

fn tokens_in(credentials: &Credentials) -> Result<Tokens, String> {
    // The parser's own message can quote a token.
    serde_json::from_str(&credentials.secret).map_err(|_| "the stored tokens cannot be read".into())
}

impl http::Credentials for Header {
    fn header<'a>(&'a self, rejected: Option<&'a str>) -> BoxFuture<'a, Result<(String, String), String>> {
        Box::pin(async move {
            let server = &self.account.named.name;
            match &self.account.named.personal {
                Some(Personal::Header { .. }) if rejected.is_some() => Err(format!(
                    "{server} refuses your secret; enter another in mayi's inbox, under Accounts"
                )),
                Some(Personal::Header { name, prefix }) => {
                    Ok((name.clone(), format!("{prefix}{}", self.current().await?.secret)))
                }
                _ => Ok(("authorization".into(), format!("Bearer {}", self.token(rejected).await?))),
            }
        })
    }

    /// Only a new sign-in gives more, so the account is disconnected, and the next call asks for one.
    fn lack<'a>(&'a self, scopes: &'a str) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(async move {
            let Account { store, person, named } = &*self.account;
            if named.personal != Some(Personal::OAuth) {
                return Ok(());
            }
            let Some(wanted) = tokens_in(&self.current().await?)?.widened(scopes) else { return Ok(()) };
            let (key, failed) = (scopes_key(person, &destination(named)), |error: Error| error.to_string());
            store.shelf(WANTED_SCOPES).put(&key, &wanted, WANTED_FOR).await.map_err(failed)?;
            store.disconnect(person, &named.name).await.map_err(failed)?;
            Err(format!("{} wants more access to your account; repeat the call to give it", named.name))
        })
    }
}
