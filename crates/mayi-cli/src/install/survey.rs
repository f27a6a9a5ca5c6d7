//! What is installed where. It only reads.

use std::path::{Path, PathBuf};

use clap::ValueEnum as _;
use serde::Serialize;

use super::hosts::{Host, Scope};
use super::plan::{Plan, Step};
use super::{entry, file};

/// One config file of a host's.
#[derive(Serialize)]
pub(crate) struct Installation {
    pub(crate) host: &'static str,
    pub(crate) file: PathBuf,
    /// The names of the servers that it starts through mayi, and of the others.
    pub(crate) wrapped: Vec<String>,
    pub(crate) unwrapped: Vec<String>,
    /// Whether it has mayi's hooks.
    pub(crate) hooks: bool,
    /// Why it cannot be read.
    pub(crate) error: Option<String>,
    #[serde(skip)]
    pub(super) place: (Host, Scope),
}

impl Installation {
    /// The command that deals with its servers that are not wrapped, if it has any.
    pub(crate) fn remedy(&self) -> Option<String> {
        let (host, scope) = self.place;
        let scope = if scope == Scope::Project { " --scope project" } else { "" };
        let host = host.to_possible_value().filter(|_| !self.unwrapped.is_empty())?;
        Some(format!("mayi install {}{scope}", host.get_name()))
    }
}

/// The user's configs and those in the current folder, if they have servers or mayi's hooks.
pub(crate) fn survey() -> Vec<Installation> {
    let mut found = Vec::<Installation>::new();
    for (&host, scope) in
        Host::value_variants().iter().flat_map(|it| [(it, Scope::User), (it, Scope::Project)])
    {
        let hooks_file = host.hooks_file(scope).ok().flatten();
        for file in host.files(scope).unwrap_or_default().into_iter().chain(hooks_file) {
            if !file.exists() || found.iter().any(|it| it.file == file) {
                continue;
            }
            let mut installation = Installation {
                host: host.title(),
                file: file.clone(),
                wrapped: Vec::new(),
                unwrapped: Vec::new(),
                hooks: false,
                error: None,
                place: (host, scope),
            };
            installation.error = read(host, &file, &mut installation).err().map(|error| format!("{error:#}"));
            found.push(installation);
        }
    }
    found.retain(|it| it.hooks || it.error.is_some() || !it.wrapped.is_empty() || !it.unwrapped.is_empty());
    found
}

fn read(host: Host, path: &Path, installation: &mut Installation) -> anyhow::Result<()> {
    let config = host.format(path).read(&file::read(path)?.unwrap_or_default())?;
    let of_projects = config["projects"].as_object().into_iter().flat_map(|projects| projects.values());
    let tables =
        [&config].into_iter().chain(of_projects).filter_map(|it| it[host.table(path, &config)].as_object());
    for (name, entry) in tables.flatten() {
        let words = entry.as_object().and_then(entry::words).unwrap_or_default();
        let command = Path::new(entry["command"].as_str().unwrap_or_default());
        let runs_mayi =
            entry.as_object().is_some_and(|it| entry::is_mayi(command, it)) || entry::mark(&words).is_some();
        let list = if runs_mayi { &mut installation.wrapped } else { &mut installation.unwrapped };
        if !list.contains(name) {
            list.push(name.clone());
        }
    }
    let steps = Plan::uninstall(host, path, config).steps;
    installation.hooks = steps.iter().any(|(_, step)| matches!(step, Step::Hooks { .. }));
    Ok(())
}
