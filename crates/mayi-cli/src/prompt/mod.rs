//! Putting a question to the person at the terminal. Nothing here knows where the question came from.
//!
//! Show [`describe`], then [`ask`], then pass the outcome to [`open_if_consented`].

mod describe;
mod field;
mod form;
mod link;

use inquire::error::InquireResult;
use inquire::{Select, Text};
use mayi_core::{Content, Outcome, Question};

pub(crate) use self::describe::describe;
pub(crate) use self::form::{SECRET_WARNING, fill};
pub(crate) use self::link::open_if_consented;

const SKIP: &str = "Skip for now";
const APPROVE: &str = "Approve";
const FILL: &str = "Fill in the form";
const ACCEPT: &str = "Accept";
const DECLINE: &str = "Decline";
const CANCEL: &str = "Cancel";
const CANCEL_CALL: &str = "Cancel the call";

/// Asks for a decision. `None` means that the person skipped it; Esc and Ctrl-C are errors.
pub(crate) async fn ask(question: &Question) -> InquireResult<Option<Outcome>> {
    match question {
        Question::Approval(_) => outcome(menu(vec![SKIP, APPROVE, DECLINE, CANCEL_CALL])?),
        Question::Form(asked) => {
            let proceed = if asked.form.fields().is_empty() { ACCEPT } else { FILL };
            match menu(vec![SKIP, proceed, DECLINE, CANCEL])? {
                FILL => fill(&asked.form),
                choice => outcome(choice),
            }
        }
        Question::Link(link) => link::ask(link).await,
        _ => Ok(None),
    }
}

/// The first choice must be harmless. Typing selects nothing, so stray keys cannot say yes.
fn menu(choices: Vec<&'static str>) -> InquireResult<&'static str> {
    Select::new("Your decision:", choices)
        .without_filtering()
        .with_help_message("↑↓ to move, Enter to choose, Esc to leave")
        .prompt()
}

/// What the choices that the menus share come to.
fn outcome(choice: &str) -> InquireResult<Option<Outcome>> {
    Ok(match choice {
        APPROVE | ACCEPT => Some(Outcome::Accepted(Content::new())),
        DECLINE => Some(Outcome::Declined(Some(Text::new("Reason (optional):").prompt()?))),
        CANCEL | CANCEL_CALL => Some(Outcome::Cancelled),
        _ => None,
    })
}
