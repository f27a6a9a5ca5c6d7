//! Taking a resource's URI, which has no prefix, to the server that owns it.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;
use mayi_core::json::Object;
use serde_json::json;
use wildmatch::WildMatch;

use super::lists::{self, Kind};
use super::member::Member;
use super::{Hub, name_in};
use crate::host::Call;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, RESOURCE_NOT_FOUND};
use crate::{lock, tools};

/// What one server has listed.
#[derive(Default)]
pub(super) struct Claims {
    uris: HashSet<String>,
    templates: Vec<String>,
}

/// How well a server's lists fit a URI, from the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Scheme,
    /// With this many fixed characters.
    Template(usize),
    Listed,
}

impl Claims {
    pub(super) fn set_resources(&mut self, entries: &[String]) {
        self.uris = each(entries, "uri").collect();
    }

    pub(super) fn set_templates(&mut self, entries: &[String]) {
        self.templates = each(entries, "uriTemplate").collect();
    }

    fn fit(&self, uri: &str) -> Option<Fit> {
        if self.uris.contains(uri) {
            return Some(Fit::Listed);
        }
        let globs = self.templates.iter().map(|template| {
            let fixed = template.split('{').map(|part| part.split_once('}').map_or(part, |(_, after)| after));
            fixed.collect::<Vec<_>>().join("*")
        });
        let by_template = globs.filter(|glob| WildMatch::new(glob).matches(uri)).map(|glob| glob.len()).max();
        let has_scheme = |known: &String| known.split(':').next() == uri.split(':').next();
        let by_scheme = || self.uris.iter().chain(&self.templates).any(has_scheme).then_some(Fit::Scheme);
        by_template.map(Fit::Template).or_else(by_scheme)
    }
}

fn each(entries: &[String], key: &str) -> impl Iterator<Item = String> {
    entries.iter().filter_map(move |entry| Object::parse(entry).ok()?.read(key))
}

/// Of those that fit equally well, the first in the config.
fn best(members: &[Arc<Member>], uri: &str) -> Option<(Fit, Arc<Member>)> {
    let fitting = members.iter().rev().filter_map(|it| Some((lock(&it.claims).fit(uri)?, it.clone())));
    fitting.max_by_key(|(fit, _)| *fit)
}

impl Hub {
    pub(super) async fn read_resource(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let uri = name_in(call)?;
        if let Some(contents) = tools::read_resource(&self.host.options, &uri) {
            return Ok(call.uncached(json!({"contents": [contents]})));
        }
        Ok(self.resource_owner(call, &uri).await?.pass(call, call.request.clone(), "").await)
    }

    pub(super) async fn subscribe(self: &Arc<Self>, call: &Call) -> Result<Message, Message> {
        let uri = call.request.body().read::<String>("uri");
        let uri = uri.ok_or_else(|| call.error(INVALID_PARAMS, "params.uri must be a string"))?;
        let member = self.resource_owner(call, &uri).await?;
        if !member.watch_resource(uri, call.method() == "resources/subscribe").await {
            return Err(
                call.error(INTERNAL_ERROR, format!("the server {:?} refused that", member.named.name))
            );
        }
        Ok(call.result(json!({})))
    }

    /// The server that lists the URI, or a template for it, or its scheme; or else the only one with resources.
    pub(super) async fn resource_owner(
        self: &Arc<Self>,
        call: &Call,
        uri: &str,
    ) -> Result<Arc<Member>, Message> {
        let (members, host) = (self.members(call), call.profile());
        if let Some((Fit::Listed, member)) = best(&members, uri) {
            return Ok(member);
        }
        let kinds = members.iter().flat_map(|it| [(it, Kind::Resources), (it, Kind::Templates)]);
        let readings: Vec<_> = kinds.map(|(member, kind)| lists::read(member, &host, kind)).collect();
        join_all(readings).await;
        let mut offering =
            members.iter().filter(|it| it.now().is_some_and(|server| server.offers("resources")));
        let only = offering.next().filter(|_| offering.next().is_none()).cloned();
        best(&members, uri).map(|(_, member)| member).or(only).ok_or_else(|| {
            let code = if call.is_modern { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
            let error = json!({"code": code, "message": "Resource not found", "data": {"uri": uri}});
            Message::raw_error(Some(&call.id), error)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listed_uri_fits_better_than_a_template_and_that_better_than_a_scheme() {
        let claims = Claims { uris: ["db://a".into()].into(), templates: vec!["db://rows/{id}.json".into()] };
        let fits = ["db://a", "db://rows/7.json", "db://b", "file:///a"].map(|uri| claims.fit(uri));
        assert_eq!(fits, [Some(Fit::Listed), Some(Fit::Template(16)), Some(Fit::Scheme), None]);
    }
}
