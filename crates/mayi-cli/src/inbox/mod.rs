//! `mayi inbox`: reading and deciding questions from the command line.

mod open;
pub(crate) mod terminal;
mod view;
mod walk;

use std::process::ExitCode;

use mayi_core::{Content, Outcome};
use mayi_inbox::{Channel, Store};

use self::terminal::{note, print};
use crate::settings;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Open the inbox in the browser, signed in
    Open,
    /// List the open questions
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show one question in full
    Show {
        /// The question's id
        id: String,
    },
    /// Let a call run, once
    Approve {
        /// The question's id
        id: String,
    },
    /// Refuse a call
    Decline {
        /// The question's id
        id: String,
        /// Tell the model why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = settings::home()?;
    let store = Store::new(home.clone());
    match args.command {
        None if terminal::is_attended() => walk::run(&store).await?,
        None | Some(Command::List { json: false }) => print(&view::list(&store.open(usize::MAX).await?))?,
        Some(Command::List { json: true }) => print(&view::json(&store.open(usize::MAX).await?))?,
        Some(Command::Open) => open::run(&settings::page(&home, &store)?).await?,
        Some(Command::Show { id }) => print(&view::whole(&store.get(&id).await?))?,
        Some(Command::Approve { id }) => {
            let decider = terminal::decider();
            if decider.channel == Channel::Terminal {
                note(&view::whole(&store.get(&id).await?));
            }
            store.decide(&id, Outcome::Accepted(Content::new()), &decider).await?;
            print(&format!("Approved {id}.\n"))?;
        }
        Some(Command::Decline { id, reason }) => {
            store.decide(&id, Outcome::Declined(reason), &terminal::decider()).await?;
            print(&format!("Declined {id}.\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
