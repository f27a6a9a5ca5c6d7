//! `mayi store`: upkeep of the database.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use mayi_gateway::commands::time_span;
use mayi_inbox::{Channel, Decider, Home, Store};

use crate::inbox::terminal::{is_attended, print};
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi store backup mayi-backup.db
  MAYI_DATABASE_URL=postgres://mayi@localhost/mayi mayi store move
  mayi store prune --older-than 90d")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Copy the store into a new file, also while mayi runs
    #[command(after_help = "Examples:
  mayi store backup mayi-backup.db")]
    Backup {
        /// The file to make. To restore it, make it the `inbox.db` of a data folder
        file: PathBuf,
    },
    /// Move the data folder's store into the empty database that MAYI_DATABASE_URL names
    #[command(after_help = "Examples:
  MAYI_DATABASE_URL=postgres://mayi@localhost/mayi mayi store move")]
    Move,
    /// Remove old questions and audit records; the rest of the audit still verifies
    #[command(after_help = "Examples:
  mayi store prune --older-than 90d")]
    Prune {
        /// A whole number and a unit: s, m, h, d or w
        #[arg(long, value_name = "AGE", value_parser = time_span)]
        older_than: Duration,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    print(&match args.command {
        Command::Backup { file } => back_up(&store, &file).await.context("cannot back up the store")?,
        Command::Move => {
            let url =
                settings::database_url()?.context("set MAYI_DATABASE_URL to the database to move to")?;
            let head = store.move_from_sqlite().await.context("cannot move the store")?;
            format!("Moved the store to {url}. The audit is intact, and ends at record {}.\n", head.seq)
        }
        Command::Prune { older_than } => {
            let by = Decider::local(if is_attended() { Channel::Terminal } else { Channel::Script });
            let pruned = store.prune(older_than, &by).await.context("cannot prune the store")?;
            format!("Questions removed: {}. Audit records removed: {}.\n", pruned.questions, pruned.records)
        }
    })?;
    Ok(ExitCode::SUCCESS)
}

async fn back_up(store: &Store, file: &Path) -> anyhow::Result<String> {
    // Beside the backup, where there is room for it.
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let scratch = tempfile::tempdir_in(folder).with_context(|| folder.display().to_string())?;
    let head = store.back_up(file, &Home::new(scratch.path().join("copy"))).await?;
    Ok(format!(
        "Backed up to {}. Its audit is intact, and ends at record {}.\n\
         The backup holds no key. Keep a copy of the data folder's file `key`, and of MAYI_KEY if you set it.\n",
        file.display(),
        head.seq
    ))
}
