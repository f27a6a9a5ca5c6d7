//! `mayi inbox`: reading and deciding questions from the command line.

mod always;
mod answer;
mod open;
pub(crate) mod terminal;
pub(crate) mod view;
mod walk;

use std::process::ExitCode;

use mayi_core::Outcome;
use mayi_inbox::{Error, Store};

use self::terminal::print;
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi inbox
  mayi inbox open
  mayi inbox approve ID")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Open the inbox in the browser, signed in
    #[command(after_help = "Examples:
  mayi inbox open")]
    Open,
    /// List the open questions
    #[command(after_help = "Examples:
  mayi inbox list
  mayi inbox list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one question in full
    #[command(after_help = "Examples:
  mayi inbox show ID")]
    Show {
        /// The question's id
        id: String,
    },
    /// Let a call run once, say yes to a yes-or-no question, or consent to a link and open it
    #[command(after_help = "Examples:
  mayi inbox approve ID
  mayi inbox approve ID --always")]
    Approve {
        /// The question's id
        id: String,
        /// Also allow calls like this from now on. `mayi inbox show ID` says which
        #[arg(long)]
        always: bool,
        /// Narrow or widen that, to a scope which `mayi inbox show ID` names
        #[arg(long, value_name = "NAME", requires = "always")]
        scope: Option<String>,
    },
    /// Fill in a form, at prompts or from JSON
    #[command(after_help = r#"Examples:
  mayi inbox answer ID
  mayi inbox answer ID '{"city": "Oslo"}'"#)]
    Answer {
        /// The question's id
        id: String,
        /// The values, as an object with a key for each field; `-` reads them from stdin
        json: Option<String>,
    },
    /// Refuse a call, a form or a link
    #[command(after_help = "Examples:
  mayi inbox decline ID --reason 'Use the staging database'")]
    Decline {
        /// The question's id
        id: String,
        /// Tell the model why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Dismiss a question without deciding
    #[command(after_help = "Examples:
  mayi inbox cancel ID")]
    Cancel {
        /// The question's id
        id: String,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = settings::home()?;
    let store = settings::store()?;
    match args.command {
        None if terminal::is_attended() => walk::run(&store).await?,
        None | Some(Command::List { json: false }) => print(&view::list(&store.open(usize::MAX).await?))?,
        Some(Command::List { json: true }) => print(&view::json(&store.open(usize::MAX).await?))?,
        Some(Command::Open) => open::run(&settings::page(&home, &store)?, &store).await?,
        Some(Command::Show { id }) => {
            let entry = store.get(&id).await?;
            let scopes = Some(always::describe(&entry)).filter(|it| !it.is_empty());
            print(&(view::whole(&entry) + &scopes.map(|it| format!("\n{it}")).unwrap_or_default()))?;
        }
        Some(Command::Approve { id, always: false, .. }) => answer::approve(&store, &id).await?,
        Some(Command::Approve { id, scope, .. }) => {
            answer::approve_always(&store, &id, scope.as_deref()).await?
        }
        Some(Command::Answer { id, json }) => answer::answer(&store, &id, json.as_deref()).await?,
        Some(Command::Decline { id, reason }) => {
            decide(&store, &id, Outcome::Declined(reason)).await??;
            print(&format!("Declined {id}.\n"))?;
        }
        Some(Command::Cancel { id }) => {
            decide(&store, &id, Outcome::Cancelled).await??;
            print(&format!("Cancelled {id}.\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Records a decision. The inner error is for one that came too late, and says what stands instead.
async fn decide(store: &Store, id: &str, outcome: Outcome) -> Result<anyhow::Result<()>, Error> {
    match store.decide(id, outcome, &terminal::decider()).await {
        Err(late @ Error::Settled(_)) => {
            Ok(Err(anyhow::anyhow!("{late}: {}", view::state(&store.get(id).await?))))
        }
        decided => decided.map(Ok),
    }
}
