//! Filling in a form: each field in turn, then a review.

use inquire::error::InquireResult;
use inquire::{InquireError, Select};
use mayi_core::form::{Field, Form, Problems};
use mayi_core::text::visible_line;
use mayi_core::{Content, Outcome};

use super::field::{self, PAGE};
use super::{CANCEL, CHANGE, DECLINE, SKIP, Venue};
use crate::inbox::terminal::note;

pub(crate) const SECRET_WARNING: &str =
    "Warning: this asks for a secret, and the server will get it. Go on only if you trust the server.";
const SEND: &str = "Send";

/// Asks for every field, and sends nothing before the person has seen it all. `None` means skipped.
pub(crate) fn fill(form: &Form, venue: Venue) -> InquireResult<Option<Outcome>> {
    // A secret is never shown, so its default would be sent unseen.
    let start = |field: &Field| if field.secret { Vec::new() } else { field.default_draft() };
    let mut drafts: Vec<_> = form.fields().iter().map(start).collect();
    for (field, draft) in form.fields().iter().zip(&mut drafts) {
        let Some(entered) = unless_escaped(field::ask(field, draft))? else { break };
        *draft = entered;
    }
    loop {
        let checked = review(form, &drafts);
        let first = if drafts.is_empty() { SKIP } else { CHANGE };
        let choices = [first, SEND, DECLINE, CANCEL].into_iter().chain((first != SKIP).then_some(SKIP));
        match (venue.menu(choices.collect())?, checked) {
            (SEND, Ok(content)) => return Ok(Some(Outcome::Accepted(content))),
            (SEND, Err(_)) => note("Not sent: change the fields marked ✗ first."),
            (CHANGE, _) => _ = unless_escaped(change(form, &mut drafts))?,
            (choice, _) => return venue.outcome(choice),
        }
    }
}

/// Shows the drafts with their problems, and returns what would be sent.
fn review(form: &Form, drafts: &[Vec<String>]) -> Result<Content, Problems> {
    let fields = || form.fields().iter().zip(drafts);
    let pairs =
        fields().flat_map(|(field, draft)| draft.iter().map(|text| (field.name.clone(), text.clone())));
    let checked = form.check_draft(&pairs.collect::<Vec<_>>());
    note("\nYour answer:");
    for (field, draft) in fields() {
        let problem = checked.as_ref().err().and_then(|problems| problems.of(&field.name));
        let problem = problem.map(|problem| format!("  ✗ {problem}")).unwrap_or_default();
        note(&format!("  {}: {}{problem}", visible_line(field.label()), field::shown(field, draft)));
    }
    checked
}

fn change(form: &Form, drafts: &mut [Vec<String>]) -> InquireResult<()> {
    let labels = form.fields().iter().map(|field| visible_line(field.label())).collect();
    let select = Select::new("Which field?", labels).with_page_size(PAGE);
    let at = select.with_help_message("↑↓ and Enter; Esc to go back").raw_prompt()?.index;
    drafts[at] = field::ask(&form.fields()[at], &drafts[at])?;
    Ok(())
}

fn unless_escaped<T>(result: InquireResult<T>) -> InquireResult<Option<T>> {
    match result {
        Err(InquireError::OperationCanceled) => Ok(None),
        result => result.map(Some),
    }
}
