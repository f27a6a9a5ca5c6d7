//! `mayi install` and `mayi uninstall`.

mod backup;
mod change;
mod entry;
mod file;
mod format;
mod hosts;
mod limit;
mod plan;
mod remote;
mod restore;
mod show;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use inquire::Confirm;

use self::change::Change;
use self::entry::Wrapper;
use self::hosts::{Host, Scope};
use crate::inbox::terminal::{is_attended, print};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi install claude-desktop
  mayi install codex --serve
  mayi install vscode --scope project --dry-run")]
pub(crate) struct InstallArgs {
    #[command(flatten)]
    target: Target,
    /// Also add `mayi serve`, whose tools let the agent ask you
    #[arg(long)]
    serve: bool,
    /// Also wrap remote servers that have no header; mayi then signs in, in place of the host
    #[arg(long)]
    oauth: bool,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  mayi uninstall claude-desktop
  mayi uninstall vscode --scope project --dry-run")]
pub(crate) struct UninstallArgs {
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
struct Target {
    /// The host whose config is to change
    host: Host,
    /// Which of the host's configs
    #[arg(long, value_enum, default_value = "user")]
    scope: Scope,
    /// A config in another place
    #[arg(long, value_name = "FILE", conflicts_with = "scope")]
    file: Option<PathBuf>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
    /// Make the change without asking
    #[arg(long, conflicts_with = "dry_run")]
    yes: bool,
}

pub(crate) fn install(args: InstallArgs) -> anyhow::Result<ExitCode> {
    let InstallArgs { target, serve, oauth } = args;
    let binary = std::env::current_exe().context("cannot find this binary's path")?;
    let binary = binary.to_str().context("this binary's path is not UTF-8")?.to_owned();
    let wrapper = Wrapper { host: target.host, binary, oauth };
    let files = target.files(serve)?;
    let changes = plan_each(&files, |file| Change::install(file, &wrapper, serve && file == files[0]))?;
    if target.scope == Scope::Project {
        print("The entries will name this machine's mayi. Mind that before you commit them.\n")?;
    }
    target.carry_out(&changes, "there is no terminal to ask at; pass --yes to make this change")
}

pub(crate) fn uninstall(UninstallArgs { target }: UninstallArgs) -> anyhow::Result<ExitCode> {
    let changes = plan_each(&target.files(false)?, |file| Change::uninstall(file, target.host))?;
    // An agent may read this, so it does not name the way around.
    target.carry_out(&changes, "this takes the gate away, so a person must run it at a terminal")
}

fn plan_each(
    files: &[PathBuf],
    plan: impl Fn(&Path) -> anyhow::Result<Change>,
) -> anyhow::Result<Vec<Change>> {
    files.iter().map(|file| plan(file).with_context(|| file.display().to_string())).collect()
}

impl Target {
    /// The configs that exist. There is at least one, unless it `may_create` it.
    fn files(&self, may_create: bool) -> anyhow::Result<Vec<PathBuf>> {
        let mut known = match &self.file {
            Some(file) => vec![file.clone()],
            None => self.host.files(self.scope)?,
        };
        if known.iter().any(|file| file.exists()) {
            known.retain(|file| file.exists());
        } else if may_create {
            known.truncate(1);
        } else {
            let places: Vec<_> = known.iter().map(|file| file.display().to_string()).collect();
            bail!(
                "found no config of {} at {}; see --scope and --file",
                self.host.title(),
                places.join(" or ")
            );
        }
        Ok(known)
    }

    fn carry_out(&self, changes: &[Change], unattended: &str) -> anyhow::Result<ExitCode> {
        for change in changes {
            print(&format!("{}\n", change.path.display()))?;
            change.steps.iter().try_for_each(|(name, step)| print(&show::step(self.host, name, step)))?;
        }
        if changes.iter().all(Change::is_empty) {
            print("Nothing to change.\n")?;
            return Ok(ExitCode::SUCCESS);
        }
        if self.dry_run {
            print("This was a dry run. Nothing was changed.\n")?;
            return Ok(ExitCode::SUCCESS);
        }
        if !self.yes {
            ensure!(is_attended(), "nothing was changed: {unattended}");
            if Confirm::new("Make this change?").with_default(false).prompt_skippable()? != Some(true) {
                print("Nothing was changed.\n")?;
                return Ok(ExitCode::FAILURE);
            }
        }
        for change in changes.iter().filter(|change| !change.is_empty()) {
            let backup = change.make().with_context(|| format!("cannot change {}", change.path.display()))?;
            if let Some(backup) = backup {
                print(&format!("Backup: {}\n", backup.display()))?;
            }
        }
        print(&format!("Done. Restart {}.\n", self.host.title()))?;
        Ok(ExitCode::SUCCESS)
    }
}
