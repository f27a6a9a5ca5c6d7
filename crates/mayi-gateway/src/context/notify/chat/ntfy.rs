//! ntfy. A button publishes its secret to a second topic, to which mayi subscribes.

use std::time::Duration;

use futures_util::StreamExt as _;
use futures_util::future::BoxFuture;
use mayi_inbox::Channel;
use mayi_transport::http::Remote;
use mayi_transport::outbound;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::super::failure::{self, Failure};
use super::{Ear, Message, Place, Service};
use crate::config::Receiver;

/// The server speaks at least every 45 s.
const SILENCE: Duration = Duration::from_secs(120);
const LONGEST_LINE: usize = 64 << 10;
/// A message that only updates another makes no sound.
const QUIET: u8 = 2;

pub(super) struct Ntfy<'a> {
    pub(super) receiver: &'a Receiver,
    pub(super) topic: &'a str,
    pub(super) reply_topic: &'a str,
    pub(super) reply_token: Option<&'a str>,
    pub(super) person: Option<&'a str>,
}

impl Ntfy<'_> {
    fn at(&self, path: &str) -> Remote {
        let mut remote = self.receiver.remote.clone();
        remote.url.set_path(&format!("{}{path}", self.receiver.remote.url.path()));
        remote
    }

    fn action(&self, (label, secret): &(String, String)) -> Value {
        // The URL's own credentials are mayi's, and are not for whoever reads the topic.
        let url = self.at(self.reply_topic).url;
        let url = format!("{}{}", url.origin().ascii_serialization(), url.path());
        let mut action =
            json!({"action": "http", "label": label, "url": url, "method": "POST", "body": secret});
        if let Some(token) = self.reply_token {
            action["headers"] = json!({"Authorization": format!("Bearer {}", token.trim())});
        }
        action
    }
}

impl Service for Ntfy<'_> {
    fn most_buttons(&self) -> usize {
        3
    }

    fn places<'a>(&'a self, _: &'a Ear) -> BoxFuture<'a, Result<Vec<Place>, Failure>> {
        Box::pin(async { Ok(vec![Place { id: String::new(), people: vec![self.person.map(String::from)] }]) })
    }

    /// A message replaces the one with its `sequence_id`.
    fn post<'a>(
        &'a self,
        _: &'a str,
        reference: Option<&'a str>,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<String, Failure>> {
        Box::pin(async move {
            let Message { id, title, text, link, buttons } = message;
            let actions: Vec<_> = buttons.iter().map(|button| self.action(button)).collect();
            let mut body = json!({"topic": self.topic, "title": title, "message": text, "sequence_id": id, "actions": actions});
            if let Some(link) = link {
                body["click"] = link.as_str().into();
            }
            if reference.is_some() {
                body["priority"] = QUIET.into();
            }
            failure::post(self.at(""), body.to_string(), self.receiver.timeout).await?;
            Ok(id.clone())
        })
    }

    /// It reads all that the server has kept, so a press made while nobody listened is heard. The others are
    /// used up already.
    fn listen<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let mut remote = self.at(&format!("{}/json", self.reply_topic));
            remote.url.query_pairs_mut().append_pair("since", "all");
            let place = remote.label();
            let silent = |_| format!("{place} has gone silent");
            let response =
                timeout(SILENCE, outbound::request(Method::GET, remote)?.send()).await.map_err(silent)?;
            let response = response.map_err(|error| outbound::lost(&place, error))?;
            let (mut chunks, mut pending) =
                (failure::successful(response, &place)?.bytes_stream(), Vec::new());
            while let Some(chunk) = timeout(SILENCE, chunks.next()).await.map_err(silent)? {
                pending.extend(chunk.map_err(|error| outbound::lost(&place, error))?);
                while let Some(end) = memchr::memchr(b'\n', &pending) {
                    let event: Value = serde_json::from_slice(&pending[..end]).unwrap_or_default();
                    pending.drain(..=end);
                    if let (true, Some(secret)) = (event["event"] == "message", event["message"].as_str()) {
                        ear.press(secret.trim(), self.person, Channel::Ntfy).await?;
                    }
                }
                if pending.len() > LONGEST_LINE {
                    return Err(format!("{place} sent a line that is too long").into());
                }
            }
            Ok(())
        })
    }
}
