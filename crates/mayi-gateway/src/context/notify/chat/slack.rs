//! Slack's Web API, and Socket Mode for the presses.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine as _;
use futures_util::future::BoxFuture;
use futures_util::{SinkExt as _, StreamExt as _};
use mayi_core::text::visible_line;
use mayi_inbox::Channel;
use mayi_transport::http::Remote;
use mayi_transport::outbound;
use reqwest::{Method, StatusCode, Upgraded, Version};
use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message as Frame;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use super::super::failure::{self, Failure};
use super::super::formats::escape_for_slack as escape;
use super::listener::NOT_YOURS;
use super::{Ear, LARGEST_ANSWER, Message, Place, Service, json_of, person_named};
use crate::config::Receiver;

/// Slack pings far more often than this.
const SILENCE: Duration = Duration::from_secs(120);
/// No later attempt would fare better.
const FOR_GOOD: [&str; 4] = ["message_not_found", "cant_update_message", "edit_window_closed", "is_archived"];

pub(super) struct Slack<'a> {
    pub(super) receiver: &'a Receiver,
    pub(super) app_token: &'a str,
    pub(super) channel: &'a str,
    pub(super) users: &'a BTreeMap<String, String>,
}

impl Slack<'_> {
    /// As the bot, unless another `token` is given.
    async fn call(&self, method: &str, params: Value, token: Option<&str>) -> Result<Value, Failure> {
        let mut remote = self.receiver.remote.clone();
        let root = remote.url.path().trim_end_matches('/').to_owned();
        remote.url.set_path(&format!("{root}/{method}"));
        if let Some(token) = token {
            let bearer = format!("Bearer {}", token.trim());
            remote = Remote::new(remote.url.as_str())
                .and_then(|bare| bare.with_header("authorization", &bearer))
                .map_err(|error| error.to_string())?;
        }
        let answer = json_of(failure::post(remote, params.to_string(), self.receiver.timeout).await?).await?;
        let error = answer["error"].as_str().unwrap_or("no");
        let why = format!("Slack says: {}", visible_line(error));
        match answer["ok"] == true {
            true => Ok(answer),
            false if FOR_GOOD.contains(&error) => Err(Failure::Gone(why)),
            false => Err(why.into()),
        }
    }

    /// The handshake goes through mayi's own client, so that the rules for proxies and certificates hold.
    async fn connect(&self) -> Result<WebSocketStream<Upgraded>, Failure> {
        let opened = self.call("apps.connections.open", json!({}), Some(self.app_token)).await?;
        let url = opened["url"].as_str().unwrap_or_default().replacen("ws", "http", 1);
        let remote = Remote::new(&url).map_err(|_| "Slack gave no address for its socket".to_owned())?;
        let place = remote.label();
        let key = base64::engine::general_purpose::STANDARD.encode(mayi_core::random_id::<8>());
        let request = outbound::request(Method::GET, remote)?
            .version(Version::HTTP_11)
            .header("connection", "Upgrade")
            .header("upgrade", "websocket")
            .header("sec-websocket-version", "13")
            .header("sec-websocket-key", key);
        let response = timeout(self.receiver.timeout, request.send()).await;
        let response = response.map_err(|_| format!("{place} did not answer in time"))?;
        let response = response.map_err(|error| outbound::lost(&place, error))?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(format!("{place} answered {}", response.status()).into());
        }
        let stream = response.upgrade().await.map_err(|error| outbound::lost(&place, error))?;
        let config = WebSocketConfig::default().max_message_size(Some(LARGEST_ANSWER));
        Ok(WebSocketStream::from_raw_socket(stream, Role::Client, Some(config)).await)
    }

    /// Returns the params of a word to whoever pressed.
    async fn take(&self, ear: &Ear, payload: &Value) -> Result<Option<Value>, Failure> {
        let (Some(user), Some(secret)) =
            (payload["user"]["id"].as_str(), payload["actions"][0]["value"].as_str())
        else {
            return Ok(None);
        };
        let text = match self.users.get(user) {
            Some(name) => ear.press(secret, person_named(name), Channel::Slack).await?,
            None => NOT_YOURS.into(),
        };
        Ok(Some(json!({"channel": payload["channel"]["id"], "user": user, "text": escape(&text)})))
    }
}

impl Service for Slack<'_> {
    fn most_buttons(&self) -> usize {
        10
    }

    fn places<'a>(&'a self, _: &'a Ear) -> BoxFuture<'a, Result<Vec<Place>, Failure>> {
        let people = self.users.values().map(|name| person_named(name).map(String::from)).collect();
        Box::pin(async { Ok(vec![Place { id: self.channel.into(), people }]) })
    }

    /// Only mayi's own link is markup.
    fn post<'a>(
        &'a self,
        place: &'a str,
        reference: Option<&'a str>,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<String, Failure>> {
        Box::pin(async move {
            let plain = |text: &str| json!({"type": "plain_text", "text": escape(text), "emoji": false});
            let heading = Some(&message.title).filter(|title| !message.text.starts_with(*title));
            let link = message.link.as_ref().map(|link| {
                json!({"type": "mrkdwn", "text": format!("<{}|Open in mayi>", escape(link)), "verbatim": true})
            });
            let texts = heading.into_iter().chain([&message.text]).map(|text| plain(text)).chain(link);
            let mut blocks: Vec<_> = texts.map(|text| json!({"type": "section", "text": text})).collect();
            let buttons = message.buttons.iter().enumerate().map(|(index, (label, secret))| {
                json!({"type": "button", "action_id": format!("answer-{index}"), "text": plain(label), "value": secret})
            });
            if !message.buttons.is_empty() {
                blocks.push(json!({"type": "actions", "elements": buttons.collect::<Value>()}));
            }
            let mut params = json!({"channel": place, "text": escape(&message.title), "blocks": blocks});
            let method = match reference.and_then(|it| it.split_once(' ')) {
                Some((channel, ts)) => {
                    (params["channel"], params["ts"]) = (channel.into(), ts.into());
                    "chat.update"
                }
                None => {
                    for key in ["mrkdwn", "unfurl_links", "unfurl_media"] {
                        params[key] = false.into();
                    }
                    "chat.postMessage"
                }
            };
            // An update takes only the channel's id, whatever the config calls it.
            let posted = self.call(method, params, None).await?;
            Ok(format!(
                "{} {}",
                posted["channel"].as_str().unwrap_or(place),
                posted["ts"].as_str().unwrap_or_default()
            ))
        })
    }

    fn listen<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let mut socket = self.connect().await?;
            let broken = |error| format!("Slack's socket broke: {error}");
            while let Some(frame) =
                timeout(SILENCE, socket.next()).await.map_err(|_| "Slack has gone silent".to_owned())?
            {
                let Frame::Text(text) = frame.map_err(broken)? else { continue };
                let envelope: Value = serde_json::from_str(&text).unwrap_or_default();
                if envelope["type"] == "disconnect" {
                    break;
                }
                let word = match envelope["payload"]["type"] == "block_actions" {
                    true => self.take(ear, &envelope["payload"]).await?,
                    false => None,
                };
                if envelope["envelope_id"].is_string() {
                    let acknowledgement = json!({"envelope_id": envelope["envelope_id"]}).to_string();
                    socket.send(Frame::text(acknowledgement)).await.map_err(broken)?;
                }
                // It is a courtesy, so it may fail, and must not hold up the next press for long.
                if let Some(word) = word {
                    let _ =
                        timeout(Duration::from_secs(1), self.call("chat.postEphemeral", word, None)).await;
                }
            }
            Ok(())
        })
    }
}
