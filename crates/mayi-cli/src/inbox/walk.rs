//! Plain `mayi inbox`: one prompt for each question that waits.

use inquire::{InquireError, Select, Text};
use mayi_core::{Content, Outcome};
use mayi_inbox::Store;

use super::terminal::note;
use super::{decide, view};

const SKIP: &str = "Skip for now";
const APPROVE: &str = "Approve";
const DECLINE: &str = "Decline";
const CANCEL: &str = "Cancel the call";

pub(super) async fn run(store: &Store) -> anyhow::Result<()> {
    let mut seen = 0;
    loop {
        // Read afresh each time: questions come and go while a person thinks.
        let open = store.open(usize::MAX).await?;
        let Some(entry) = open.iter().find(|entry| entry.seq > seen) else {
            note(&match open.len() {
                0 => view::NOTHING.trim_end().into(),
                skipped => format!("{skipped} still waiting."),
            });
            return Ok(());
        };
        seen = entry.seq;
        note(&format!("\n{}", view::whole(entry)));
        let outcome = match choose() {
            Ok(Some(outcome)) => outcome,
            Ok(None) => continue,
            Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        if let Err(late) = decide(store, &entry.id, outcome).await? {
            note(&format!("Not recorded: {late}."));
        }
    }
}

fn choose() -> Result<Option<Outcome>, InquireError> {
    // Skip comes first and typing selects nothing, so that stray keys cannot approve.
    let choice = Select::new("Your decision:", vec![SKIP, APPROVE, DECLINE, CANCEL])
        .without_filtering()
        .with_help_message("↑↓ to move, Enter to choose, Esc to leave")
        .prompt()?;
    Ok(match choice {
        APPROVE => Some(Outcome::Accepted(Content::new())),
        DECLINE => Some(Outcome::Declined(Some(Text::new("Reason (optional):").prompt()?))),
        CANCEL => Some(Outcome::Cancelled),
        _ => None,
    })
}
