//! Plain `mayi inbox`: one prompt for each question that waits.

use inquire::InquireError;
use mayi_inbox::Store;

use super::terminal::note;
use super::{decide, view};
use crate::prompt::{self, Venue};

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
        let outcome = match prompt::ask(&entry.question, Venue::Inbox).await {
            Ok(Some(outcome)) => outcome,
            Ok(None) => continue,
            Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        match decide(store, &entry.id, outcome.clone()).await? {
            Ok(()) => prompt::open_if_consented(&entry.question, &outcome).await,
            Err(late) => note(&format!("Not recorded: {late}.")),
        }
    }
}
