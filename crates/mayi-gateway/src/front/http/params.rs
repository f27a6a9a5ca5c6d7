//! The `Mcp-Param-*` headers of a tool call. Only the tool list says which there must be.

use std::collections::HashMap;
use std::time::Duration;

use axum::http::HeaderMap;
use mayi_transport::pager::Pager;
use serde_json::Value;
use tokio::sync::{Mutex, oneshot};
use tokio::time::{Instant, timeout};

use super::headers::mismatch;
use super::refusal::Refusal;
use crate::call::Stream;
use crate::front::connection::Connection;
use crate::wire::mirror::{self, Param};
use crate::wire::{Message, Outbox, OwnIds};

const FRESH: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(10);
const MOST_PAGES: usize = 100;

/// The tools that want headers, and when they were listed.
#[derive(Default)]
pub(super) struct Params(Mutex<Option<(Instant, Tools)>>);

type Tools = HashMap<String, Vec<Param>>;

impl Params {
    /// The host is about to read a list that may be newer.
    pub(super) fn forget(&self) {
        if let Ok(mut known) = self.0.try_lock() {
            *known = None;
        }
    }

    pub(super) async fn check(
        &self,
        connection: &Connection,
        headers: &HeaderMap,
        call: &Message,
    ) -> Result<(), Refusal> {
        let check = |tools: &Tools| {
            let name = (!tools.is_empty()).then(|| call.body().read::<String>("name")).flatten();
            let params = name.and_then(|name| tools.get(&name));
            params.map_or(Ok(()), |params| mirror::check_params(headers, call, params).map_err(mismatch))
        };
        let (since, mut known) = (Instant::now(), self.0.lock().await);
        match &*known {
            Some((at, tools)) if *at >= since => return check(tools),
            Some((at, tools)) if at.elapsed() < FRESH && check(tools).is_ok() => return Ok(()),
            // A call is refused only by a list that is newer than the call.
            _ => {}
        }
        let listed = timeout(PATIENCE, Box::pin(list(connection, call))).await.ok().flatten();
        let tools = listed.or_else(|| Some(known.take()?.1)).unwrap_or_default();
        check(&known.insert((Instant::now(), tools)).1)
    }
}

/// Lists the tools as the host behind `call` would see them.
async fn list(connection: &Connection, call: &Message) -> Option<Tools> {
    let ids = OwnIds::new();
    let mut tools = Tools::new();
    let mut pager = Pager::new(MOST_PAGES).on_behalf_of(call);
    loop {
        let ((out, mut drain), (_cancel, cancelled)) = (Outbox::new(), oneshot::channel());
        let request = Message::request(&ids.next(), "tools/list", pager.params());
        connection.on_message(request, Some(Stream { out, cancelled, lost: Default::default() }));
        let response = loop {
            let message = drain.next().await?;
            if message.method().is_none() {
                break message;
            }
        };
        let page = response.body();
        for tool in page.read::<Vec<Value>>("tools")? {
            // Hosts drop a tool whose annotations are invalid, so they send no headers for it.
            let wanted = mirror::params(&tool["inputSchema"]).ok().filter(|wanted| !wanted.is_empty());
            tools.extend(tool["name"].as_str().map(String::from).zip(wanted));
        }
        // Of a list that never ends, the tools so far are still checked.
        if pager.advance(&page) != Ok(true) {
            return Some(tools);
        }
    }
}
