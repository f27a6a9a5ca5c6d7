//! Signing in by a link. Chat apps and mail scanners fetch links, so only the page's button uses it up.

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use maud::html;
use mayi_core::{Digest, random_id};
use serde::Deserialize;

use super::Team;
use super::door::failed;
use crate::page::routes::Reply;
use crate::page::urls::Urls;
use crate::page::view;
use crate::store::Credential;

#[derive(Deserialize)]
pub(super) struct Offer {
    #[serde(default)]
    code: String,
    /// Random, and the same for each press of one page's button.
    page: Option<String>,
}

pub(super) async fn show(
    State(team): State<Team>,
    headers: HeaderMap,
    Query(offer): Query<Offer>,
) -> Reply<Response> {
    let Some(name) = team.store.invitee(&offer.code).await.map_err(failed)? else {
        return void(&team, &headers).await;
    };
    let content = html! {
        p { "This link signs this browser in as " b { bdi { (name) } } ". It works once." }
        form.plain method="post" action="/invitation" {
            input type="hidden" name="code" value=(offer.code);
            input type="hidden" name="page" value=(random_id::<16>());
            button.button.primary { "Accept and sign in" }
        }
    };
    Ok(view::notice(&Urls::default(), StatusCode::OK, "You are invited", content))
}

/// After a double click a browser drops the first response, so the second gives it the same session.
pub(super) async fn accept(
    State(team): State<Team>,
    headers: HeaderMap,
    Form(offer): Form<Offer>,
) -> Reply<Response> {
    let page = offer.page.filter(|it| !it.is_empty()).unwrap_or_else(random_id::<16>);
    let secret = Digest::of(&["session", &offer.code, &page]).to_string();
    // A read first, so that a stranger's guess never takes the write lock.
    if team.store.invitee(&offer.code).await.map_err(failed)?.is_some() {
        team.store.accept_invitation(&offer.code, &secret).await.map_err(failed)?;
    }
    if team.store.member(&secret).await.map_err(failed)?.is_none() {
        return void(&team, &headers).await;
    }
    team.enter(&headers, (Credential::InvitedSession, &secret), team.wanted(&headers).as_deref()).await
}

async fn void(team: &Team, headers: &HeaderMap) -> Reply<Response> {
    let why = "This invitation was used or withdrawn, or has expired.";
    team.leading_on(headers, StatusCode::UNAUTHORIZED, why).await
}
