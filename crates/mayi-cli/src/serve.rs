//! `mayi serve`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::anyhow;
use mayi_core::review::Origin;
use mayi_gateway::{Listed, Listen, Options, Role};

use crate::inbox::view::timestamp;
use crate::options::{Flags, seconds};
use crate::{listen, pipes, running, stdio};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi serve
  mayi serve --via inbox --tools elicit_confirm,elicit_form
  mayi serve --config mayi.toml --flows flows")]
pub(crate) struct Args {
    #[command(flatten)]
    pub(crate) flags: Box<Flags>,
    /// Which of mayi's own tools to offer, or `none` [default: all]
    #[arg(long, value_name = "GLOB", value_delimiter = ',')]
    tools: Vec<String>,
    /// A folder in which each JSON, YAML or TOML file is one more tool
    #[arg(long, value_name = "DIR")]
    flows: Option<PathBuf>,
    /// The longest that an approval, selection or proposal stays open [default: 86400]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    review_expire: Option<Duration>,
    /// Let an agent's HTML load images, styles, fonts and scripts from this site
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
    display_origin: Vec<Origin>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let listen = args.flags.http.listen();
    let mut options = args.flags.into_options()?;
    options.review_expire = args.review_expire.unwrap_or(options.review_expire);
    options.display_origins = args.display_origin;
    if !args.tools.is_empty() {
        options.tools = Listed::only(&args.tools).map_err(|why| anyhow!("--tools: {why}"))?;
    }
    if let Some(folder) = &args.flows {
        options.load_flows(folder)?;
    }
    start(options, Role::Serve, listen).await
}

/// Runs the gateway until it is done.
pub(crate) async fn start(options: Options, role: Role, listen: Option<Listen>) -> anyhow::Result<ExitCode> {
    let gateway = running::Gateway {
        pid: std::process::id(),
        command: if matches!(role, Role::Serve) { "serve" } else { "wrap" }.into(),
        name: options.name.clone(),
        folder: std::env::current_dir().unwrap_or_default(),
        config: options.config_file(),
        started_at: timestamp(SystemTime::now()),
    };
    // A node on PostgreSQL need have no data folder. Without an entry, only `mayi status` misses this process.
    let home = options.store.home().filter(|home| !options.store.is_networked() || home.path().exists());
    let _entry = home.and_then(|home| gateway.register(home).ok());
    match listen {
        Some(at) => listen::run(options, role, at).await?,
        None => {
            let (ends, _mode) = pipes::open();
            mayi_gateway::on_stdio(options, role, ends, stdio::stop_signal()?).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}
