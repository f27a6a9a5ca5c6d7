//! Modern Streamable HTTP: no session, and headers that mirror each request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mayi_core::json::Object;
use mayi_core::text::visible_line;
use reqwest::{Method, Response, StatusCode};
use serde_json::value::RawValue;
use tokio::time::{Instant, timeout};

use super::failed::Failed;
use super::reply::{Refusal, ResponseReader, Step};
use super::{Connection, PATIENCE};
use crate::pager::Pager;
use crate::wire::mirror::{self, HEADER_MISMATCH, Param};
use crate::wire::sse::Cursor;
use crate::wire::{Id, Message};
use crate::{Failure, lock};

const MOST_PAGES: usize = 1_000;

pub(super) struct Modern {
    connection: Arc<Connection>,
    /// What each tool wants in headers, or why it is invalid.
    tools: Mutex<HashMap<String, Result<Vec<Param>, String>>>,
    /// When the last listing began. One runs at a time, and serves all who waited for it.
    listed: tokio::sync::Mutex<Option<Instant>>,
}

impl Modern {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self { connection, tools: Mutex::default(), listed: tokio::sync::Mutex::default() }
    }

    pub(super) async fn request(&self, id: &Id, request: &Message, version: &str) -> Result<Message, Failed> {
        match request.method() {
            Some("tools/call") => self.call(id, request, version).await,
            Some("tools/list") => self.exchange(id, request, version, &[]).await.map(|page| self.learn(page)),
            _ => self.exchange(id, request, version, &[]).await,
        }
    }

    pub(super) async fn notify(&self, notice: &Message, version: &str) -> Result<(), String> {
        let status = self.post(notice, version, &[]).await.map_err(|failure| failure.to_string())?.status();
        if status.is_success() { Ok(()) } else { Err(Failure::Status(status).to_string()) }
    }

    async fn call(&self, id: &Id, call: &Message, version: &str) -> Result<Message, Failed> {
        let name = call.body().read::<String>("name").unwrap_or_default();
        let known = || lock(&self.tools).get(&name).cloned();
        let must_list = match known() {
            // An invalid tool may have been mended since.
            Some(params) => params.is_err(),
            None => self.connection.settings.lists_tools_first,
        };
        if must_list {
            self.list(call, version).await;
        }
        let params = match known().unwrap_or(Ok(Vec::new())) {
            Ok(params) => params,
            Err(why) => {
                return Err(Failure::Other(format!("the tool {name:?} cannot be called: its {why}")).into());
            }
        };
        match self.exchange(id, call, version, &params).await {
            // Headers are checked before anything runs.
            Err(Failed::Refused(refusal))
                if refusal.status == StatusCode::BAD_REQUEST && refusal.code() == Some(HEADER_MISMATCH) =>
            {
                self.list(call, version).await;
                match known() {
                    Some(Ok(fresh)) if fresh != params => self.exchange(id, call, version, &fresh).await,
                    _ => Err(Failed::Refused(refusal)),
                }
            }
            response => response,
        }
    }

    async fn post(&self, message: &Message, version: &str, params: &[Param]) -> Result<Response, Failure> {
        let (client, headers) = (&self.connection.client, mirror::headers(message, version, params));
        client.send(Method::POST, &client.remote.url, headers, Some(message)).await
    }

    async fn exchange(
        &self,
        id: &Id,
        request: &Message,
        version: &str,
        params: &[Param],
    ) -> Result<Message, Failed> {
        let settings = self.connection.settings;
        let response = self.post(request, version, params).await?;
        if !response.status().is_success() {
            return Err(Failed::Refused(Refusal::read(response, &settings.limits).await));
        }
        let mut reply = ResponseReader::new(response, Cursor::default(), settings);
        loop {
            match reply.next_for(id).await.map_err(Failure::Cut)? {
                Step::Response(response) => return Ok(response?),
                Step::Other(message) => self.connection.deliver(message, Some(id)).await,
            }
        }
    }

    /// Lists the tools as the client that made `call`. If that fails, the call goes without their headers.
    async fn list(&self, call: &Message, version: &str) {
        let wanted = Instant::now();
        let mut listed = self.listed.lock().await;
        if listed.is_some_and(|began| began > wanted) {
            return;
        }
        let began = Instant::now();
        let mut pager = Pager::new(MOST_PAGES).on_behalf_of(call);
        let paging = async {
            loop {
                let id = self.connection.ids.next();
                let request = Message::request(&id, "tools/list", pager.params());
                let Ok(page) = self.exchange(&id, &request, version, &[]).await else { break };
                let page = self.learn(page);
                if pager.advance(&page.body()) != Ok(true) {
                    break;
                }
            }
        };
        let _ = timeout(PATIENCE, paging).await;
        *listed = Some(began);
    }

    /// Notes the annotations on a page of tools, and takes out the tools whose annotations are invalid.
    fn learn(&self, page: Message) -> Message {
        let body = page.body();
        let tools = body.get("tools").and_then(|tools| serde_json::from_str::<Vec<&RawValue>>(tools).ok());
        let tools = tools.unwrap_or_default();
        let valid: Vec<_> =
            tools.iter().map(|tool| tool.get()).filter(|tool| self.learn_tool(tool)).collect();
        if valid.len() == tools.len() {
            return page.clone();
        }
        page.edited(|result| result.set("tools", format_args!("[{}]", valid.join(","))))
    }

    fn learn_tool(&self, tool: &str) -> bool {
        let tool = Object::parse(tool).unwrap_or_default();
        let Some(name) = tool.read::<String>("name") else { return true };
        let params = mirror::params(&tool.read("inputSchema").unwrap_or_default());
        let earlier = lock(&self.tools).insert(name.clone(), params.clone());
        if let Err(why) = &params
            && earlier.as_ref() != Some(&params)
        {
            tracing::warn!("left out the server's tool {name:?}: its {}", visible_line(why));
        }
        params.is_ok()
    }
}
