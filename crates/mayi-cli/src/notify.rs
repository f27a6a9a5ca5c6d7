//! `mayi notify`: which Telegram accounts get a receiver's messages.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, anyhow, ensure};
use mayi_gateway::commands::{self, Pairing};

use crate::inbox::terminal::{is_attended, note, print, table};
use crate::settings;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi notify pair phone
  mayi notify list")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show a one-time code to send to a Telegram bot, and wait for it
    #[command(after_help = "Examples:
  mayi notify pair phone
  mayi notify pair team --person ann@example.com")]
    Pair {
        /// The receiver's name in the config
        receiver: String,
        /// Whose account it is, on a team server [default: the user of this machine]
        #[arg(long, value_name = "NAME")]
        person: Option<String>,
        /// The config that has the receiver [default: your mayi.toml]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// List the paired accounts
    #[command(after_help = "Examples:
  mayi notify list")]
    List,
    /// Stop writing to an account, and hearing it
    #[command(after_help = "Examples:
  mayi notify unpair phone 123456789")]
    Unpair {
        /// The receiver's name
        receiver: String,
        /// The account's id, as `mayi notify list` shows it
        user: i64,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let store = settings::store()?;
    match args.command {
        Command::Pair { receiver, person, config } => {
            // Whoever has the code can approve calls, and captured output may be read by a model.
            ensure!(is_attended(), "a person must pair an account, at a terminal");
            let mut options = settings::options()?;
            let file =
                config.or_else(settings::default_config).context("there is no config: give --config")?;
            options.load_config(&file)?;
            let show =
                |code: &str| note(&format!("Send this to your bot within ten minutes:\n\n  /start {code}\n"));
            commands::pair(options, &receiver, person.as_deref(), show).await.map_err(|why| anyhow!(why))?;
            print(&format!("Paired.\n\n{}", list(Pairing::all(&store).await?)))?;
        }
        Command::List => print(&list(Pairing::all(&store).await?))?,
        Command::Unpair { receiver, user } => {
            let found =
                Pairing::all(&store).await?.into_iter().find(|it| it.receiver == receiver && it.user == user);
            found
                .with_context(|| format!("the account {user} is not paired with {receiver}"))?
                .remove(&store)
                .await?;
            print("Unpaired.\n")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(pairings: Vec<Pairing>) -> String {
    if pairings.is_empty() {
        return "No account is paired.\n".into();
    }
    let row = |it: Pairing| {
        [it.receiver, it.user.to_string(), it.account, it.person.unwrap_or_else(|| "local".into())]
    };
    table(["RECEIVER", "ID", "ACCOUNT", "PERSON"], pairings.into_iter().map(row))
}
