//! `mayi status`.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use mayi_core::text::visible;
use mayi_gateway::CheckedConfig;
use mayi_gateway::commands::Faults;
use serde::Serialize;

use crate::inbox::terminal::{print, printable_json};
use crate::install::{self, Installation};
use crate::{running, settings};

/// How many waiting questions are named.
const MOST_NAMED: usize = 5;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi status
  mayi status --json")]
pub(crate) struct Args {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Status {
    config: Config,
    data_folder: PathBuf,
    installed: Vec<Installation>,
    running: Vec<running::Gateway>,
    #[serde(flatten)]
    inbox: Inbox,
}

#[derive(Serialize)]
struct Config {
    path: Option<PathBuf>,
    exists: bool,
    summary: Option<String>,
    error: Option<String>,
}

#[derive(Default, Serialize)]
struct Inbox {
    waiting: Vec<Waiting>,
    grants: usize,
    #[serde(flatten)]
    faults: Faults,
    store_error: Option<String>,
}

#[derive(Serialize)]
struct Waiting {
    id: String,
    message: String,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = settings::home()?;
    let unreadable =
        |error: anyhow::Error| Inbox { store_error: Some(format!("{error:#}")), ..Inbox::default() };
    let status = Status {
        config: config(),
        data_folder: home.path().into(),
        installed: install::survey(),
        running: running::list(&home),
        inbox: inbox().await.unwrap_or_else(unreadable),
    };
    if args.json {
        print(&(printable_json(&serde_json::to_string(&status)?) + "\n"))?;
    } else {
        print(&visible(&describe(&status)?))?;
    }
    let is_sound = status.config.error.is_none() && status.inbox.store_error.is_none();
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn config() -> Config {
    let loaded = settings::default_config().map(|path| CheckedConfig::load(&path));
    Config {
        path: settings::default_config_path(),
        exists: loaded.is_some(),
        summary: loaded.as_ref().and_then(|it| Some(it.as_ref().ok()?.summary())),
        error: loaded.and_then(|it| Some(it.err()?.to_string())),
    }
}

async fn inbox() -> anyhow::Result<Inbox> {
    let Some(store) = settings::existing_store()? else { return Ok(Inbox::default()) };
    let open = store.open(usize::MAX).await?;
    let waiting =
        open.iter().map(|it| Waiting { id: it.id.clone(), message: it.question.summary(&it.server) });
    Ok(Inbox {
        waiting: waiting.collect(),
        grants: store.grants().await?.len(),
        faults: Faults::read(&store).await?,
        store_error: None,
    })
}

fn describe(
    Status { config, data_folder, installed, running, inbox }: &Status,
) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    let path = config.path.clone().unwrap_or_default();
    match (&config.summary, &config.error) {
        (Some(summary), _) => writeln!(text, "Config:  {} ({summary})", path.display())?,
        (_, Some(error)) => writeln!(text, "Config:  BROKEN, so mayi will not start: {error}")?,
        _ => writeln!(text, "Config:  none; mayi would read {}", path.display())?,
    }
    writeln!(text, "Data:    {}", data_folder.display())?;

    writeln!(
        text,
        "\nInstalled:{}",
        if installed.is_empty() { " in no host; see `mayi install`" } else { "" }
    )?;
    for it in installed {
        writeln!(text, "  {}, {}", it.host, it.file.display())?;
        for (label, names) in [("wrapped", &it.wrapped), ("NOT wrapped", &it.unwrapped)] {
            if !names.is_empty() {
                writeln!(text, "    {label}: {}", names.join(", "))?;
            }
        }
        if let Some(command) = it.remedy() {
            writeln!(text, "      `{command}` wraps them, or says why it cannot")?;
        }
        if it.hooks {
            writeln!(text, "    hooks")?;
        }
        if let Some(error) = &it.error {
            writeln!(text, "    cannot be read: {error}")?;
        }
    }

    writeln!(text, "\nRunning:{}", if running.is_empty() { " nothing" } else { "" })?;
    for it in running {
        let name = it.name.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let own_config = match &it.config {
            Some(own) if *own != path => format!(", with {}", own.display()),
            None if config.exists => ", with no config; restart it".into(),
            _ => String::new(),
        };
        writeln!(text, "  {}{name}: process {}, in {}{own_config}", it.command, it.pid, it.folder.display())?;
    }

    if let Some(error) = &inbox.store_error {
        writeln!(text, "\nThe store cannot be read: {error}")?;
        return Ok(text);
    }
    for (heading, faults) in [
        ("Servers that are down", &inbox.faults.servers_down),
        ("Notifications that fail", &inbox.faults.failing_receivers),
    ] {
        if !faults.is_empty() {
            writeln!(text, "\n{heading}:")?;
        }
        for fault in faults {
            writeln!(text, "  {}: {}", fault.name, fault.why)?;
        }
    }
    match inbox.waiting.len() {
        0 => writeln!(text, "\nWaiting: nothing")?,
        count => writeln!(text, "\nWaiting: {count}; decide with `mayi inbox`")?,
    }
    for question in inbox.waiting.iter().take(MOST_NAMED) {
        writeln!(text, "  {}  {}", question.id, question.message.lines().next().unwrap_or_default())?;
    }
    writeln!(text, "Grants:  {}", inbox.grants)?;
    Ok(text)
}
