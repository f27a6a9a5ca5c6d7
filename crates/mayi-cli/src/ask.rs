//! `mayi ask`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use mayi_core::json::Exact;
use mayi_core::text::visible_line;
use mayi_gateway::commands::{self, Ask, AskError, Standing, Status};
use serde_json::{Value, json};

use crate::inbox::terminal::{print, printable_json};
use crate::options::seconds;
use crate::{input, settings, stdio};

const NO: u8 = 1;
const WRONG_USE: u8 = 2;
const UNDECIDED: u8 = 3;

// Help exits with 0. With `-h`, so would any text that starts with it, such as `-hotfix`.
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = r#"Exit status: 0 for a yes, 1 for a no, 2 for wrong use, 3 if nobody decided or it failed.

Examples:
  mayi ask 'Deploy to production?' && ./deploy
  mayi ask 'Refund this order?' --context '{"order": 1042, "amount": 80}' --timeout 600
  mayi ask 'Which region?' --form region.json --json
  MAYI_TOKEN=... mayi ask 'Deploy to production?' --url https://mayi.example.com"#
)]
pub(crate) struct Args {
    /// The question, with what a yes leads to
    text: String,
    /// A JSON Schema of values to fill in, or `-` for stdin. The answer is printed as JSON
    #[arg(long, value_name = "FILE")]
    form: Option<PathBuf>,
    /// Data for the person to read
    #[arg(long, value_name = "JSON")]
    context: Option<String>,
    /// How long the question stays open [default: 3600]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Print the outcome as JSON
    #[arg(long)]
    json: bool,
    /// Ask this team server, with the key or token in MAYI_TOKEN
    #[arg(long)]
    url: Option<String>,
    /// The rules and receivers to use [default: your mayi.toml]
    #[arg(long, value_name = "FILE", conflicts_with = "url")]
    config: Option<PathBuf>,
    /// Do not open a browser
    #[arg(long)]
    no_open: bool,
    /// Let `mayi inbox` decide without a terminal. An agent with a shell can then approve itself
    #[arg(long)]
    allow_scripts: bool,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

pub(crate) async fn run(args: Args) -> ExitCode {
    let (standing, status) = match ask(&args).await {
        Ok(standing) => {
            let status = match standing.status {
                Status::Accepted => 0,
                Status::Declined => NO,
                _ => UNDECIDED,
            };
            tracing::info!("{}", sentence(&standing));
            (json!(standing), status)
        }
        Err(error) => {
            tracing::error!("{error}");
            let status = if matches!(error, AskError::Invalid(_)) { WRONG_USE } else { UNDECIDED };
            (json!({"status": "failed", "reason": error.to_string()}), status)
        }
    };
    let output = if args.json { &standing } else { &standing["content"] };
    let has_output = args.json || (args.form.is_some() && status == 0);
    if has_output && let Err(error) = print(&printable_json(&format!("{output}\n"))) {
        tracing::error!("cannot print the answer: {error}");
        return ExitCode::from(UNDECIDED);
    }
    ExitCode::from(status)
}

async fn ask(args: &Args) -> Result<Standing, AskError> {
    let wrong_use = |error: anyhow::Error| AskError::Invalid(format!("{error:#}"));
    let failed = |error: anyhow::Error| AskError::Failed(format!("{error:#}"));
    let question = question(args).map_err(wrong_use)?;
    let stop = stdio::stop_signal().map_err(|error| failed(error.into()))?;
    if let Some(url) = &args.url {
        return commands::ask_team(settings::team_server(url).map_err(wrong_use)?, &question, stop).await;
    }
    let mut options = settings::options().map_err(failed)?;
    if let Some(path) = args.config.clone().or_else(settings::default_config) {
        options.load_config(&path).map_err(|problem| failed(problem.into()))?;
    }
    options.open_browser &= !args.no_open;
    options.allow_scripts |= args.allow_scripts;
    // The limit on reviews is for agents. Whoever runs this command may wait for as long as they like.
    options.review_expire = args.timeout.unwrap_or(options.review_expire);
    commands::ask_here(options, &question, stop).await
}

fn question(args: &Args) -> anyhow::Result<Ask> {
    anyhow::ensure!(!args.text.trim().is_empty(), "the question is empty");
    Ok(Ask {
        message: args.text.clone(),
        requested_schema: args.form.as_deref().map(form).transpose()?,
        context: args
            .context
            .as_deref()
            .map(Exact::parse)
            .transpose()
            .context("--context is not valid JSON")?,
        timeout_seconds: args.timeout.map(|timeout| timeout.as_secs_f64()),
    })
}

fn form(path: &Path) -> anyhow::Result<Value> {
    let name = path.display().to_string();
    let text = if name == "-" { std::io::read_to_string(std::io::stdin())? } else { input::file(path)? };
    let schema = input::value(&text, &name)?;
    mayi_core::form::Form::read(&schema, &mayi_core::Limits::default())
        .with_context(|| format!("{name} is not a form"))?;
    Ok(schema)
}

fn sentence(standing: &Standing) -> String {
    let by = standing.by.as_deref().unwrap_or("a person");
    let reason = standing.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    let sentence = match standing.status {
        Status::Accepted => format!("{by} said yes"),
        Status::Declined => format!("{by} said no{reason}"),
        Status::Cancelled => format!("{by} dismissed the question without deciding"),
        Status::Pending | Status::Unanswered => format!("nobody answered{reason}"),
    };
    visible_line(&sentence).into()
}
