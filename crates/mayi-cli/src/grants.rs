//! `mayi grants`: the calls that run unasked, and taking that back.

use std::process::ExitCode;

use mayi_core::extras::Span;
use mayi_inbox::Grant;

use crate::inbox::terminal::{decider, print, printable_json, table};
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi grants
  mayi grants revoke ID")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the grants in force
    #[command(after_help = "Examples:
  mayi grants list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Take a grant back, so that its calls are asked about again
    #[command(after_help = "Examples:
  mayi grants revoke ID")]
    Revoke {
        /// The grant's id
        id: String,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    print(&match args.command {
        None | Some(Command::List { json: false }) => list(store.grants().await?),
        Some(Command::List { json: true }) => {
            printable_json(&serde_json::to_string(&store.grants().await?)?) + "\n"
        }
        Some(Command::Revoke { id }) => {
            store.revoke_grant(&id, &decider()).await?;
            format!("Revoked {id}.\n")
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

fn list(grants: Vec<Grant>) -> String {
    if grants.is_empty() {
        return "No grant is in force.\n".into();
    }
    let row = |grant: Grant| {
        let end = grant.expires_at.and_then(|end| jiff::Timestamp::try_from(end).ok());
        let end = match end {
            Some(end) => format!("{end:.0}"),
            None if grant.span == Span::Always => "you revoke it".into(),
            None => format!("{} disconnects", grant.host),
        };
        [
            grant.id,
            grant.server,
            grant.tool,
            grant.caller,
            grant.granted_by,
            grant.uses.to_string(),
            end,
            grant.scope,
        ]
    };
    table(["ID", "SERVER", "TOOL", "CALLER", "BY", "USES", "UNTIL", "ALLOWS"], grants.into_iter().map(row))
}
