//! Deciding from a phone. mayi only connects outward: it posts a message with buttons, and listens for a press.

mod listener;
mod ntfy;
mod offer;
mod pairing;
mod slack;
mod telegram;

use futures_util::future::BoxFuture;
use mayi_inbox::Lease;
use mayi_transport::body;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::listener::Ear;
pub(super) use self::listener::listen;
use self::offer::Offer;
pub use self::pairing::Pairing;
pub(crate) use self::pairing::pair;
use super::failure::Failure;
use super::notice::Notice;
use crate::config::{Chat, Format, LOCAL_CALLER, Receiver};
use crate::context::Context;

const LARGEST_ANSWER: usize = 4 << 20;

/// What ntfy, Telegram and Slack each do in their own way.
trait Service: Send + Sync {
    fn most_buttons(&self) -> usize;

    /// Where its messages go.
    fn places<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<Vec<Place>, Failure>>;

    /// Posts a message, or replaces the one with this reference. Returns the reference.
    fn post<'a>(
        &'a self,
        place: &'a str,
        reference: Option<&'a str>,
        message: &'a Message,
    ) -> BoxFuture<'a, Result<String, Failure>>;

    /// Hands each press to `ear`, until the connection ends. A press is confirmed only once `ear` has taken it.
    fn listen<'a>(&'a self, ear: &'a Ear) -> BoxFuture<'a, Result<(), Failure>>;
}

/// A chat, a channel or a topic.
struct Place {
    id: String,
    /// Who reads it. `None` is the user of this machine.
    people: Vec<Option<String>>,
}

/// Its texts are inert already.
struct Message {
    /// The same for every attempt.
    id: String,
    title: String,
    text: String,
    link: Option<String>,
    /// Each one's label and secret.
    buttons: Vec<(String, String)>,
}

/// A message that has gone out.
#[derive(Serialize, Deserialize)]
struct Sent {
    place: String,
    reference: String,
    /// How it says that the question ended.
    ending: Option<String>,
}

fn service(receiver: &Receiver) -> Option<Box<dyn Service + '_>> {
    let Format::Chat(chat) = &receiver.format else { return None };
    Some(match chat {
        Chat::Ntfy { topic, reply_topic, reply_token, person } => Box::new(ntfy::Ntfy {
            receiver,
            topic,
            reply_topic,
            reply_token: reply_token.as_deref(),
            person: person.as_deref().and_then(person_named),
        }),
        Chat::Telegram { token } => Box::new(telegram::Telegram { receiver, token }),
        Chat::Slack { app_token, channel, users } => {
            Box::new(slack::Slack { receiver, app_token, channel, users })
        }
    })
}

fn person_named(name: &str) -> Option<&str> {
    (name != LOCAL_CALLER).then_some(name)
}

/// Posts a question to those who may decide it or, once it has ended, updates their messages.
pub(super) async fn deliver(
    context: &Context,
    (name, receiver): (&str, &Receiver),
    lease: &Lease,
    notice: &Notice<'_>,
) -> Result<(), Failure> {
    let Some(service) = service(receiver) else { return Ok(()) };
    let (store, entry) = (&context.store, notice.entry);
    let mut sent: Vec<Sent> =
        lease.sent.as_deref().and_then(|it| serde_json::from_str(it).ok()).unwrap_or_default();
    let may_show = lease.with_arguments && receiver.arguments;
    let offer = Offer::of(notice, lease.may_decide && receiver.decide, may_show, service.most_buttons());
    let mut message = Message {
        id: notice.id.into(),
        title: notice.summary(),
        text: offer.text.clone(),
        link: notice.link.clone(),
        buttons: Vec::new(),
    };
    let note = async |sent: &[Sent]| store.note_sent(lease, &serde_json::json!(sent).to_string()).await;

    if entry.settlement.is_some() {
        let ending = offer::ending(entry);
        message.text = format!("{ending}\n\n{}", offer.question);
        for index in 0..sent.len() {
            if sent[index].ending.as_ref() != Some(&ending) {
                skip_if_gone(
                    service.post(&sent[index].place, Some(&sent[index].reference), &message).await,
                    name,
                )?;
                sent[index].ending = Some(ending.clone());
                note(&sent).await?;
            }
        }
        return Ok(());
    }
    let places = service.places(&Ear::new(context, name)).await?;
    for place in places {
        let mut is_theirs = false;
        for person in &place.people {
            is_theirs |= store.may_decide(entry, person.as_deref()).await?;
        }
        if !is_theirs || sent.iter().any(|it| it.place == place.id) {
            continue;
        }
        let answers: Vec<_> = offer.buttons.iter().map(|(_, answer)| answer.as_ref()).collect();
        let secrets = store.make_buttons(&entry.id, name, &answers).await?;
        message.buttons = offer.buttons.iter().map(|(label, _)| label.clone()).zip(secrets).collect();
        if let Some(reference) = skip_if_gone(service.post(&place.id, None, &message).await, name)? {
            sent.push(Sent { place: place.id, reference, ending: None });
            note(&sent).await?;
        }
    }
    if sent.is_empty() {
        tracing::info!("`{name}` reaches nobody who may decide question {}", entry.id);
    }
    Ok(())
}

/// One person who has blocked the bot must not keep the others from being told.
fn skip_if_gone(posted: Result<String, Failure>, name: &str) -> Result<Option<String>, Failure> {
    match posted {
        Err(Failure::Gone(why)) => {
            tracing::warn!("`{name}` refuses a message for good: {why}");
            Ok(None)
        }
        posted => posted.map(Some),
    }
}

async fn json_of(response: reqwest::Response) -> Result<Value, Failure> {
    let bytes = body::read(response.bytes_stream(), LARGEST_ANSWER).await;
    let json = bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    Ok(json.ok_or_else(|| "its answer broke off, or is not JSON".to_owned())?)
}
