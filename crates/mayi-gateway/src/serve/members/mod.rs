//! Which servers stand behind the hub: those of the latest config.

mod claims;
mod member;
mod personal;

use std::sync::{Arc, Mutex, Weak};

use futures_util::future::BoxFuture;

pub(super) use self::claims::{Fit, app_of};
pub(super) use self::member::{LateList, Member, announce};
use crate::call::{Call, Host, Profile};
use crate::config::{Config, LiveConfig, Named, Server};
use crate::gate::{Gate, Gates};
use crate::relay::Relay;
use crate::sync::lock;
use crate::upstream::Shutdown;

pub(crate) struct Members {
    host: Arc<Host>,
    shutdown: Shutdown,
    /// `None` until the host first needs them.
    current: Mutex<Option<Vec<Arc<Member>>>>,
}

impl Gates for Members {
    fn gate<'a>(self: Arc<Self>, call: &'a Call, name: &'a str) -> BoxFuture<'a, Result<Arc<Gate>, String>> {
        Box::pin(async move { Ok(self.server(call, name).await?.gate.clone()) })
    }
}

impl Members {
    pub(super) fn new(host: Arc<Host>, shutdown: Shutdown) -> Arc<Self> {
        Arc::new(Self { host, shutdown, current: Mutex::default() })
    }

    /// They start with the host's first request, since only then has a host of either era said what it is.
    pub(super) fn all(self: &Arc<Self>, call: &Call) -> Vec<Arc<Member>> {
        let mut current = lock(&self.current);
        let members = current.get_or_insert_with(|| {
            let (live, profile) = (self.host.context.config.clone(), call.profile());
            let members = self.reconciled(Vec::new(), &live.current(), &profile);
            tokio::spawn(
                self.host.gone.clone().run_until_cancelled_owned(self.clone().follow(live, profile)),
            );
            members
        });
        members.clone()
    }

    /// Like [`Members::all`], and starts none.
    pub(super) fn known(&self) -> Vec<Arc<Member>> {
        lock(&self.current).clone().unwrap_or_default()
    }

    /// The servers that are up. This starts none.
    pub(super) fn running(&self) -> Vec<Arc<Relay>> {
        lock(&self.current).iter().flatten().filter_map(|member| member.now()).collect()
    }

    /// The server of this name once it has started, or why there is none.
    pub(super) async fn server(self: &Arc<Self>, call: &Call, name: &str) -> Result<Arc<Relay>, String> {
        let member = self.all(call).into_iter().find(|member| member.named.name == name);
        let member = member.ok_or_else(|| format!("there is no server {name:?}"))?;
        member.started().await.map_err(|why| format!("the server {name:?} is not available ({why})"))
    }

    pub(super) fn as_gates(self: &Arc<Self>) -> Weak<dyn Gates> {
        Arc::<Self>::downgrade(self)
    }

    async fn follow(self: Arc<Self>, mut live: LiveConfig, profile: Arc<Profile>) {
        while live.changed().await {
            let mut current = lock(&self.current);
            *current = Some(self.reconciled(current.take().unwrap_or_default(), &live.current(), &profile));
            announce(&self.host);
        }
    }

    /// Keeps the servers that are unchanged, with their calls, stops the others and starts the new ones.
    fn reconciled(
        self: &Arc<Self>,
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
            let oauth = oauth.map(|client| (client.id, client.secret, client.port, client.assumes_pkce));
            (named.prefix.clone(), named.server.identity(Some(&named.name)), oauth, named.personal.clone())
        };
        let members =
            config.servers.iter().map(|named| match old.iter().position(|it| key(&it.named) == key(named)) {
                Some(at) => old.swap_remove(at),
                None => Member::start(
                    &self.host,
                    profile.clone(),
                    named.clone(),
                    self.as_gates(),
                    self.shutdown.child(),
                ),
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
