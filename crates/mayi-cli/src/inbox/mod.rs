//! `mayi inbox`: reading and deciding questions from the command line.

mod always;
mod answer;
mod open;
pub(crate) mod terminal;
pub(crate) mod view;
mod walk;

use std::process::ExitCode;

use mayi_core::{Outcome, Question};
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
    /// Refuse calls, forms or links
    #[command(after_help = "Examples:
  mayi inbox decline ID --reason 'Use the staging database'
  mayi inbox decline --all")]
    Decline {
        #[command(flatten)]
        which: Which,
        /// Tell the model why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Dismiss questions without deciding
    #[command(after_help = "Examples:
  mayi inbox cancel ID
  mayi inbox cancel --all")]
    Cancel {
        #[command(flatten)]
        which: Which,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Which {
    /// The questions' ids
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every open question that is yours to decide
    #[arg(long)]
    all: bool,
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
            let mut entry = store.get(&id).await?;
            store.add_answer(&mut entry).await?;
            let scopes = Some(always::describe(&entry)).filter(|it| !it.is_empty());
            print(&(view::whole(&entry) + &scopes.map(|it| format!("\n{it}")).unwrap_or_default()))?;
        }
        Some(Command::Approve { id, always: false, .. }) => answer::approve(&store, &id).await?,
        Some(Command::Approve { id, scope, .. }) => {
            answer::approve_always(&store, &id, scope.as_deref()).await?
        }
        Some(Command::Answer { id, json }) => answer::answer(&store, &id, json.as_deref()).await?,
        Some(Command::Decline { which, reason }) => {
            return refuse(&store, which, Outcome::Declined(reason)).await;
        }
        Some(Command::Cancel { which }) => return refuse(&store, which, Outcome::Cancelled).await,
    }
    Ok(ExitCode::SUCCESS)
}

/// One that fails does not keep the others waiting.
async fn refuse(store: &Store, which: Which, outcome: Outcome) -> anyhow::Result<ExitCode> {
    let mut ids = which.ids;
    if which.all {
        for entry in store.open(usize::MAX).await? {
            if store.may_decide(&entry, None).await? {
                ids.push(entry.id);
            }
        }
    }
    if ids.is_empty() {
        print(view::NOTHING)?;
    }
    let done = if outcome == Outcome::Cancelled { "Cancelled" } else { "Declined" };
    let mut code = ExitCode::SUCCESS;
    for id in &ids {
        match decide(store, id, outcome.clone()).await.unwrap_or_else(|error| Err(error.into())) {
            Ok(()) => print(&format!("{done} {id}.\n"))?,
            Err(error) => {
                let about = if ids.len() > 1 { format!("{id}: ") } else { String::new() };
                tracing::error!("{about}{error:#}");
                code = ExitCode::FAILURE;
            }
        }
    }
    Ok(code)
}

/// Says what a yes has led to so far.
async fn follow_up(store: &Store, id: &str) -> Result<(), Error> {
    let entry = store.get(id).await?;
    if matches!(entry.question, Question::Approval(_)) && entry.has_unused_yes() {
        let consequence = entry.status().consequence;
        terminal::note(&format!("{consequence}\nUntil then, `mayi inbox decline {id}` takes your yes back."));
    }
    Ok(())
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
