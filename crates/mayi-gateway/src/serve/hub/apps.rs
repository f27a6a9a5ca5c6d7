//! MCP Apps behind the hub. An app knows its server's own names, and two servers may give theirs one URI.

use std::sync::Arc;

use futures_util::future::join_all;
use mayi_core::json::Object;
use serde_json::json;
use serde_json::value::RawValue;

use super::Hub;
use super::lists::{self, Kind};
use crate::call::Call;
use crate::serve::members::{self, Fit, Member, app_of};
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;

const APP: &str = "ui://";
/// Followed by a server's name, a slash and the rest of its own URI.
const RENAMED: &str = "ui://mayi-server/";

/// The server before `member` that has this URI too, and so gets the requests for it.
fn rival<'a>(members: &'a [Arc<Member>], member: &Arc<Member>, uri: &str) -> Option<&'a Arc<Member>> {
    let mut earlier = members.iter().take_while(|it| !Arc::ptr_eq(it, member));
    earlier.find(|it| lock(&it.claims).fit(uri) == Some(Fit::Listed))
}

/// A URI for this server's app, if it needs another than its own.
fn renamed(members: &[Arc<Member>], member: &Arc<Member>, uri: &str) -> Option<String> {
    rival(members, member, uri)?;
    Some(format!("{RENAMED}{}/{}", member.named.name, uri.strip_prefix(APP)?))
}

/// The server and its own URI, for one that was renamed.
pub(super) fn original(members: &[Arc<Member>], uri: &str) -> Option<(Arc<Member>, String)> {
    let (server, rest) = uri.strip_prefix(RENAMED)?.split_once('/')?;
    Some((members.iter().find(|it| it.named.name == server)?.clone(), format!("{APP}{rest}")))
}

/// Makes a tool's entry name its own server's app.
pub(super) fn point_to_own(members: &[Arc<Member>], member: &Arc<Member>, tool: &mut Object<'_>) {
    let Some(uri) = app_of(tool).and_then(|uri| renamed(members, member, &uri)) else { return };
    tool.edit("_meta", |meta| {
        meta.edit("ui", |ui| ui.set("resourceUri", json!(uri)));
        if meta.get("ui/resourceUri").is_some() {
            meta.set("ui/resourceUri", json!(uri));
        }
    });
}

/// The result of `resources/read`, under the URI that the host has asked for.
pub(super) fn under(uri: &str, response: Message) -> Message {
    let body = response.body();
    let Some(contents) = body.read::<Vec<&RawValue>>("contents") else { return response };
    let rename = |content: &&RawValue| {
        let mut content = Object::parse(content.get()).unwrap_or_default();
        content.set("uri", json!(uri));
        content.to_string()
    };
    let contents: Vec<_> = contents.iter().map(rename).collect();
    response.edited(|result| result.set("contents", format_args!("[{}]", contents.join(","))))
}

impl Hub {
    /// An entry of a server's resources, as the host is to see it.
    pub(super) fn resource_entry(
        &self,
        members: &[Arc<Member>],
        member: &Arc<Member>,
        entry: &str,
    ) -> String {
        let mut parsed = Object::parse(entry).unwrap_or_default();
        let Some(uri) = parsed.read::<String>("uri") else { return entry.into() };
        if let Some(own) = renamed(members, member, &uri) {
            parsed.set("uri", json!(own));
            return parsed.to_string();
        }
        if let Some(rival) = rival(members, member, &uri) {
            let (first, second) = (&rival.named.name, &member.named.name);
            self.warn_once(format!(
                "{first} and {second} list resources under the same URIs, and those go to {first}"
            ));
        }
        entry.into()
    }

    /// The server whose app means one of its own tools by `name`, unless that is a name in the hub's list.
    pub(super) async fn server_of_app(
        self: &Arc<Self>,
        call: &Call,
        name: &str,
    ) -> Result<Option<Arc<Member>>, Message> {
        let members = self.members(call);
        let fitting = || {
            members.iter().filter(|it| lock(&it.claims).has_tool_for_apps(name)).cloned().collect::<Vec<_>>()
        };
        match members::owner(&members, name) {
            Some((owner, rest)) if lock(&owner.claims).has_tool(rest) => return Ok(None),
            Some(_) => {}
            // The host may have listed the tools on another connection.
            None if fitting().is_empty() => {
                let host = call.profile();
                let readings: Vec<_> =
                    members.iter().map(|it| lists::read(self, it, &host, Kind::Tools)).collect();
                join_all(readings).await;
            }
            None => {}
        }
        match &fitting()[..] {
            [] => Ok(None),
            [only] => Ok(Some(only.clone())),
            // A call does not say which app makes it, and a guess could reach the wrong server.
            [first, second, ..] => {
                let (first, second) = (&first.named.name, &second.named.name);
                let why = format!(
                    "the apps of {first} and {second} both have a tool {name:?}; run one of them under `mayi wrap`"
                );
                self.warn_once(why.clone());
                Err(call.error(INVALID_PARAMS, format!("mayi: {why}")))
            }
        }
    }
}
