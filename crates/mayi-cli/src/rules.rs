//! `mayi rules`.

use std::path::PathBuf;
use std::process::ExitCode;

use mayi_gateway::CheckedConfig;
use mayi_gateway::commands::History;

use crate::inbox::terminal::print;
use crate::{install, settings};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi rules suggest")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print rules for the calls that you keep approving or declining. It changes no file
    #[command(after_help = "Examples:
  mayi rules suggest")]
    Suggest {
        /// The config that they would be added to [default: your mayi.toml]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Command::Suggest { config } = args.command;
    let file = config.or_else(settings::default_config);
    let config = file.as_deref().map(CheckedConfig::load).transpose()?.unwrap_or_default();
    print(&config.suggest(&history(true).await?))?;
    Ok(ExitCode::SUCCESS)
}

/// The servers and tools that this machine knows of and, `with_calls`, the calls on record.
pub(crate) async fn history(with_calls: bool) -> anyhow::Result<History> {
    let mut history = History::default();
    for server in install::survey().iter().flat_map(|host| &host.wrapped) {
        history.add_server(server);
    }
    let Some(store) = settings::existing_store()? else { return Ok(history) };
    match history.read_tools(&store).await {
        Ok(()) if with_calls => history.read_calls(&store).await?,
        Ok(()) => {}
        Err(error) if with_calls => return Err(error.into()),
        // A config must be checkable while its database is away.
        Err(error) => tracing::warn!("the names of servers and tools are not checked: {error}"),
    }
    Ok(history)
}
