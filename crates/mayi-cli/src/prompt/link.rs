//! Consent to a link, and what can be done while the step behind it is unfinished.

use inquire::error::InquireResult;
use mayi_core::{Content, Link, Outcome, Question, Stage};

use super::{CANCEL, CANCEL_CALL, DECLINE, SKIP, Venue};
use crate::inbox::terminal::note;

const OPEN: &str = "Open the link";
const AGAIN: &str = "Open the link again";
const RETRY: &str = "Retry";

pub(super) async fn ask(link: &Link, venue: Venue) -> InquireResult<Option<Outcome>> {
    loop {
        let choices = match link.stage {
            Stage::Consent => vec![SKIP, OPEN, DECLINE, CANCEL],
            Stage::Retry => vec![SKIP, AGAIN, RETRY, CANCEL_CALL],
            _ => vec![SKIP, AGAIN, CANCEL_CALL],
        };
        match venue.menu(choices)? {
            AGAIN => open(link).await,
            OPEN | RETRY => return Ok(Some(Outcome::Accepted(Content::new()))),
            choice => return venue.outcome(choice),
        }
    }
}

/// Opens the browser if `outcome` is a consent to a link.
///
/// It is a step of its own so that the caller can first make sure that the consent still counts.
pub(crate) async fn open_if_consented(question: &Question, outcome: &Outcome) {
    if let (Question::Link(link), Outcome::Accepted(_)) = (question, outcome)
        && link.stage == Stage::Consent
    {
        open(link).await;
    }
}

async fn open(link: &Link) {
    match mayi_inbox::open_browser(&link.url).await {
        Ok(()) => note("Opening the link in your browser."),
        Err(error) => note(&format!("Cannot open a browser ({error}). Open the link yourself.")),
    }
}
