//! `mayi check`.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use mayi_core::text::visible_line;
use mayi_gateway::{CheckedConfig, Trial};

use crate::inbox::terminal::note;
use crate::options::Globs;
use crate::{rules, settings};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  mayi check
  mayi check new.toml --replay
  mayi check mayi.toml --flows flows
  mayi check mayi.toml --tool files__write_file --args '{"path": "/etc/hosts"}'"#)]
pub(crate) struct Args {
    /// The config to check [default: mayi.toml in this folder, or else your own]
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
    /// Check the flows in this folder too
    #[arg(long, value_name = "DIR")]
    flows: Option<PathBuf>,
    /// Show what this config would have changed about the calls on record
    #[arg(long)]
    replay: bool,
    /// Explain which rule a call of this tool would meet. Nothing is run
    #[arg(long)]
    tool: Option<String>,
    /// The call's arguments
    #[arg(long = "args", value_name = "JSON", requires = "tool")]
    arguments: Option<String>,
    /// The tool's server, if its name has no prefix
    #[arg(long, value_name = "NAME", requires = "tool")]
    server: Option<String>,
    /// Who calls [default: local]
    #[arg(long, value_name = "NAME", requires = "tool")]
    caller: Option<String>,
    /// The person behind the call
    #[arg(long, value_name = "NAME", requires = "tool")]
    person: Option<String>,
    /// A group that this person is in
    #[arg(long = "group", value_name = "GROUP", requires = "person")]
    groups: Vec<String>,
    /// The tool's annotations, such as '{"readOnlyHint": true}'
    #[arg(long, value_name = "JSON", requires = "tool")]
    annotations: Option<String>,
    #[command(flatten)]
    globs: Globs,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let here = PathBuf::from("mayi.toml");
    let usual = if here.exists() { Some(here.clone()) } else { settings::default_config() };
    let named = args.config.or(args.file);
    let is_stray = named.is_none() && here.exists() && !is_default(&here);
    let file = named.or(usual);
    if file.is_none() && args.flows.is_none() && !args.replay {
        let own = settings::default_config_path().unwrap_or_default();
        bail!(
            "{}: cannot read it, since there is none, nor a mayi.toml in this folder; mayi runs without one",
            own.display()
        );
    }
    let config = file.as_deref().map(CheckedConfig::load).transpose()?.unwrap_or_default();
    let history = rules::history(args.replay).await?;
    let mut out = std::io::stdout().lock();
    if let Some(file) = file {
        writeln!(out, "{} is valid: {}", file.display(), config.summary())?;
        for (line, warning) in config.warnings(&history) {
            writeln!(out, "{}:{line}: warning: {}", file.display(), visible_line(&warning))?;
        }
        if is_stray && settings::default_config().is_some() {
            note("This is not your default config, so mayi reads it only with --config.");
        }
    }
    if let Some(folder) = args.flows {
        let count = config.check_flows(&folder)?;
        writeln!(out, "{} is valid: {count} flow{}", folder.display(), if count == 1 { "" } else { "s" })?;
    }
    if args.replay {
        write!(out, "\n{}", config.replay(&args.globs.policy(), &history))?;
    }
    if let Some(tool) = args.tool {
        let mut trial = Trial::default();
        (trial.tool, trial.arguments, trial.annotations) = (tool, args.arguments, args.annotations);
        (trial.server, trial.caller, trial.policy) = (args.server, args.caller, args.globs.policy());
        (trial.person, trial.groups) = (args.person, args.groups);
        writeln!(out, "\n{}", config.explain(&trial).map_err(|why| anyhow!(why))?)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn is_default(file: &Path) -> bool {
    settings::default_config().and_then(|it| it.canonicalize().ok()) == file.canonicalize().ok()
}
