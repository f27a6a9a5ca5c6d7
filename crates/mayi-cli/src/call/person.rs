//! The person at the terminal, who is asked one question at a time.

use anyhow::Context as _;
use mayi_core::{Outcome, Question};
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::dialog::{self, Ending};
use crate::inbox::terminal::note;
use crate::prompt;

#[derive(Default)]
pub(super) struct Person {
    terminal: Mutex<()>,
}

impl Person {
    pub(super) async fn ask(
        &self,
        question: &Question,
        server: &str,
        withdrawn: &CancellationToken,
    ) -> Result<Outcome, Failure> {
        let _terminal = self.terminal.lock().await;
        if withdrawn.is_cancelled() {
            return Ok(Outcome::Cancelled);
        }
        note(&format!("\n{}\n", prompt::describe(question, server)));
        let ending = dialog::show(question, withdrawn).await.context("cannot ask at this terminal");
        match ending.map_err(Failure::Call)? {
            Ending::Answered(outcome) => {
                prompt::open_if_consented(question, &outcome).await;
                Ok(outcome)
            }
            Ending::Withdrawn => {
                note("This question is no longer open. Nothing that you entered was sent.");
                Ok(Outcome::Cancelled)
            }
            Ending::Interrupted => Err(Failure::Interrupted),
        }
    }

    /// Waits until no prompt holds the terminal.
    pub(super) async fn until_free(&self) {
        drop(self.terminal.lock().await);
    }
}
