//! Whose Telegram account is whose. Anyone can write to a bot, so an account counts only once it has sent a
//! one-time code that was shown at a terminal.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::{Digest, random_id};
use mayi_inbox::{Error, Store};
use serde::{Deserialize, Serialize};

use super::super::Notifier;
use super::Ear;
use crate::config::{Chat, Format};
use crate::context::Context;

const PAIRINGS: &str = "pairing";
const CODES: &str = "pairing code";
const CODE_LIFETIME: Duration = Duration::from_secs(600);
const FOR_GOOD: Duration = Duration::from_secs(100 * 365 * 86_400);

/// A Telegram account that a receiver writes to.
#[derive(Debug, Serialize, Deserialize)]
pub struct Pairing {
    /// The receiver's name.
    pub receiver: String,
    /// Telegram's id of the user.
    pub user: i64,
    /// What the account calls itself.
    pub account: String,
    /// Who that is. `None` is the user of this machine.
    pub person: Option<String>,
}

fn key(receiver: &str, user: i64) -> String {
    format!("{receiver} {user}")
}

/// A shelf's keys are not sealed.
fn code_key(receiver: &str, code: &str) -> String {
    Digest::of(&[receiver, code]).to_string()
}

impl Pairing {
    /// Those of every receiver.
    pub async fn all(store: &Store) -> Result<Vec<Self>, Error> {
        store
            .shelf(PAIRINGS)
            .list()
            .await?
            .iter()
            .map(|item| Ok(serde_json::from_str(&item.value)?))
            .collect()
    }

    /// Its buttons then decide nothing, and it gets no more messages.
    pub async fn remove(&self, store: &Store) -> Result<bool, Error> {
        store.shelf(PAIRINGS).remove(&key(&self.receiver, self.user)).await
    }
}

pub(super) async fn of_user(ear: &Ear, user: i64) -> Result<Option<Pairing>, Error> {
    let item = ear.store.shelf(PAIRINGS).get(&key(&ear.receiver, user)).await?;
    Ok(item.map(|item| serde_json::from_str(&item.value)).transpose()?)
}

/// Returns whether the code was good.
pub(super) async fn redeem(ear: &Ear, code: &str, user: i64, account: &str) -> Result<bool, Error> {
    let (codes, code) = (ear.store.shelf(CODES), code_key(&ear.receiver, code));
    let Some(item) = codes.get(&code).await? else { return Ok(false) };
    let person = serde_json::from_str(&item.value)?;
    let pairing = Pairing { receiver: ear.receiver.clone(), user, account: account.into(), person };
    // Only the one listener gets here, and the command that waits takes the code's going for success.
    ear.store
        .shelf(PAIRINGS)
        .put(&key(&ear.receiver, user), &serde_json::to_string(&pairing)?, FOR_GOOD)
        .await?;
    codes.remove(&code).await
}

/// Gives a new code to `show`, and waits until it is used. It listens itself if no other process does.
pub(crate) async fn pair(
    context: Arc<Context>,
    receiver: &str,
    person: Option<&str>,
    show: impl FnOnce(&str),
) -> Result<(), String> {
    let format = context
        .config
        .current()
        .notify
        .get(receiver)
        .map(|it| matches!(it.format, Format::Chat(Chat::Telegram { .. })));
    if format != Some(true) {
        return Err(format!("the config has no `[notify.{receiver}]` with `type = \"telegram\"`"));
    }
    let store = &context.store;
    let failed = |error: Error| error.to_string();
    if let Some(name) = person
        && store.person(name).await.map_err(failed)?.is_none_or(|it| it.revoked)
    {
        return Err(format!("{name} has no access: run `mayi people invite {name}` first"));
    }
    let code = random_id::<10>();
    let (codes, key) = (store.shelf(CODES), code_key(receiver, &code));
    let expires = context.clock.now() + CODE_LIFETIME;
    codes.put(&key, &serde_json::json!(person).to_string(), CODE_LIFETIME).await.map_err(failed)?;
    show(&code);
    let notifier = Notifier::start(context.clone());
    while codes.get(&key).await.map_err(failed)?.is_some() {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    notifier.finish().await;
    if context.clock.now() < expires { Ok(()) } else { Err("the code has expired".into()) }
}
