//! The `mayi` binary: arguments, terminal prompts and wiring.

mod ask;
mod audit;
mod call;
mod check;
mod completions;
mod demo;
mod grants;
#[cfg(unix)]
mod hook;
mod inbox;
mod input;
mod install;
mod keys;
mod listen;
mod log;
mod notify;
mod options;
mod people;
mod pipes;
mod prompt;
mod rules;
mod running;
mod serve;
mod settings;
mod status;
#[cfg(unix)]
mod stderr;
mod stdio;
mod store;
mod wrap;

use std::process::ExitCode;

use clap::{CommandFactory as _, Parser, Subcommand};

/// Gets every MCP question to a person, and never reports an answer that nobody gave.
#[derive(Parser)]
#[command(name = "mayi", version)]
#[command(after_help = "Examples:
  mayi demo
  mayi install claude-desktop
  mayi wrap -- npx -y @modelcontextprotocol/server-filesystem ~/work
  mayi inbox")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How messages on stderr look; json adds a line for each request over HTTP
    #[arg(long, value_enum, global = true, env = "MAYI_LOG_FORMAT", default_value_t)]
    log_format: log::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Watch an agent ask to write a file, and decide whether it may
    Demo(demo::Args),
    /// Stand in front of an MCP server, and ask a person before it acts
    Wrap(wrap::Args),
    /// Call a server's tool from the terminal, and answer its questions
    Call(call::Args),
    /// Be an MCP server, with tools through which an agent asks a person
    Serve(serve::Args),
    /// Ask a person from a script; exits with 0 only on their yes
    Ask(ask::Args),
    /// Be a host's hook, so that it asks once, and its own tools meet your rules
    #[cfg(unix)]
    Hook(hook::Args),
    /// Check a config, and explain which rule a call would meet
    Check(check::Args),
    /// Propose rules from the answers on record
    Rules(rules::Args),
    /// Show what is wrapped, what runs, which config applies and what waits
    Status(status::Args),
    /// See and decide the questions that wait
    Inbox(inbox::Args),
    /// List or revoke the grants that let calls run unasked
    Grants(grants::Args),
    /// Pair a Telegram account, to decide from a phone
    Notify(notify::Args),
    /// Invite people to a team's inbox, list them, or take their access away
    People(people::Args),
    /// Print or verify the record of questions, decisions and calls
    Audit(audit::Args),
    /// Make, list and revoke the API keys of those who call over HTTP
    Keys(keys::Args),
    /// Back the store up, move it to PostgreSQL, or remove what is old
    Store(store::Args),
    /// Put mayi in front of the servers in a host's config
    Install(install::InstallArgs),
    /// Undo `mayi install`
    Uninstall(install::UninstallArgs),
    /// Print the completions for a shell
    Completions(completions::Args),
    #[command(name = call::dialog::COMMAND, hide = true)]
    Dialog,
}

impl Command {
    /// Those of a command that stands between hosts and servers.
    fn gateway_flags(&self) -> Option<&options::Flags> {
        match self {
            Self::Wrap(args) => Some(&args.flags),
            Self::Serve(args) => Some(&args.flags),
            _ => None,
        }
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    // Without the buffer mayi works all the same, as long as its stderr is read.
    #[cfg(unix)]
    let _stderr = cli.command.gateway_flags().map(|_| stderr::Buffered::start());
    log::to_stderr(cli.log_format);
    run(cli.command).unwrap_or_else(|error| {
        tracing::error!("{error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    // One host needs only one thread, which is the lightest.
    let runtime = match command.gateway_flags().and_then(|flags| flags.http.listen()) {
        Some(_) => listen::runtime()?,
        None => tokio::runtime::Builder::new_current_thread().enable_all().build()?,
    };
    let result = runtime.block_on(async {
        #[cfg(unix)]
        stdio::survive_file_size_limit()?;
        match command {
            Command::Demo(args) => demo::run(args).await,
            Command::Wrap(args) => wrap::run(args).await,
            Command::Call(args) => Ok(call::run(args).await),
            Command::Dialog => call::dialog::serve().await,
            Command::Serve(args) => serve::run(args).await,
            Command::Ask(args) => Ok(ask::run(args).await),
            #[cfg(unix)]
            Command::Hook(args) => Ok(hook::run(args).await),
            Command::Check(args) => check::run(args).await,
            Command::Rules(args) => rules::run(args).await,
            Command::Status(args) => status::run(args).await,
            Command::Inbox(args) => inbox::run(args).await,
            Command::Grants(args) => grants::run(args).await,
            Command::Notify(args) => notify::run(args).await,
            Command::People(args) => people::run(args).await,
            Command::Audit(args) => audit::run(args).await,
            Command::Keys(args) => keys::run(args).await,
            Command::Install(args) => install::install(args),
            Command::Uninstall(args) => install::uninstall(args),
            Command::Completions(args) => completions::run(&args, Cli::command()),
            Command::Store(args) => store::run(args).await,
        }
    });
    // A read of stdin cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    result
}
