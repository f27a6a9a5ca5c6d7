//! The files by which an agent could lift its own gate: mayi's config, its data, and the hosts' hook settings.

use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::inspect::arguments::{LIST_SEPARATORS, Reading};
use crate::inspect::paths::destination;

/// Files that count wherever they are, since another mayi or a host may read them.
const FILES: [&str; 4] = ["mayi.toml", ".mcp.json", ".claude.json", "managed-settings.json"];
/// The hosts' folders, in a home or a project. What lies deeper in them may be an ordinary project.
const FOLDERS: [&str; 3] = [".claude", ".codex", ".gemini"];
/// How another program would be told to run mayi.
const MAYI_COMMANDS: [&str; 7] =
    ["mayi inbox", "mayi grants", "mayi install", "mayi uninstall", "mayi store", "mayi notify", "mayi-mcp"];
/// The variables that move those folders.
const VARIABLES: [&str; 3] = ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"];

/// The places that this process knows of, with their links resolved.
pub(in crate::gate) struct Protected(Vec<PathBuf>);

impl Protected {
    pub(super) fn of(context: &Context) -> Self {
        let data = context.store.home().and_then(|home| std::path::absolute(home.path()).ok());
        let hosts = VARIABLES.iter().filter_map(std::env::var_os).flat_map(|folder| {
            ["settings.json", "hooks.json", "config.toml"].map(|file| Path::new(&folder).join(file))
        });
        Self::new(context.config.current().file.iter().cloned().chain(data).chain(hosts))
    }

    pub(in crate::gate) fn new(places: impl Iterator<Item = PathBuf>) -> Self {
        Self(places.filter_map(|place| destination(&place)).collect())
    }

    /// Whether a call names such a file, or a folder that holds one. `code` is its text, if mayi cannot read it.
    pub(super) fn is_touched(&self, reading: &Reading, base: &Path, code: Option<&str>) -> bool {
        let unknown = reading.unknown.values().flatten().cloned();
        let lines: Vec<_> = reading.commands.iter().map(|line| line.text()).chain(unknown).collect();
        let scripts = lines.iter().chain(&reading.sql).map(String::as_str).chain(code);
        let is_separator = |c: char| c.is_whitespace() || "\"'`=:,;()<>|&\\".contains(c);
        // A slash by itself divides.
        let words = scripts.flat_map(|text| text.split(is_separator)).filter(|it| !["", "/"].contains(it));
        let runs_mayi = |line: &String| {
            let mut programs =
                line.split([';', '|', '&', '\n']).filter_map(|part| part.split_whitespace().next());
            programs.any(|program| program.rsplit('/').next() == Some("mayi"))
                || MAYI_COMMANDS.iter().any(|it| line.contains(it))
        };
        let paths = reading.paths.iter().map(|(_, path)| path).chain(&reading.possible_paths);
        let items = reading.paths.iter().flat_map(|(_, path)| path.split(LIST_SEPARATORS).skip(1));
        let mut named = paths.map(String::as_str).chain(items.filter(|it| !it.is_empty())).chain(words);
        // A call may work in a folder that holds the config, as long as it does not name that.
        self.holds(base, false)
            || lines.iter().any(runs_mayi)
            || named.any(|path| self.holds(&from(base, path), true))
    }

    pub(in crate::gate) fn holds(&self, written: &Path, counts_parents: bool) -> bool {
        let real = destination(written);
        [Some(written), real.as_deref()].into_iter().flatten().any(|path| {
            let is_known = |place: &PathBuf| {
                path.starts_with(place) || (counts_parents && path.is_absolute() && place.starts_with(path))
            };
            is_named(path, &FILES)
                || path.ancestors().take(2).any(|part| is_named(part, &FOLDERS))
                || self.0.iter().any(is_known)
        })
    }
}

fn from(base: &Path, path: &str) -> PathBuf {
    let in_home = ["~/", "$HOME/"].iter().find_map(|start| path.strip_prefix(start));
    match (in_home, std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}

/// Some file systems ignore case.
fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|it| name.eq_ignore_ascii_case(it)))
}
