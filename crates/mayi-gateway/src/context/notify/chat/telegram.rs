//! Telegram's Bot API, with long polling.

use std::time::Duration;

use futures_util::future::BoxFuture;
use mayi_core::text::visible_line;
use mayi_inbox::Channel;
use serde_json::{Value, json};

use super::super::failure::{self, Failure};
use super::listener::NOT_YOURS;
use super::{Ear, Message, Pairing, Place, Service, json_of, pairing};
use crate::config::Receiver;

const POLL: Duration = Duration::from_secs(50);

pub(super) struct Telegram<'a> {
    pub(super) receiver: &'a Receiver,
    pub(super) token: &'a str,
}

impl Telegram<'_> {
    async fn call(&self, method: &str, params: Value, wait: Duration) -> Result<Value, Failure> {
        let mut remote = self.receiver.remote.clone();
        let root = remote.url.path().trim_end_matches('/').to_owned();
        remote.url.set_path(&format!("{root}/bot{}/{method}", self.token.trim()));
        let mut answer =
            json_of(failure::send(remote, params.to_string(), self.receiver.timeout + wait).await?).await?;
        if answer["ok"] == true {
            return Ok(answer["result"].take());
        }
        let why = format!("Telegram says: {}", visible_line(answer["description"].as_str().unwrap_or("no")));
        Err(match answer["error_code"].as_u64() {
            // The chat or the message is gone, or the bot is blocked.
            Some(400 | 403) => Failure::Gone(why),
            _ => Failure::Again {
                why,
                asked_wait: answer["parameters"]["retry_after"].as_u64().map(Duration::from_secs),
            },
        })
    }

    /// A word back is a courtesy, so it may fail.
    async fn reply(&self, method: &str, params: Value) {
        let _ = self.call(method, params, Duration::ZERO).await;
    }

    async fn take(&self, ear: &Ear, update: &Value) -> Result<(), Failure> {
        let (press, message) = (&update["callback_query"], &update["message"]);
        if let (Some(user), Some(secret)) = (press["from"]["id"].as_i64(), press["data"].as_str()) {
            let text = match pairing::of_user(ear, user).await? {
                Some(pairing) if self.receiver.decide => {
                    ear.press(secret, pairing.person.as_deref(), Channel::Telegram).await?
                }
                _ => NOT_YOURS.into(),
            };
            self.reply("answerCallbackQuery", json!({"callback_query_id": press["id"], "text": text})).await;
        }
        // In a private chat, the chat's id is the user's.
        let is_private = message["chat"]["type"] == "private";
        if let (true, Some(user), Some(text)) =
            (is_private, message["from"]["id"].as_i64(), message["text"].as_str())
        {
            let code = text.trim().trim_start_matches("/start").trim();
            let account = message["from"]["username"].as_str().or(message["from"]["first_name"].as_str());
            if pairing::redeem(ear, code, user, account.unwrap_or_default()).await? {
                self.reply(
                    "sendMessage",
                    json!({"chat_id": user, "text": "Paired. mayi's questions will come here."}),
                )
                .await;
            }
        }
        Ok(())
    }
}

impl Service for Telegram<'_> {
    fn most_buttons(&self) -> usize {
        10
    }

    fn places<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<Vec<Place>, Failure>> {
        Box::pin(async {
            let place = |it: Pairing| Place { id: it.user.to_string(), people: vec![it.person] };
            let pairings = Pairing::all(&ear.store).await?.into_iter();
            Ok(pairings.filter(|it| it.receiver == ear.receiver).map(place).collect())
        })
    }

    /// With no `parse_mode`, nothing in the text is markup. An edit without a keyboard removes it.
    fn post<'a>(
        &'a self,
        place: &'a str,
        reference: Option<&'a str>,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<String, Failure>> {
        Box::pin(async move {
            let heading = if message.text.starts_with(&message.title) { "" } else { &message.title };
            let text = [heading, &message.text, message.link.as_deref().unwrap_or_default()].join("\n\n");
            let mut params =
                json!({"chat_id": place, "text": text.trim(), "link_preview_options": {"is_disabled": true}});
            if !message.buttons.is_empty() {
                let rows = message
                    .buttons
                    .iter()
                    .map(|(label, secret)| json!([{"text": label, "callback_data": secret}]));
                params["reply_markup"] = json!({"inline_keyboard": rows.collect::<Value>()});
            }
            if let Some(id) = reference {
                params["message_id"] = id.parse::<i64>().unwrap_or_default().into();
            }
            let method = if reference.is_some() { "editMessageText" } else { "sendMessage" };
            Ok(self.call(method, params, Duration::ZERO).await?["message_id"].to_string())
        })
    }

    /// Telegram keeps an update until a later poll names a higher offset.
    fn listen<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            let mut params =
                json!({"timeout": POLL.as_secs(), "allowed_updates": ["message", "callback_query"]});
            loop {
                let updates = self.call("getUpdates", params.clone(), POLL).await?;
                for update in updates.as_array().into_iter().flatten() {
                    self.take(ear, update).await?;
                    params["offset"] =
                        update["update_id"].as_i64().unwrap_or_default().saturating_add(1).into();
                }
            }
        })
    }
}
