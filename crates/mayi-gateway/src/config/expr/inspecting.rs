//! The tests that look into a path, a command, SQL or text. Grants use the same readings.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, Value};
use regex::{Regex, RegexBuilder};

use super::builtins::{invalid, of_kind};
use crate::inspect::commands::{Line, Place};
use crate::inspect::paths::{self, Project};
use crate::inspect::sql;
use crate::sync::lock;

/// A pattern may come from an argument, so neither one nor all of them may grow without bound.
const LARGEST_REGEX: usize = 1 << 20;
const MOST_REGEXES: usize = 1_024;

pub(super) fn add_to(env: &mut Environment<'static>) {
    env.add_function("under", under);
    env.add_test("under", under);
    env.add_test("inside", inside);
    env.add_test("running", running);
    env.add_test("read_only_sql", |sql: Value| Ok::<_, Error>(sql::is_read_only(&text(sql, "the SQL")?)));
    env.add_test("matching_regex", |value: Value, pattern: &str| {
        Ok::<_, Error>(regex(pattern).map_err(invalid)?.is_match(&text(value, "what is matched")?))
    });
}

fn text(value: Value, name: &str) -> Result<String, Error> {
    Ok(of_kind(value, ValueKind::String, name)?.as_str().unwrap_or_default().into())
}

fn texts(value: &Value, name: &str) -> Result<Vec<String>, Error> {
    if value.kind() == ValueKind::String {
        return Ok(vec![text(value.clone(), name)?]);
    }
    of_kind(value.clone(), ValueKind::Seq, name)?.try_iter()?.map(|item| text(item, name)).collect()
}

fn under(path: Value, folder: Value) -> Result<bool, Error> {
    paths::is_under(text(path, "the path")?.as_ref(), text(folder, "the folder")?.as_ref()).map_err(invalid)
}

fn project(folder: Value) -> Result<Project, Error> {
    let folder = text(folder, "the folder")?;
    Project::at(folder.as_ref()).ok_or_else(|| invalid("the folder is relative, or cannot be followed"))
}

/// Like `under`, and false for anything hidden.
fn inside(path: Value, folder: Value) -> Result<bool, Error> {
    let is_under = under(path.clone(), folder.clone())?;
    let project = project(folder)?;
    Ok(is_under && project.locate(&text(path, "the path")?, project.path()).is_some())
}

fn running(command: Value, allowed: Value, folder: Option<Value>) -> Result<bool, Error> {
    let line = match command.as_str() {
        Some(line) => Line::Text(line.into()),
        None => Line::Words(texts(&command, "the command")?),
    };
    let allowed = texts(&allowed, "the list of commands")?;
    let project = folder.map(project).transpose()?;
    let place =
        Place { project: project.as_ref(), folder: project.as_ref().map_or(Path::new(""), Project::path) };
    let Some(commands) = line.commands(place) else { return Ok(false) };
    Ok(commands.iter().all(|command| allowed.iter().any(|start| command.starts_with(start))))
}

/// It must match the whole text, and its `.` matches a line break too.
pub(super) fn regex(pattern: &str) -> Result<Regex, String> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Regex>>> = LazyLock::new(Mutex::default);
    if let Some(known) = lock(&COMPILED).get(pattern) {
        return Ok(known.clone());
    }
    let build = |pattern: &str| {
        let built = RegexBuilder::new(pattern).dot_matches_new_line(true).size_limit(LARGEST_REGEX).build();
        built.map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the regular expression is not valid: {cause}")
        })
    };
    // By itself first, or `a)|(b` would escape the anchors.
    build(pattern)?;
    let whole = build(&format!(r"\A(?:{pattern})\z"))?;
    let mut compiled = lock(&COMPILED);
    if compiled.len() == MOST_REGEXES {
        compiled.clear();
    }
    compiled.insert(pattern.into(), whole.clone());
    Ok(whole)
}
