//! Rules that would have given the answers which a person gave.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mayi_core::text::printable_json;
use serde_json::{Value, json};

use super::history::{Fate, History, IN_DOUBT, NO_RULE, PastCall};
use crate::config::{Action, Config, LOCAL_CALLER, Policy, SCRIPTS, files};
use crate::gate::scope::Protected;
use crate::inspect::arguments::{self, Reading};
use crate::inspect::commands::{Line, Place};
use crate::inspect::paths::{self, Project};
use crate::inspect::{names, sql};

/// One answer is no habit.
const FEWEST: usize = 2;

/// TOML to add to a config. It is safe to print.
pub(crate) fn suggest(config: &Config, history: &History) -> String {
    let mut by_tool = BTreeMap::<_, Vec<&PastCall>>::new();
    for call in history.calls.values().filter(|call| call.server != SCRIPTS) {
        // A rule that asks was meant to, so only the calls that meet no rule are looked at.
        let action = history.action(config, &Policy::default(), call);
        if action.is_none_or(|(action, cause)| action == Action::Ask && cause == NO_RULE) {
            by_tool.entry((&call.server, &call.tool, &call.caller)).or_default().push(call);
        }
    }
    let protected = Protected::new(config.file.iter().chain(&history.data_folder).cloned());
    let rules: Vec<_> = by_tool.values().filter_map(|calls| rule_for(calls, history, &protected)).collect();
    if rules.is_empty() {
        return format!("# Nothing to suggest: a rule needs {FEWEST} like answers about one tool.\n");
    }
    let lead =
        "# Read each rule before you add it to your config. `mayi check --replay` shows what it changes.\n";
    format!("{lead}\n{}", rules.join("\n"))
}

fn rule_for(calls: &[&PastCall], history: &History, protected: &Protected) -> Option<String> {
    let with =
        |fates: &[Fate]| calls.iter().copied().filter(|it| fates.contains(&it.fate)).collect::<Vec<_>>();
    let (approved, declined) = (with(&[Fate::Approved, Fate::Granted]), with(&[Fate::Declined]));
    if approved.is_empty() && declined.len() >= FEWEST {
        let rule = written(declined[0], None, Action::Deny);
        return Some(format!("# Declined {} times, and never approved.\n{rule}", declined.len()));
    }
    let tests = tests_for(&approved, history, protected)?;
    let reads_the_deed =
        tests.iter().any(|test| test.contains(" is running(") || test.contains(" is read_only_sql"));
    if !reads_the_deed && names::is_weighty(&calls[0].tool) {
        return None;
    }
    let rule = written(calls[0], Some(tests.join(" and ")), Action::Allow);
    // The rule is tried as the gate would read it.
    let trial = Config::read(&files::parse(Path::new("suggested.toml"), &rule).ok()?).ok()?;
    let is_allowed = |call: &&&PastCall| {
        matches!(history.action(&trial, &Policy::default(), call), Some((Action::Allow, _)))
    };
    let count = approved.iter().filter(is_allowed).count();
    // Such a call would be asked about in spite of a grant.
    let is_in_doubt = |call: &&PastCall| {
        history.action(&trial, &Policy::default(), call).is_some_and(|(_, cause)| cause == IN_DOUBT)
    };
    let is_sound = count >= FEWEST
        && !approved.iter().any(is_in_doubt)
        && !declined.iter().any(|call| is_allowed(&call));
    is_sound.then(|| {
        format!("# Covers {count} of {} approved calls, and no declined one.\n{rule}", approved.len())
    })
}

fn written(call: &PastCall, when: Option<String>, action: Action) -> String {
    // A JSON string is a TOML string too.
    let line = |key: &str, value: &str| format!("{key} = {}\n", printable_json(&json!(value).to_string()));
    let mut rule = format!("[[rules]]\n{}{}", line("server", &call.server), line("tool", &call.tool));
    if call.caller != LOCAL_CALLER {
        rule += &line("caller", &call.caller);
    }
    rule.extend(when.map(|when| line("when", &when)));
    rule + &line("action", action.name())
}

/// A test for each argument that says where or what. `None` if one of them has no safe test.
fn tests_for(approved: &[&PastCall], history: &History, protected: &Protected) -> Option<Vec<String>> {
    let first = approved.first()?;
    if first.tool.contains(['*', '?']) || first.server.contains(['*', '?']) {
        return None;
    }
    let definition: Value = serde_json::from_str(history.definition(first).unwrap_or("{}")).ok()?;
    let description = definition["description"].as_str().unwrap_or_default();
    let tool = arguments::Tool {
        name: &first.tool,
        description,
        schema: &definition["inputSchema"],
        is_destructive: false,
    };
    let mut by_name = BTreeMap::<String, Vec<(Value, Reading)>>::new();
    for call in approved {
        for (name, value) in serde_json::from_str::<serde_json::Map<_, _>>(&call.arguments).ok()? {
            let reading = Reading::of(&tool, &json!({&name: value}));
            by_name.entry(name).or_default().push((value, reading));
        }
    }
    let all = || by_name.values().flatten().map(|(_, reading)| reading);
    let project = common_folder(all().flat_map(|it| it.paths.iter().map(|(_, path)| path).chain(&it.folder)));
    let project = project.filter(|it| !protected.holds(it.path(), true));
    let mut tests = Vec::new();
    for (name, seen) in &by_name {
        let has = |kind: fn(&Reading) -> bool| seen.iter().any(|(_, reading)| kind(reading));
        let is_text = seen.iter().all(|(value, _)| value.is_string());
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let subject = if is_word { format!("args.{name}") } else { format!("args[{}]", literal(name)) };
        let is_fixed = has(|it| !it.switches.is_empty() || !it.unknown.is_empty());
        let test = if has(|it| it.has_code || it.is_unclear) {
            return None;
        } else if has(|it| !it.commands.is_empty()) {
            let lines = seen.iter().flat_map(|(_, reading)| &reading.commands);
            format!("{subject} is running({})", programs(lines, project.as_ref())?)
        } else if has(|it| it.sql.iter().any(|text| sql::is_read_only(text))) && is_text {
            format!("{subject} is read_only_sql")
        } else if has(|it| !it.paths.is_empty() || it.folder.is_some()) && is_text {
            format!("{subject} is inside({})", literal(project.as_ref()?.path().to_str()?))
        } else if has(|it| !it.sql.is_empty() || !it.paths.is_empty()) {
            return None;
        } else if is_fixed || seen.iter().any(|(value, _)| value.is_boolean()) {
            let values: BTreeSet<_> = seen.iter().map(|(value, _)| value.to_string()).collect();
            format!("{subject} in [{}]", Vec::from_iter(values).join(", "))
        } else {
            continue;
        };
        let is_optional = seen.len() < approved.len();
        tests.push(if is_optional { format!("({subject} is undefined or {test})") } else { test });
    }
    // An argument that no approved call had, such as `force` or `env`, could make it another call.
    let names: Vec<_> = by_name.keys().map(|name| literal(name)).collect();
    tests.push(match names.is_empty() {
        true => "args | length == 0".into(),
        false => format!("args | reject('in', [{}]) | list == []", names.join(", ")),
    });
    Some(tests)
}

/// The arguments of `running`, for the commands whose later words change nothing.
fn programs<'a>(lines: impl Iterator<Item = &'a Line>, project: Option<&Project>) -> Option<String> {
    let place = Place { project, folder: project.map_or(Path::new(""), Project::path) };
    let commands = lines.filter_map(|line| line.commands(place)).flatten();
    let names: BTreeSet<_> = commands.filter(|it| it.is_known).filter_map(|it| it.name).collect();
    let names: Vec<_> = names.iter().map(|name| literal(name)).collect();
    let folder = project.and_then(|it| it.path().to_str()).map(|it| format!(", {}", literal(it)));
    (!names.is_empty()).then(|| format!("[{}]{}", names.join(", "), folder.unwrap_or_default()))
}

/// The folder that holds all the visible paths, unless that is as wide as a home.
fn common_folder<'a>(named: impl Iterator<Item = &'a String>) -> Option<Project> {
    let mut common: Option<PathBuf> = None;
    let real = named.filter_map(|path| paths::destination(path.as_ref()));
    for path in real.filter(|path| !paths::has_hidden_part(path)) {
        let folder = if path.is_dir() { &path } else { path.parent()? };
        let common = common.get_or_insert_with(|| folder.into());
        while !folder.starts_with(&*common) && common.pop() {}
    }
    Project::unless_too_wide(&common?)
}

fn literal(text: &str) -> String {
    if text.contains(['\'', '\\']) { json!(text).to_string() } else { format!("'{text}'") }
}
