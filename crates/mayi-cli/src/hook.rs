//! `mayi hook`: the process that a host starts, and the worker that waits in its place.
//!
//! The two speak in lines. The worker gets the host's input, and later an empty line if the host dismisses its
//! hook. It sends back the hook's output.

use std::io::Read as _;
use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context as _, anyhow, bail};
use clap::ValueEnum;
use mayi_gateway::commands::{self, Event, HookHost, Interruption, Surroundings};
use mayi_gateway::{Options, Via};
use tokio::io::{AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::inbox::terminal::print;
use crate::options::{Where, seconds};
use crate::settings;

/// With this status and a reason on stderr, every host refuses the call.
const REFUSE: u8 = 2;
const LOOK_FOR_PARENT_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(after_help = "`mayi install` sets this up. The host's JSON comes on stdin.

Examples:
  mayi hook claude-code
  mayi hook codex --url https://mayi.example.com")]
pub(crate) struct Args {
    /// The host that runs the hook
    host: Host,
    /// The rules and settings to use [default: your mayi.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use this team server's rules and inbox, with the key or token in MAYI_TOKEN
    #[arg(long)]
    url: Option<String>,
    /// Where questions go [default: auto]
    #[arg(long, value_enum)]
    via: Option<Where>,
    /// How long the host waits for the hook, if you have set that
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    host_timeout: Option<Duration>,
    /// Do not open a browser when a question waits in the inbox
    #[arg(long)]
    no_open: bool,
    /// Let `mayi inbox` decide without a terminal. An agent with a shell can then approve itself
    #[arg(long)]
    allow_scripts: bool,
    /// The host's process, if a shell stands between it and the hook
    #[arg(long, value_name = "PID", overrides_with = "host_pid")]
    host_pid: Option<u32>,
    /// Marks an entry that `mayi uninstall` removes, and has no other effect
    #[arg(long = "installed", hide = true)]
    _installed: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Host {
    ClaudeCode,
    Codex,
    #[value(alias = "gemini")]
    GeminiCli,
}

pub(crate) async fn run(args: Args) -> ExitCode {
    let ended = if args.worker { work(&args).await } else { answer(&args).await };
    ended.unwrap_or_else(|error| {
        tracing::error!("{error:#}");
        ExitCode::from(REFUSE)
    })
}

async fn answer(args: &Args) -> anyhow::Result<ExitCode> {
    let mut input = String::new();
    let read = std::io::stdin().read_to_string(&mut input).map_err(|error| error.to_string());
    let event = read.and_then(|_| Event::read(args.host(), &input));
    let event =
        event.map_err(|why| anyhow!("refused the call, since the hook's input cannot be read: {why}"))?;
    // A worker answers well before this. The host would let the call through if nobody did.
    let limit = args.timeout() - args.timeout().min(Duration::from_secs(12)) / 12;
    let output = match timeout(limit, output_for(args, &event, &input)).await {
        Ok(Ok(output)) => output,
        Ok(Err(error)) => event.refusal(format_args!("{error:#}")),
        Err(_) => event.refusal("it took too long"),
    };
    if !output.is_empty() {
        print(&(output + "\n"))?;
    }
    Ok(ExitCode::SUCCESS)
}

async fn output_for(args: &Args, event: &Event, input: &str) -> anyhow::Result<String> {
    let mut options = settings::options()?;
    if let Some(path) = args.config().filter(|_| event.asks_for_a_decision()) {
        commands::read_hook_config(&mut options, &path)?;
    }
    let surroundings = args.surroundings()?;
    let host_pid = surroundings.host_pid;
    match commands::answer_hook(args.apply(options), event.clone(), surroundings).await {
        Some(output) => Ok(output),
        None => output_of_worker(input, host_pid).await,
    }
}

async fn output_of_worker(input: &str, host_pid: u32) -> anyhow::Result<String> {
    let (mut dismissed, parent) = (signal(SignalKind::terminate())?, parent_id());
    let mut worker = tokio::process::Command::new(std::env::current_exe()?)
        .args(std::env::args_os().skip(1))
        .args(["--worker", &format!("--host-pid={host_pid}")])
        // A host may kill its hook's whole group, and waits for whoever has the hook's own pipes.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the process that waits for a person")?;
    let (Some(mut to_worker), Some(from_worker), Some(mut log)) =
        (worker.stdin.take(), worker.stdout.take(), worker.stderr.take())
    else {
        bail!("cannot reach the process that waits for a person");
    };
    tokio::spawn(async move { tokio::io::copy(&mut log, &mut tokio::io::stderr()).await });
    to_worker.write_all((input.replace(['\n', '\r'], " ") + "\n").as_bytes()).await?;
    let mut lines = BufReader::new(from_worker).lines();
    tokio::select! {
        line = lines.next_line() => line?.context("the process that waited for a person has ended"),
        _ = dismissed.recv() => {
            to_worker.write_all(b"\n").await?;
            bail!("the hook was stopped")
        }
        () = until_orphaned(parent) => bail!("the hook's shell was stopped"),
    }
}

/// A host that kills the shell around its hook tells the hook nothing.
async fn until_orphaned(parent: u32) {
    while parent_id() == parent {
        sleep(LOOK_FOR_PARENT_EVERY).await;
    }
}

async fn work(args: &Args) -> anyhow::Result<ExitCode> {
    let mut terminated = signal(SignalKind::terminate())?;
    let (mut from_hook, mut input) = (BufReader::new(tokio::io::stdin()), String::new());
    from_hook.read_line(&mut input).await?;
    let event = Event::read(args.host(), &input).map_err(|why| anyhow!(why))?;
    let mut options = settings::options()?;
    if let Some(path) = args.config() {
        commands::load_hook_config(&mut options, &path)?;
    }
    // A host may send its signal to all that its hook has started.
    let interruption = async {
        tokio::select! {
            biased;
            _ = terminated.recv() => Interruption::Dismissed,
            read = from_hook.read_u8() => if read.is_ok() { Interruption::Dismissed } else { Interruption::Killed },
        }
    };
    // If this fails, the hook has ended, and nobody is left to tell.
    let say = |output: String| drop(print(&(output + "\n")));
    commands::work_for_hook(args.apply(options), event, args.surroundings()?, interruption, say).await;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn host(&self) -> HookHost {
        match self.host {
            Host::ClaudeCode => HookHost::ClaudeCode,
            Host::Codex => HookHost::Codex,
            Host::GeminiCli => HookHost::GeminiCli,
        }
    }

    fn config(&self) -> Option<PathBuf> {
        self.config.clone().or_else(settings::default_config)
    }

    fn timeout(&self) -> Duration {
        self.host_timeout.unwrap_or(self.host().usual_timeout())
    }

    fn apply(&self, mut options: Options) -> Options {
        options.via = self.via.map_or(options.via, Via::from);
        options.open_browser &= !self.no_open;
        options.allow_scripts |= self.allow_scripts;
        options
    }

    fn surroundings(&self) -> anyhow::Result<Surroundings> {
        // Another host that was started from Claude Code's shell inherits these.
        let from_claude = |name| std::env::var(name).ok().filter(|_| matches!(self.host, Host::ClaudeCode));
        let claude_pid = from_claude("CLAUDE_PID").and_then(|pid| pid.parse().ok());
        Ok(Surroundings {
            host_pid: self.host_pid.or(claude_pid).unwrap_or_else(parent_id),
            is_attended: from_claude("CLAUDE_CODE_SESSION_ATTENDED").map(|value| value != "0"),
            project: from_claude("CLAUDE_PROJECT_DIR"),
            timeout: self.timeout(),
            team: self.url.as_deref().map(settings::team_server).transpose()?,
        })
    }
}
