//! Signing in by a link. Chat apps and mail scanners fetch links, so only the page's button uses it up.

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use maud::html;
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
}

pub(super) async fn show(State(team): State<Team>, Query(offer): Query<Offer>) -> Reply<Response> {
    let name = team.store.invitee(&offer.code).await.map_err(failed)?.ok_or_else(|| void(&team))?;
    let content = html! {
        p { "This link signs this browser in as " b { bdi { (name) } } ". It works once." }
        form.plain method="post" action="/invitation" {
            input type="hidden" name="code" value=(offer.code);
            button.button.primary { "Accept and sign in" }
        }
    };
    Ok(view::notice(&Urls::default(), StatusCode::OK, "You are invited", content))
}

pub(super) async fn accept(
    State(team): State<Team>,
    headers: HeaderMap,
    Form(offer): Form<Offer>,
) -> Reply<Response> {
    // A read first, so that a stranger's guess never takes the write lock.
    team.store.invitee(&offer.code).await.map_err(failed)?.ok_or_else(|| void(&team))?;
    let secret =
        team.store.accept_invitation(&offer.code).await.map_err(failed)?.ok_or_else(|| void(&team))?;
    team.enter(&headers, (Credential::InvitedSession, &secret), None).await
}

fn void(team: &Team) -> Response {
    team.signed_out(StatusCode::UNAUTHORIZED, "This invitation was used or withdrawn, or has expired.", None)
}
