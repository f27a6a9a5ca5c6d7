//! Taking a resource's URI, which has no prefix, to the server that owns it.

use std::sync::Arc;

use futures_util::future::join_all;
use serde_json::json;

use super::lists::{self, Kind};
use super::{Hub, apps, name_in};
use crate::call::Call;
use crate::serve::members::{Fit, Member};
use crate::serve::tools;
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, INVALID_PARAMS, RESOURCE_NOT_FOUND};

/// Of those that fit equally well, the first in the config.
fn best(members: &[Arc<Member>], uri: &str) -> Option<(Fit, Arc<Member>)> {
    let fitting = members.iter().rev().filter_map(|it| Some((lock(&it.claims).fit(uri)?, it.clone())));
    fitting.max_by_key(|(fit, _)| *fit)
}

impl Hub {
    pub(super) async fn read_resource(self: &Arc<Self>, call: &Arc<Call>) -> Result<Message, Message> {
        let uri = name_in(call)?;
        if let Some(contents) = tools::read_resource(&self.host.context, &uri) {
            return Ok(call.uncached(json!({"contents": [contents]})));
        }
        if let Some((member, own)) = apps::original(&self.members(call), &uri) {
            let request = call.request.edited(|params| params.set("uri", json!(own)));
            return Ok(apps::under(&uri, member.pass(call, request, "").await));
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
        // An app's URI may be only in its tool's entry.
        let kinds = [Kind::Resources, Kind::Templates]
            .into_iter()
            .chain(uri.starts_with("ui:").then_some(Kind::Tools));
        let kinds = kinds.flat_map(|kind| members.iter().map(move |it| (it, kind)));
        let readings: Vec<_> = kinds.map(|(member, kind)| lists::read(self, member, &host, kind)).collect();
        join_all(readings).await;
        let mut offering =
            members.iter().filter(|it| it.now().is_some_and(|server| server.upstream.offers("resources")));
        let only = offering.next().filter(|_| offering.next().is_none()).cloned();
        best(&members, uri).map(|(_, member)| member).or(only).ok_or_else(|| {
            let code = if call.is_modern { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
            let error = json!({"code": code, "message": "Resource not found", "data": {"uri": uri}});
            Message::raw_error(Some(&call.id), error)
        })
    }
}
