//! Which inbox page stands beside `/mcp`.

use std::time::Duration;

use axum::Router;
use mayi_inbox::Team;
use tokio_util::sync::CancellationToken;

use super::Site;
use super::auth::{Callers, OpenId};
use crate::config::Rule;
use crate::context::Context;
use crate::context::accounts::PersonalServers;
use crate::error::Error;

const RETRY: Duration = Duration::from_secs(5);

/// Returns what serves every path that is not the gateway's, and points questions' links there.
pub(super) async fn mount(
    context: &mut Context,
    site: &Site,
    callers: &Callers,
    ended: &CancellationToken,
) -> Result<Router, Error> {
    let config = context.config.current();
    // The local page signs in this machine's user, so it serves only while that user is the only caller.
    if callers.is_open() == Some(true)
        && config.sign_in.is_none()
        && !config.rules.iter().any(Rule::names_approvers)
    {
        return Ok(mount_local(context, site, ended));
    }
    let mut team = Team::new(context.store.clone(), &site.origin())
        .connector(PersonalServers { config: context.config.clone(), store: context.store.clone() });
    if let Some(settings) = &config.sign_in {
        team = team.provider(OpenId::new(settings.clone())?);
    }
    if site.public_url.is_none() && site.addr.ip().is_unspecified() {
        tracing::warn!("nobody can sign in to the inbox until --public-url says where it is");
    }
    // A store that has just failed to give the keys must not hold up the start again.
    if callers.keys.exist().is_none() || team.announce().await.is_err() {
        tokio::spawn(ended.clone().run_until_cancelled_owned(keep_announcing(team.clone())));
    }
    Ok(context.team.insert(team).router())
}

async fn keep_announcing(team: Team) {
    while team.announce().await.is_err() {
        tokio::time::sleep(RETRY).await;
    }
}

fn mount_local(context: &mut Context, site: &Site, ended: &CancellationToken) -> Router {
    let routes = context.page.mount(site.addr, site.public_url.as_ref().map(|url| url.origin()));
    let page = context.page.clone();
    tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
        let Err(error) = page.serve().await;
        tracing::warn!("the inbox page is not available: {error}");
    }));
    routes
}
