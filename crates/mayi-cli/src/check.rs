//! `mayi check`.

use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use mayi_gateway::{CheckedConfig, Trial};

use crate::options::Globs;

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  mayi check
  mayi check mayi.toml --tool files__write_file --args '{"path": "/etc/hosts"}'"#)]
pub(crate) struct Args {
    /// The config to check
    #[arg(default_value = "mayi.toml")]
    file: PathBuf,
    /// The same as FILE
    #[arg(long, value_name = "FILE", conflicts_with = "file")]
    config: Option<PathBuf>,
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
    /// The tool's annotations, such as '{"readOnlyHint": true}'
    #[arg(long, value_name = "JSON", requires = "tool")]
    annotations: Option<String>,
    #[command(flatten)]
    globs: Globs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let file = args.config.unwrap_or(args.file);
    let config = CheckedConfig::load(&file)?;
    let mut out = std::io::stdout().lock();
    writeln!(out, "{} is valid: {}", file.display(), config.summary())?;
    if let Some(tool) = args.tool {
        let mut trial = Trial::default();
        (trial.tool, trial.arguments, trial.annotations) = (tool, args.arguments, args.annotations);
        (trial.server, trial.caller, trial.policy) = (args.server, args.caller, args.globs.policy());
        writeln!(out, "\n{}", config.explain(&trial).map_err(|why| anyhow!(why))?)?;
    }
    Ok(ExitCode::SUCCESS)
}
