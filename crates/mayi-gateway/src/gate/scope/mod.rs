//! The sets of calls that a call belongs to, each of which a person can grant.
//!
//! A scope that is too wide runs calls that nobody meant, so a call that is unclear gets only the narrowest,
//! or none.

mod protected;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use mayi_core::Digest;
use mayi_core::extras::Scope;
use mayi_core::json::Exact;
use serde_json::{Value, json};

pub(super) use self::protected::Protected;
use super::approval::Case;
use crate::inspect::arguments::{self, Reading};
use crate::inspect::commands::{Command, Place};
use crate::inspect::paths::{self, Project};
use crate::inspect::{names, sql};
use crate::upstream::Tool;

/// Where a call is made.
struct Surroundings {
    /// The folders that may be its project. A remote server has none.
    folders: Vec<PathBuf>,
    /// The folder in which it runs, if that is known.
    working_folder: Option<PathBuf>,
    protected: Protected,
}

/// A call, with its arguments sorted.
struct Subject<'a> {
    tool: &'a str,
    arguments: &'a Exact,
    reading: Reading,
    is_local: bool,
    is_destructive: bool,
    project: Option<Project>,
    /// Where its relative paths start. Empty for a remote server.
    base: PathBuf,
}

/// Narrowest first, with one default. Empty if no grant may cover the call.
pub(super) fn of(case: &Case<'_>, tool: &Tool) -> Vec<Scope> {
    let (folders, working_folder) = case.gate.guarded.folders();
    let schema = tool.input_schema().unwrap_or_default();
    // Only if the server says so. The specification's default would make nearly every tool so.
    let definition = serde_json::from_str::<Value>(&tool.definition).unwrap_or_default();
    let is_destructive = definition["annotations"]["destructiveHint"] == true;
    let description = tool.description.as_deref().unwrap_or_default();
    scopes(
        &arguments::Tool { name: &case.approval.tool, description, schema: &schema, is_destructive },
        &case.approval.arguments,
        &Surroundings { folders, working_folder, protected: Protected::of(&case.gate.context) },
    )
}

fn scopes(tool: &arguments::Tool<'_>, arguments: &Exact, surroundings: &Surroundings) -> Vec<Scope> {
    let Ok(values) = serde_json::from_str::<Value>(&arguments.to_string()) else { return Vec::new() };
    let call = Subject {
        is_destructive: tool.is_destructive,
        ..Subject::new(tool.name, arguments, Reading::of(tool, &values), surroundings)
    };
    let code = call.reading.has_code.then(|| arguments.to_string());
    if call.reading.is_unclear
        || surroundings.protected.is_touched(&call.reading, &call.base, code.as_deref())
    {
        return Vec::new();
    }
    let wider = if !call.reading.commands.is_empty() {
        call.for_commands()
    } else if !call.reading.sql.is_empty() {
        Some(call.for_sql())
    } else if call.reading.folder.is_some() || !call.reading.paths.is_empty() {
        call.for_paths()
    } else {
        Some(call.for_tool())
    };
    let Some(wider) = wider else { return Vec::new() };
    let exact = Scope { is_default: wider.iter().all(|scope| !scope.is_default), ..call.exact() };
    [vec![exact], wider].concat()
}

/// A key, from whatever the calls of a scope have in common.
fn key(shared: Value) -> Digest {
    Digest::of(&[&Exact::parse(&shared.to_string()).map_or_else(|_| shared.to_string(), |it| it.canonical())])
}

impl<'a> Subject<'a> {
    fn new(tool: &'a str, arguments: &'a Exact, reading: Reading, surroundings: &Surroundings) -> Self {
        let is_local = !surroundings.folders.is_empty();
        let start = surroundings.working_folder.as_ref().or(surroundings.folders.first());
        let base = start.cloned().unwrap_or_default().join(reading.folder.as_deref().unwrap_or_default());
        let mut call =
            Self { tool, arguments, reading, is_local, is_destructive: false, project: None, base };
        if is_local {
            call.project = call.find_project(&surroundings.folders);
        }
        call
    }

    /// The innermost of the server's folders that holds what the call names. Failing that, the repository
    /// that does.
    fn find_project(&self, folders: &[PathBuf]) -> Option<Project> {
        let first_path = self.reading.paths.first().filter(|_| self.reading.commands.is_empty());
        let named = paths::destination(&self.base.join(first_path.map_or("", |(_, path)| path)))?;
        let known = folders.iter().filter_map(|folder| Project::unless_too_wide(folder));
        let holding = known.filter(|project| named.starts_with(project.path()));
        holding.max_by_key(|project| project.path().as_os_str().len()).or_else(|| {
            let repository = named.ancestors().find(|folder| folder.join(".git").exists());
            let folder = repository.or(self.reading.folder.as_ref().map(|_| self.base.as_path()))?;
            Project::unless_too_wide(folder).filter(|project| !paths::has_hidden_part(project.path()))
        })
    }

    /// Where the call's own folder leads, if that is harmless.
    fn folder_in(&self, project: &Project) -> Option<PathBuf> {
        let written = self.reading.folder.as_deref().unwrap_or_default();
        paths::is_plain(written).then(|| project.locate(self.base.to_str()?, project.path()))?
    }

    /// Whether the texts that may be paths would all be harmless as such.
    fn has_no_stray_path(&self) -> bool {
        let is_harmless = |text: &String| paths::would_stay_inside(text, self.project.as_ref(), &self.base);
        self.reading.possible_paths.iter().all(is_harmless)
    }

    /// What a scope keeps as it is in this call, for its key.
    fn fixed(&self) -> Value {
        json!([self.reading.switches, self.reading.unknown])
    }

    /// The same, for its sentence.
    fn fixed_in_words(&self) -> String {
        let same = self.reading.unknown.keys().map(|name| format!("the same {name}"));
        let all: Vec<_> = self.reading.switches.iter().cloned().chain(same).collect();
        if all.is_empty() { String::new() } else { format!(", with {}", all.join(", ")) }
    }

    fn exact(&self) -> Scope {
        let Reading { paths, commands, others, .. } = &self.reading;
        // The same text may come to lead elsewhere.
        let leads_to =
            |path: &str| paths::destination(&self.base.join(path)).map(|it| it.display().to_string());
        let places: Vec<_> = paths.iter().map(|(_, path)| leads_to(path)).chain([leads_to("")]).collect();
        if commands.is_empty() {
            let words = format!("calls of {} with exactly these arguments", self.tool);
            return Scope::new("exact", key(json!(["exact", self.arguments.canonical(), places])), words);
        }
        // A host words a new description for each call of the same command.
        let shared =
            json!(["exact", format!("{commands:?}"), self.reading.folder, self.reading.sql, others, places]);
        let lines: Vec<_> = commands.iter().map(|line| format!("`{}`", line.text())).collect();
        Scope::new("exact", key(shared), format!("exactly the command {}", lines.join(" and ")))
    }

    fn for_commands(&self) -> Option<Vec<Scope>> {
        let folder = match &self.project {
            Some(project) => self.folder_in(project)?,
            None => PathBuf::new(),
        };
        let place = Place { project: self.project.as_ref(), folder: &folder };
        let mut commands = Vec::new();
        for line in &self.reading.commands {
            commands.extend(line.commands(place)?);
        }
        // It runs in a home or in `/`, where a relative path may lead anywhere.
        let is_anywhere = self.is_local && self.project.is_none();
        if is_anywhere || !self.reading.sql.is_empty() || commands.iter().any(|it| it.name.is_none()) {
            return Some(Vec::new());
        }
        let (root, within) = match &self.project {
            Some(project) => (project.path(), project.path().display().to_string()),
            None => (self.base.as_path(), "the same folder".into()),
        };
        let others = if self.reading.others.is_empty() { "" } else { ", with the same other arguments" };
        let scope = |name: &str, name_of: fn(&Command) -> Option<&String>| {
            let mut parts: Vec<_> =
                commands.iter().filter_map(name_of).map(|name| format!("`{name}`")).collect();
            parts.sort();
            parts.dedup();
            let after = format!(
                " in {within}{others}, unless a command names a hidden or outside path, redirects, or has a flag \
                 that writes or runs something"
            );
            let key = key(json!(["command", root.display().to_string(), self.reading.others])).to_string();
            Scope { name: name.into(), key, parts, words: [String::new(), after], is_default: false }
        };
        let usual = Scope { is_default: true, ..scope("command", |command| command.name.as_ref()) };
        let wide = scope("subcommand", |command| command.wide_name.as_ref().or(command.name.as_ref()));
        Some(if wide.parts == usual.parts { vec![usual] } else { vec![usual, wide] })
    }

    fn for_sql(&self) -> Vec<Scope> {
        let Reading { sql, others, folder, .. } = &self.reading;
        if !sql.iter().all(|text| sql::is_read_only(text)) {
            return Vec::new();
        }
        let same = if others.is_empty() { "" } else { ", and the same other arguments" };
        let words = format!("calls of {} with SQL that only reads{same}", self.tool);
        vec![Scope {
            is_default: true,
            ..Scope::new("read-only", key(json!(["sql", others, folder])), words)
        }]
    }

    fn for_paths(&self) -> Option<Vec<Scope>> {
        let Reading { paths, has_prose, has_code, folder, .. } = &self.reading;
        if let Some(scopes) = self.project.as_ref().and_then(|project| self.for_paths_in(project)) {
            return Some(scopes);
        }
        let is_hidden = |path: &str| {
            let real = paths::destination(&self.base.join(path)).unwrap_or_else(|| path.into());
            let own_part = self.project.as_ref().and_then(|project| real.strip_prefix(project.path()).ok());
            paths::has_hidden_part(own_part.unwrap_or(&real))
        };
        if paths.iter().any(|(_, path)| is_hidden(path)) || is_hidden("") {
            // Hidden files hold secrets and hooks. Putting anything there is asked about every time.
            let has_source = paths.iter().any(|(name, _)| *name != paths[0].0);
            return (!has_prose && !has_code && !has_source).then(Vec::new);
        }
        if *has_code || !self.has_no_stray_path() {
            return Some(Vec::new());
        }
        if !self.is_local && folder.is_none() && paths.iter().all(|(_, path)| paths::stays_below(path)) {
            let words = format!(
                "calls of {} on any relative path that is not hidden{}",
                self.tool,
                self.fixed_in_words()
            );
            let scope = Scope::new("project", key(json!(["relative", self.fixed()])), words);
            return Some(vec![Scope { is_default: !names::is_weighty(self.tool), ..scope }]);
        }
        // Outside any project, a person can widen the grant to the folder.
        let parent = paths.first().and_then(|(_, path)| Path::new(path).parent());
        let outside = parent.and_then(Project::unless_too_wide).filter(|_| self.project.is_none());
        let scopes = outside.and_then(|folder| self.for_paths_in(&folder)).unwrap_or_default();
        let as_folder = |scope| Scope { name: "folder".into(), is_default: false, ..scope };
        Some(scopes.into_iter().last().map(as_folder).into_iter().collect())
    }

    /// One scope for each folder from the call's own up to the project. `None` unless all its paths are plainly
    /// inside.
    fn for_paths_in(&self, project: &Project) -> Option<Vec<Scope>> {
        let Reading { paths, has_code, folder, .. } = &self.reading;
        let base = match folder {
            Some(_) => self.folder_in(project)?,
            None => self.base.clone(),
        };
        let located: Option<Vec<_>> = paths.iter().map(|(_, path)| project.locate(path, &base)).collect();
        let located = located.filter(|_| !has_code && self.has_no_stray_path())?;
        let mut common = match folder {
            Some(_) => base,
            None => located.first()?.parent()?.to_path_buf(),
        };
        while !located.iter().all(|path| path.starts_with(&common)) && common.pop() {}
        if !common.starts_with(project.path()) {
            common = project.path().into();
        }
        let mut scopes = Vec::new();
        for folder in common.ancestors().take_while(|folder| folder.starts_with(project.path())) {
            let is_project = folder == project.path();
            let name = match (is_project, scopes.is_empty()) {
                (true, _) => "project",
                (false, true) => "folder",
                (false, false) => "",
            };
            // To delete or move the folder itself would reach its hidden files too.
            let names_it = located.iter().any(|path| path == folder);
            scopes.push(Scope {
                name: name.into(),
                key: key(json!(["under", folder.display().to_string(), self.fixed()])).to_string(),
                parts: if names_it { vec![" and on that folder itself".into()] } else { Vec::new() },
                words: [
                    format!(
                        "calls of {} on anything under {} that is not hidden",
                        self.tool,
                        folder.display()
                    ),
                    self.fixed_in_words(),
                ],
                is_default: is_project && !names::is_weighty(self.tool),
            });
        }
        Some(scopes)
    }

    fn for_tool(&self) -> Vec<Scope> {
        if !self.has_no_stray_path() {
            return Vec::new();
        }
        let words = match self.fixed_in_words() {
            none if none.is_empty() => {
                format!("calls of {} with other values, but no option switched on", self.tool)
            }
            fixed => format!("calls of {}{fixed}, and any other values", self.tool),
        };
        let similar = Scope {
            is_default: !names::is_weighty(self.tool) && !self.reading.has_code && !self.is_destructive,
            ..Scope::new("similar", key(json!(["similar", self.fixed()])), words)
        };
        vec![similar, Scope::new(Scope::TOOL, Scope::TOOL, format!("every call of {}", self.tool))]
    }
}
