//! Plain `mayi inbox`: one prompt for each question that waits.

use inquire::InquireError;
use inquire::error::InquireResult;
use mayi_core::Outcome;
use mayi_inbox::{Entry, Store};

use super::terminal::note;
use super::{always, decide, view};
use crate::prompt::{self, CallChoice, Venue};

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
        let outcome = match ask(store, entry).await {
            Ok(Some(outcome)) => outcome,
            Ok(None) => continue,
            Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        match decide(store, &entry.id, outcome.clone()).await? {
            Ok(()) => {
                prompt::open_if_consented(&entry.question, &outcome).await;
                super::follow_up(store, &entry.id).await?;
            }
            Err(late) => not_recorded(&late),
        }
    }
}

/// `None` if the person skipped it, or has decided it with a grant.
async fn ask(store: &Store, entry: &Entry) -> InquireResult<Option<Outcome>> {
    let Some(offer) = always::offer(entry) else { return prompt::ask(&entry.question, Venue::Inbox).await };
    if let CallChoice::Once(outcome) = prompt::ask_or_grant()? {
        return Ok(outcome);
    }
    if let Some(scope) = always::pick(offer)?
        && let Err(error) = always::grant(store, entry, scope).await
    {
        not_recorded(&error);
    }
    Ok(None)
}

fn not_recorded(why: &impl std::fmt::Display) {
    note(&format!("Not recorded: {}.", why.to_string().trim_end_matches('.')));
}
