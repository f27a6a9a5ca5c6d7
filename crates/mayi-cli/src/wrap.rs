//! `mayi wrap`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Context as _;
use mayi_gateway::Server;

use crate::options::Flags;
use crate::stdio;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi wrap -- npx -y @modelcontextprotocol/server-filesystem ~/work
  mayi wrap --via inbox --allow git_add --deny git_reset -- uvx mcp-server-git")]
pub(crate) struct Args {
    #[command(flatten)]
    flags: Flags,
    /// The server's command and its arguments
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut words = args.command.into_iter();
    let server = Server::Command {
        program: words.next().context("name the server's command after --")?,
        args: words.collect(),
    };
    mayi_gateway::wrap(args.flags.into_options()?, server, stdio::pipes(), stdio::stop_signal()?).await?;
    Ok(ExitCode::SUCCESS)
}
