//! Which servers stand behind the hub: those of the latest config.

use std::sync::Arc;

use super::Hub;
use super::member::{Member, announce};
use crate::config::{Config, Live, Named};
use crate::host::{Call, Profile};
use crate::{Gateway, Server, lock};

impl Hub {
    /// The servers. They start on first use, since only then has a host of either era said what it is.
    pub(super) fn members(self: &Arc<Self>, call: &Call) -> Vec<Arc<Member>> {
        let mut members = lock(&self.members);
        let members = members.get_or_insert_with(|| {
            let (live, profile) = (self.host.options.config.clone(), call.profile());
            let members = self.reconciled(Vec::new(), &live.current(), &profile);
            tokio::spawn(
                self.host.gone.clone().run_until_cancelled_owned(self.clone().follow(live, profile)),
            );
            members
        });
        members.clone()
    }

    /// The server of this name once it has started, or why there is none.
    pub(crate) async fn server(self: &Arc<Self>, call: &Call, name: &str) -> Result<Arc<Gateway>, String> {
        let member = self.members(call).into_iter().find(|member| member.named.name == name);
        let member = member.ok_or_else(|| format!("there is no server {name:?}"))?;
        member.started().await.map_err(|why| format!("the server {name:?} is not available ({why})"))
    }

    async fn follow(self: Arc<Self>, mut live: Live, profile: Arc<Profile>) {
        let mut flows = self.host.options.flows.clone();
        loop {
            tokio::select! {
                true = live.changed() => {}
                true = flows.changed() => {}
                else => return,
            }
            let mut members = lock(&self.members);
            *members = Some(self.reconciled(members.take().unwrap_or_default(), &live.current(), &profile));
            announce(&self.host);
        }
    }

    /// Keeps the servers that are unchanged, with their calls, stops the others and starts the new ones.
    fn reconciled(
        &self,
        mut old: Vec<Arc<Member>>,
        config: &Config,
        profile: &Arc<Profile>,
    ) -> Vec<Arc<Member>> {
        let key = |named: &Named| {
            let oauth = if let Server::Remote(remote) = &named.server {
                Some(remote.oauth_client.clone())
            } else {
                None
            };
            let oauth = oauth.map(|client| (client.id, client.secret, client.port));
            (named.prefix.clone(), named.server.identity(Some(&named.name)), oauth)
        };
        let members =
            config.servers.iter().map(|named| match old.iter().position(|it| key(&it.named) == key(named)) {
                Some(at) => old.swap_remove(at),
                None => Member::start(&self.host, profile.clone(), named.clone(), self.leash.child()),
            });
        let members = members.collect();
        old.iter().for_each(|member| member.stop());
        members
    }
}

/// The server with the longest prefix that `name` has, and the rest of the name.
pub(super) fn owner<'a>(members: &'a [Arc<Member>], name: &'a str) -> Option<(&'a Arc<Member>, &'a str)> {
    let fitting =
        members.iter().filter_map(|member| Some((member, name.strip_prefix(&member.named.prefix)?)));
    fitting.min_by_key(|(_, rest)| rest.len())
}
