//! `mayi demo`: an agent, the real gate and a small server, all from this binary.

mod agent;
mod person;
mod server;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context as _;
use mayi_core::text::visible_line;
use serde_json::{Value, json};

use self::agent::Agent;
use crate::inbox::terminal::print;
use crate::stdio::stop_signal;

const NOTE: &str = "Hello from the mayi demo.\nThis file exists because a person said yes.";
/// The page ends with the demo, and must first tell the browser that its decision was recorded.
const PAGE_GRACE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi demo
  mayi demo --no-open")]
pub(crate) struct Args {
    /// Do not open the browser
    #[arg(long)]
    no_open: bool,
    /// Let a command without a terminal decide
    #[arg(long)]
    allow_scripts: bool,
    /// Be the demo's MCP server, on this folder
    #[arg(long, hide = true, value_name = "DIR")]
    server: Option<PathBuf>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<ExitCode> {
    if let Some(folder) = &args.server {
        server::run(folder)?;
        return Ok(ExitCode::SUCCESS);
    }
    let stop = stop_signal()?;
    // The gate would turn an unusable data folder into a refusal, and the demo would seem to have worked.
    crate::settings::store()?.open(1).await?;
    let folder = tempfile::Builder::new().prefix("mayi-demo-").tempdir().context("cannot make a folder")?;
    let mut agent = Agent::start(&args, folder.path())?;
    let ended = tokio::select! {
        biased;
        () = stop => Ok(ExitCode::from(130)),
        played = play(&mut agent, &args, folder.path()) => played.map(|()| ExitCode::SUCCESS),
    };
    agent.leave().await;
    ended
}

async fn play(agent: &mut Agent, args: &Args, folder: &Path) -> anyhow::Result<()> {
    print("An agent is working in a temporary folder, through `mayi wrap`.\n\n")?;
    agent.initialize().await?;

    print("1. It calls list_files. That tool is read-only, so nobody is asked.\n")?;
    report(&agent.call("list_files", &json!({})).await?)?;

    print("2. It calls write_file. mayi holds the call until you decide.\n\n")?;
    let path = folder.join(server::FILE);
    let arguments = json!({ "path": path.to_string_lossy(), "content": NOTE });
    let result = tokio::select! {
        result = agent.call("write_file", &arguments) => result?,
        Err(error) = person::ask(&arguments, args.allow_scripts) => return Err(error),
    };
    print("\n")?;
    report(&result)?;

    // The disk is the witness, whatever the result claims.
    match std::fs::read_to_string(&path) {
        Ok(text) => {
            print(&format!("3. On disk: {} was written.\n", server::FILE))?;
            text.lines().try_for_each(|line| print(&format!("   │ {line}\n")))?;
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            print(&format!("3. On disk: {} was not written.\n", server::FILE))?;
        }
        Err(error) => return Err(error).context("cannot look at the demo's folder"),
    }
    print("\n`mayi audit` shows the record. To guard a real server, start it as:\n  mayi wrap -- COMMAND\n")?;
    tokio::time::sleep(PAGE_GRACE).await;
    Ok(())
}

fn report(result: &Value) -> std::io::Result<()> {
    let text = result["content"][0]["text"].as_str().unwrap_or_default();
    print(&format!("   The agent is told: {}\n\n", visible_line(text)))
}
