//! A prompt in a process of its own, because a thread that waits for a key cannot be stopped.
//!
//! The process reads the question as one line of stdin, and prints the answer, or `null` for Ctrl-C.
//! When its stdin ends it puts the terminal back and exits, so it also ends with a parent that was killed.

use std::io;
use std::process::{ExitCode, Stdio};

use anyhow::{Context as _, ensure};
use crossterm::terminal::{Clear, ClearType, disable_raw_mode};
use crossterm::{cursor, event, style};
use inquire::InquireError;
use mayi_core::{Outcome, Question};
use serde_json::Value;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio_util::sync::CancellationToken;

use super::script;
use crate::inbox::terminal::print;
use crate::prompt::{self, Venue};

/// The hidden subcommand that runs [`serve`].
pub(crate) const COMMAND: &str = "internal-dialog";

pub(super) enum Ending {
    Answered(Outcome),
    Withdrawn,
    Interrupted,
}

/// Returns once the terminal is free again.
pub(super) async fn show(question: &Question, withdrawn: &CancellationToken) -> anyhow::Result<Ending> {
    let mut command = tokio::process::Command::new(std::env::current_exe()?);
    let mut child = command.arg(COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, mut output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
    input.write_all((serde_json::to_string(question)? + "\n").as_bytes()).await?;
    let mut reply = String::new();
    let read = withdrawn.run_until_cancelled(output.read_to_string(&mut reply)).await;
    drop((input, output));
    let status = child.wait().await?;
    if withdrawn.is_cancelled() {
        return Ok(Ending::Withdrawn);
    }
    read.transpose()?;
    ensure!(status.success(), "the prompt ended with {status}");
    Ok(match serde_json::from_str(&reply)? {
        Value::Null => Ending::Interrupted,
        answer => Ending::Answered(script::read(&answer)?),
    })
}

pub(crate) async fn serve() -> anyhow::Result<ExitCode> {
    let question = serde_json::from_str(&io::stdin().lines().next().context("no question")??)?;
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        leave();
    });
    let answer = match prompt::ask(&question, Venue::Call).await {
        Ok(Some(outcome)) => script::write(&outcome),
        Ok(None) | Err(InquireError::OperationCanceled) => script::write(&Outcome::Cancelled),
        Err(InquireError::OperationInterrupted) => Value::Null,
        Err(error) => return Err(error.into()),
    };
    print(&answer.to_string())?;
    Ok(ExitCode::SUCCESS)
}

/// Does what the prompt would have done at its end, and exits.
fn leave() -> ! {
    // The lock keeps the prompt from drawing again.
    let mut screen = io::stderr().lock();
    let _ = crossterm::execute!(
        screen,
        style::Print("\r\n"),
        Clear(ClearType::FromCursorDown),
        style::ResetColor,
        event::DisableBracketedPaste,
        cursor::Show
    );
    let _ = disable_raw_mode();
    std::process::exit(0)
}
