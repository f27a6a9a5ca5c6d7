//! `mayi install` and `mayi uninstall`.

mod backup;
mod change;
mod entry;
mod file;
mod format;
mod hooks;
mod hosts;
mod lasting;
mod limit;
mod own_config;
mod plan;
mod remote;
mod restore;
mod show;
mod survey;
mod variables;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, bail, ensure};
use inquire::Confirm;

use self::change::{Additions, Change};
use self::entry::Wrapper;
use self::hosts::{Host, Scope};
use self::lasting::Binary;
pub(crate) use self::survey::{Installation, survey};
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
    /// Leave the host's hooks alone. It then asks in its own prompt too, and its own tools meet no rules
    #[arg(long)]
    no_hooks: bool,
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
    let InstallArgs { target, serve, oauth, no_hooks } = args;
    let binary = Binary::find()?;
    let path = binary.path.to_str().context("this binary's path is not UTF-8")?;
    let wrapper = Wrapper { host: target.host, binary: path.into(), oauth };
    let hooks_file = if no_hooks { None } else { target.file_for_new_hooks()? };
    let files = target.files(serve, hooks_file.as_deref())?;
    let changes = plan_each(&files, |file| {
        let additions =
            Additions { serve: serve && file == files[0], hooks: Some(file) == hooks_file.as_deref() };
        Change::install(file, &wrapper, additions)
    })?;
    if target.scope == Scope::Project {
        print("The entries will name this machine's mayi. Mind that before you commit them.\n")?;
    }
    target.show(&changes)?;
    if target.scope == Scope::User && target.file.is_none() {
        for project in survey().iter().filter(|it| it.place == (target.host, Scope::Project)) {
            if let Some(command) = project.remedy() {
                print(&format!(
                    "{} has servers too. To wrap those, run `{command}`.\n",
                    project.file.display()
                ))?;
            }
        }
    }
    if changes.iter().any(Change::has_hooks) {
        print(&hooks::consequences(target.host))?;
    }
    let config = own_config::missing().filter(|_| changes.iter().any(|change| !change.is_empty()));
    if let Some(path) = &config {
        print(&format!(
            "{} will be your config. It has no rules yet, and records every call.\n",
            path.display()
        ))?;
    }
    // An upgrade changes the binary alone.
    match binary.describe() {
        Some(copying) => print(&copying)?,
        None if changes.iter().all(Change::is_empty) => return nothing_to_change(),
        None => {}
    }
    if let Some(status) = target.confirm("there is no terminal to ask at; pass --yes to make this change")? {
        return Ok(status);
    }
    binary.put_in_place()?;
    if let Some(path) = &config {
        own_config::write(path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    target.carry_out(&changes)
}

pub(crate) fn uninstall(UninstallArgs { target }: UninstallArgs) -> anyhow::Result<ExitCode> {
    let hooks_file = target.hooks_file()?.filter(|file| file.exists());
    let files = target.files(false, hooks_file.as_deref())?;
    let changes = plan_each(&files, |file| Change::uninstall(file, target.host))?;
    target.show(&changes)?;
    if changes.iter().all(Change::is_empty) {
        return nothing_to_change();
    }
    // An agent may read this, so it does not name the way around.
    match target.confirm("this takes the gate away, so a person must run it at a terminal")? {
        Some(status) => Ok(status),
        None => target.carry_out(&changes),
    }
}

fn nothing_to_change() -> anyhow::Result<ExitCode> {
    print("Nothing to change.\n")?;
    Ok(ExitCode::SUCCESS)
}

fn plan_each(
    files: &[PathBuf],
    plan: impl Fn(&Path) -> anyhow::Result<Change>,
) -> anyhow::Result<Vec<Change>> {
    files.iter().map(|file| plan(file).with_context(|| file.display().to_string())).collect()
}

impl Target {
    /// A config in another place does not say where its hooks are.
    fn hooks_file(&self) -> anyhow::Result<Option<PathBuf>> {
        if self.file.is_some() { Ok(None) } else { self.host.hooks_file(self.scope) }
    }

    /// The user's hooks run in every project. A second set would ask everything twice.
    fn file_for_new_hooks(&self) -> anyhow::Result<Option<PathBuf>> {
        if self.scope == Scope::Project
            && let Some(users) = self.host.hooks_file(Scope::User)?
            && Change::uninstall(&users, self.host).is_ok_and(|change| change.has_hooks())
        {
            return Ok(None);
        }
        self.hooks_file()
    }

    /// The configs of servers that exist, and then the file for hooks. If it `may_create` one, there is one.
    fn files(&self, may_create: bool, hooks_file: Option<&Path>) -> anyhow::Result<Vec<PathBuf>> {
        let mut known = match &self.file {
            Some(file) => vec![file.clone()],
            None => self.host.files(self.scope)?,
        };
        if known.iter().any(|file| file.exists()) {
            known.retain(|file| file.exists());
        } else if may_create {
            known.truncate(1);
        } else if hooks_file.and_then(Path::parent).is_some_and(Path::exists) {
            // The host is here, and has no servers.
            known.clear();
        } else {
            let places: Vec<_> = known.iter().map(|file| file.display().to_string()).collect();
            bail!(
                "found no config of {} at {}; see --scope and --file",
                self.host.title(),
                places.join(" or ")
            );
        }
        if let Some(file) = hooks_file.map(PathBuf::from).filter(|file| !known.contains(file)) {
            known.push(file);
        }
        Ok(known)
    }

    fn show(&self, changes: &[Change]) -> anyhow::Result<()> {
        for change in changes {
            print(&format!("{}\n", change.path.display()))?;
            change.steps.iter().try_for_each(|(name, step)| print(&show::step(self.host, name, step)))?;
        }
        Ok(())
    }

    /// Returns the status to exit with, if the change is not to be made.
    fn confirm(&self, unattended: &str) -> anyhow::Result<Option<ExitCode>> {
        if self.dry_run {
            print("This was a dry run. Nothing was changed.\n")?;
            return Ok(Some(ExitCode::SUCCESS));
        }
        if !self.yes {
            ensure!(is_attended(), "nothing was changed: {unattended}");
            if Confirm::new("Make this change?").with_default(false).prompt_skippable()? != Some(true) {
                print("Nothing was changed.\n")?;
                return Ok(Some(ExitCode::FAILURE));
            }
        }
        Ok(None)
    }

    fn carry_out(&self, changes: &[Change]) -> anyhow::Result<ExitCode> {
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
