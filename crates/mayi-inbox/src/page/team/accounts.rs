//! The page on which a person gives their own credentials for a server, and takes them back.
//!
//! It knows only who is signed in. So a link to it that reaches somebody else connects that person's own account,
//! and never anyone's for another.

use std::time::Duration;

use axum::extract::{Form, Path, Query, State};
use axum::http::StatusCode;
use axum::middleware::from_fn;
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Router};
use futures_util::future::BoxFuture;
use mayi_core::Digest;
use mayi_core::text::visible_line;
use serde::{Deserialize, Serialize};

use super::Team;
use super::door::failed;
use crate::page::routes::Reply;
use crate::page::urls::Urls;
use crate::page::view::View;
use crate::page::{Visitor, cross_site};

/// Outside `/accounts/`, where it could be a server's name.
const CALLBACK: &str = "/accounts-callback";
const SIGN_INS: &str = "account sign-in";
const PATIENCE: Duration = Duration::from_mins(10);
const LONGEST_SECRET: usize = 8 << 10;

/// A server that each person reaches as themselves.
#[derive(Serialize, Deserialize)]
#[doc(hidden)]
pub struct PersonalServer {
    pub name: String,
    /// Stands for its address or its program.
    pub destination: String,
    /// Whether a person signs in to it by OAuth. If not, they enter a secret.
    pub signs_in: bool,
}

/// A sign-in to such a server that has begun.
#[doc(hidden)]
pub struct SignInLink {
    pub url: String,
    /// What comes back with the browser.
    pub state: String,
    /// What finishing it takes. It is secret.
    pub kept: String,
}

/// Knows those servers, and talks to their authorization servers. The inbox makes no request itself.
#[doc(hidden)]
pub trait Connector: Send + Sync + 'static {
    fn servers(&self) -> Vec<PersonalServer>;

    fn begin<'a>(
        &'a self,
        server: &'a PersonalServer,
        person: &'a str,
        redirect_uri: &'a str,
    ) -> BoxFuture<'a, Result<SignInLink, String>>;

    /// Returns the secret to keep.
    fn finish<'a>(
        &'a self,
        server: &'a PersonalServer,
        kept: &'a str,
        code: &'a str,
        issuer: Option<&'a str>,
    ) -> BoxFuture<'a, Result<String, String>>;
}

pub(super) fn router(team: &Team) -> Router {
    Router::new()
        .route("/accounts", get(all))
        .route("/accounts/{server}", get(one).post(change))
        .route(CALLBACK, get(finish))
        .layer(from_fn(cross_site::check))
        .with_state(team.clone())
}

async fn all(State(team): State<Team>, Extension(visitor): Extension<Visitor>) -> Reply<Response> {
    team.accounts(&visitor, None, None).await
}

async fn one(
    State(team): State<Team>,
    Extension(visitor): Extension<Visitor>,
    Path(name): Path<String>,
) -> Reply<Response> {
    team.accounts(&visitor, Some(&name), None).await
}

#[derive(Deserialize)]
struct Change {
    csrf: String,
    /// `connect` or `remove`.
    action: String,
    #[serde(default)]
    secret: String,
}

async fn change(
    State(team): State<Team>,
    Extension(visitor): Extension<Visitor>,
    Path(name): Path<String>,
    Form(change): Form<Change>,
) -> Reply<Response> {
    let refuse = async |status, why: &str| team.accounts(&visitor, Some(&name), Some((status, why))).await;
    let server = team.personal_servers().into_iter().find(|it| it.name == name);
    let (Some(server), Some(connector)) = (server, &team.connector) else {
        return refuse(StatusCode::NOT_FOUND, "There is no such server.").await;
    };
    if Digest::of(&[&change.csrf]) != Digest::of(&[&visitor.csrf]) {
        return refuse(StatusCode::FORBIDDEN, "That form was out of date. Try again.").await;
    }
    let (store, person, secret) = (&team.store, &visitor.name, change.secret.trim());
    if change.action == "remove" {
        store.disconnect(person, &name).await.map_err(failed)?;
    } else if server.signs_in {
        let link = match connector.begin(&server, person, &format!("{}{CALLBACK}", team.origin)).await {
            Ok(link) => link,
            Err(why) => return refuse(StatusCode::BAD_GATEWAY, &not_connected(&name, &why)).await,
        };
        let kept = serde_json::json!([server, link.kept]).to_string();
        store
            .shelf(SIGN_INS)
            .put(&sign_in_key(person, &link.state), &kept, PATIENCE)
            .await
            .map_err(failed)?;
        // A form's redirect may not leave the inbox, and a page that refreshes may.
        return Ok(View { urls: &Urls::default(), visitor: &visitor }.leaving_for(&name, &link.url));
    } else if secret.is_empty() || secret.len() > LONGEST_SECRET || secret.contains(char::is_control) {
        return refuse(StatusCode::UNPROCESSABLE_ENTITY, "Enter the secret, on one line.").await;
    } else {
        store.connect(person, &name, &server.destination, secret).await.map_err(failed)?;
    }
    Ok(Redirect::to("/accounts").into_response())
}

/// A sign-in counts only for the person who began it.
fn sign_in_key(person: &str, state: &str) -> String {
    Digest::of(&[person, state]).to_string()
}

fn not_connected(server: &str, why: &str) -> String {
    let why = format!("{server} was not connected: {}", visible_line(why));
    tracing::warn!("{why}");
    why
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    state: String,
    code: String,
    iss: Option<String>,
}

async fn finish(
    State(team): State<Team>,
    Extension(visitor): Extension<Visitor>,
    Query(answer): Query<Answer>,
) -> Reply<Response> {
    let refuse = async |status, why: &str| team.accounts(&visitor, None, Some((status, why))).await;
    let (sign_ins, key) = (team.store.shelf(SIGN_INS), sign_in_key(&visitor.name, &answer.state));
    let begun = sign_ins.get(&key).await.map_err(failed)?;
    let begun = begun.and_then(|item| serde_json::from_str::<(PersonalServer, String)>(&item.value).ok());
    let (Some((server, kept)), Some(connector)) = (begun, &team.connector) else {
        return refuse(StatusCode::BAD_REQUEST, "That sign-in was not yours, is over, or took too long.")
            .await;
    };
    sign_ins.remove(&key).await.map_err(failed)?;
    if answer.code.is_empty() {
        return refuse(StatusCode::FORBIDDEN, &not_connected(&server.name, "it did not give mayi access"))
            .await;
    }
    match connector.finish(&server, &kept, &answer.code, answer.iss.as_deref()).await {
        Ok(secret) => team
            .store
            .connect(&visitor.name, &server.name, &server.destination, &secret)
            .await
            .map_err(failed)?,
        Err(why) => return refuse(StatusCode::BAD_GATEWAY, &not_connected(&server.name, &why)).await,
    }
    Ok(Redirect::to("/accounts").into_response())
}

impl Team {
    pub(super) fn personal_servers(&self) -> Vec<PersonalServer> {
        self.connector.as_ref().map(|it| it.servers()).unwrap_or_default()
    }

    /// The page, with the server that is `wanted` first.
    async fn accounts(
        &self,
        visitor: &Visitor,
        wanted: Option<&str>,
        problem: Option<(StatusCode, &str)>,
    ) -> Reply<Response> {
        let mut accounts = Vec::new();
        for server in self.personal_servers() {
            let credentials = self.store.credentials(&visitor.name, &server.name).await.map_err(failed)?;
            let is_connected = credentials.is_some_and(|it| it.destination == server.destination);
            accounts.push((server, is_connected));
        }
        accounts.sort_by_key(|(server, _)| Some(server.name.as_str()) != wanted);
        let page = View { urls: &Urls::default(), visitor }.accounts(&accounts, problem.map(|(_, why)| why));
        Ok((problem.map_or(StatusCode::OK, |(status, _)| status), Html(page.into_string())).into_response())
    }
}
