//! Putting a question to the person at the terminal. Nothing here knows where the question came from.
//!
//! Show [`describe`], then [`ask`], then pass the outcome to [`open_if_consented`].

mod describe;
mod field;
mod form;
mod link;
mod review;

use std::time::{Duration, Instant};

use crossterm::event;
use crossterm::terminal::{disable_raw_mode, enable_raw_mode};
use inquire::error::InquireResult;
use inquire::{Select, Text};
use mayi_core::{Content, Outcome, Question};

pub(crate) use self::describe::{describe, quoted};
pub(crate) use self::form::{SECRET_WARNING, fill};
pub(crate) use self::link::open_if_consented;

/// Nobody reads a question in less.
const UNSEEN: Duration = Duration::from_millis(400);

const SKIP: &str = "Skip for now";
const APPROVE: &str = "Approve";
const ALWAYS: &str = "Always allow calls like this…";
const FILL: &str = "Fill in the form";
const CHANGE: &str = "Change a field";
const ACCEPT: &str = "Accept";
const DECLINE: &str = "Decline";
const CANCEL: &str = "Cancel";
const CANCEL_CALL: &str = "Cancel the call";

/// Asks for a decision. `None` means that the person skipped it; Esc and Ctrl-C are errors.
pub(crate) async fn ask(question: &Question, venue: Venue) -> InquireResult<Option<Outcome>> {
    discard_early_keys()?;
    match question {
        Question::Approval(_) => venue.outcome(venue.menu(vec![SKIP, APPROVE, DECLINE, CANCEL_CALL])?),
        Question::Form(asked) => {
            let proceed = if asked.form.fields().is_empty() { ACCEPT } else { FILL };
            match venue.menu(vec![SKIP, proceed, DECLINE, CANCEL])? {
                FILL => fill(&asked.form, venue),
                choice => venue.outcome(choice),
            }
        }
        Question::Link(link) => link::ask(link, venue).await,
        Question::Review(review) => review::ask(review, venue),
        Question::Display(_) => review::dismiss(venue),
        _ => Ok(None),
    }
}

/// What a person chose for a call that can be granted.
pub(crate) enum CallChoice {
    Once(Option<Outcome>),
    Always,
}

/// Like [`ask`], with one more choice.
pub(crate) fn ask_or_grant() -> InquireResult<CallChoice> {
    discard_early_keys()?;
    match Venue::Inbox.menu(vec![SKIP, APPROVE, DECLINE, CANCEL_CALL, ALWAYS])? {
        ALWAYS => Ok(CallChoice::Always),
        choice => Venue::Inbox.outcome(choice).map(CallChoice::Once),
    }
}

/// Keys pressed before a question could be seen were meant for something else, such as the one before it.
fn discard_early_keys() -> std::io::Result<()> {
    let seen_at = Instant::now() + UNSEEN;
    enable_raw_mode()?;
    while event::poll(seen_at.saturating_duration_since(Instant::now())).unwrap_or(false)
        && event::read().is_ok()
    {}
    disable_raw_mode()
}

/// Where a question is put, which decides what can be done with it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Venue {
    /// It can wait for later, and a reason for declining is kept.
    Inbox,
    /// It cannot wait, and MCP has no place for a reason.
    Call,
}

impl Venue {
    /// The first choice must be harmless. Typing selects nothing, so stray keys cannot say yes.
    fn menu(self, mut choices: Vec<&'static str>) -> InquireResult<&'static str> {
        let mut help = "↑↓ to move, Enter to choose, Esc to leave";
        if self == Self::Call {
            help = "↑↓ to move, Enter to choose, Esc to cancel";
            choices.retain(|choice| *choice != SKIP);
            // Every menu ends with a way to cancel.
            if !matches!(choices[..], [FILL | CHANGE, ..]) {
                choices.rotate_right(1);
            }
        }
        Select::new("Your decision:", choices).without_filtering().with_help_message(help).prompt()
    }

    /// What the choices that the menus share come to.
    fn outcome(self, choice: &str) -> InquireResult<Option<Outcome>> {
        Ok(match choice {
            APPROVE | ACCEPT => Some(Outcome::Accepted(Content::new())),
            DECLINE if self == Self::Call => Some(Outcome::Declined(None)),
            DECLINE => Some(Outcome::Declined(Some(Text::new("Reason (optional):").prompt()?))),
            CANCEL | CANCEL_CALL => Some(Outcome::Cancelled),
            _ => None,
        })
    }
}
