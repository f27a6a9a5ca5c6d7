//! For apps whose only dialog has Approve, Decline and Cancel.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::{Consent, FormQuestion, Outcome, Silence, random_id};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::handlers::Handler;
use super::{HandlerError, Handlers, Request};
use crate::lock;

/// A plain yes or no, to show. Its texts are the server's: show them as text, never as markup.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Card {
    /// What [`Cards::respond`] takes. It is random, and good for one response.
    pub id: String,
    /// The name under which the server was added.
    pub server: String,
    /// The question.
    pub message: String,
    /// Exactly what Approve sends.
    pub approve: Consent,
    /// Fires when the answer is no longer wanted: take the card away.
    pub withdrawn: CancellationToken,
    /// How long the card stays open.
    pub timeout: Duration,
}

/// The button that a person pressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Button {
    /// Sends `accept`, with [`Card::approve`].
    Approve,
    /// Sends `decline`.
    Decline,
    /// Sends `cancel`.
    Cancel,
}

/// A response to a card that was answered or withdrawn, or never shown. Nothing was sent for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown request {0:?}: its card was answered or withdrawn, or never shown")]
pub struct UnknownRequest(String);

/// Turns an approval card into [`Handlers`]. Clones share the open cards.
///
/// ```
/// use mayi::host::{Button, Cards, Host};
///
/// let cards = Cards::new(|card| println!("{} asks: {}", card.server, card.message));
/// let host = Host::new(()).with_handlers(cards.handlers());
/// // When a button is pressed:
/// for card in cards.open() {
///     cards.respond(&card.id, Button::Approve)?;
/// }
/// # Ok::<(), mayi::host::UnknownRequest>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Cards {
    show: Arc<dyn Fn(Card) + Send + Sync>,
    fuller: Handlers,
    otherwise: Outcome,
    /// Oldest first.
    open: Arc<Mutex<Vec<Open>>>,
}

struct Open {
    card: Card,
    pressed: oneshot::Sender<Button>,
}

impl Cards {
    /// `show` puts a card on screen and returns at once. The app then calls [`Cards::respond`].
    pub fn new(show: impl Fn(Card) + Send + Sync + 'static) -> Self {
        Self {
            show: Arc::new(show),
            fuller: Handlers::new(),
            otherwise: Outcome::Declined(None),
            open: Arc::default(),
        }
    }

    /// What gets a link, a form without a schema, or one that needs real input. Its timeout is the cards' too.
    pub fn fallback(self, fuller: Handlers) -> Self {
        Self { fuller, ..self }
    }

    /// Cancels what neither the card nor a fallback can show. By default that is declined.
    pub fn cancel_otherwise(self) -> Self {
        Self { otherwise: Outcome::Cancelled, ..self }
    }

    /// Handlers for both modes. [`Server::modes`](super::Server::modes) keeps a server from sending links.
    pub fn handlers(&self) -> Handlers {
        let (for_forms, for_links) = (self.clone(), self.clone());
        Handlers::new()
            .timeout(self.fuller.timeout)
            .form(move |request| for_forms.clone().ask(request))
            .url(move |request| pass_on(for_links.fuller.url.clone(), request, for_links.otherwise.clone()))
    }

    /// The cards that wait for a response, oldest first.
    pub fn open(&self) -> Vec<Card> {
        let open = lock(&self.open);
        open.iter().map(|open| &open.card).filter(|card| !card.withdrawn.is_cancelled()).cloned().collect()
    }

    /// Answers a card. Only the first response counts, and only while the card is open.
    pub fn respond(&self, id: &str, button: Button) -> Result<(), UnknownRequest> {
        let open = self.take(id).filter(|open| !open.card.withdrawn.is_cancelled());
        open.and_then(|open| open.pressed.send(button).ok()).ok_or_else(|| UnknownRequest(id.into()))
    }

    fn take(&self, id: &str) -> Option<Open> {
        let mut open = lock(&self.open);
        let at = open.iter().position(|open| open.card.id == id)?;
        Some(open.remove(at))
    }

    async fn ask(self, request: Request<FormQuestion>) -> Result<Outcome, HandlerError> {
        let has_schema = !request.params["requestedSchema"].is_null();
        let Some(approve) = Consent::of(&request.question.form).filter(|_| has_schema) else {
            return pass_on(self.fuller.form, request, self.otherwise).await;
        };
        let Request { server, question, withdrawn, timeout, .. } = request;
        let card =
            Card { id: random_id::<16>(), server, message: question.message, approve, withdrawn, timeout };
        let (pressed, button) = oneshot::channel();
        lock(&self.open).push(Open { card: card.clone(), pressed });
        let _shown = Shown { cards: &self, id: &card.id };
        (self.show)(card.clone());
        Ok(match card.withdrawn.run_until_cancelled(button).await {
            Some(Ok(Button::Approve)) => Outcome::Accepted(card.approve.content.clone()),
            Some(Ok(Button::Decline)) => Outcome::Declined(None),
            Some(Ok(Button::Cancel)) => Outcome::Cancelled,
            Some(Err(_)) | None => Outcome::Unanswered(Silence::Withdrawn),
        })
    }
}

async fn pass_on<Q>(
    fuller: Option<Handler<Q>>,
    request: Request<Q>,
    otherwise: Outcome,
) -> Result<Outcome, HandlerError> {
    match fuller {
        Some(handler) => handler(request).await,
        None => Ok(otherwise),
    }
}

/// Forgets a card however its question ends, even if `show` panics.
struct Shown<'a> {
    cards: &'a Cards,
    id: &'a str,
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        self.cards.take(self.id);
    }
}

impl fmt::Debug for Cards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cards").field("fallback", &self.fuller).finish_non_exhaustive()
    }
}
