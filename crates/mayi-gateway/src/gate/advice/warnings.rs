//! Rules that load, and still do not do what they seem to.

use std::collections::BTreeSet;
use std::path::Path;

use wildmatch::WildMatch;

use super::History;
use crate::config::expr::{Condition, Test};
use crate::config::files::unknown;
use crate::config::{Action, Config, Globs, HOST_TOOLS, LOCAL_CALLER, Rule, SCRIPTS};
use crate::gate::deciders::shortage;
use crate::inspect::names;

/// The tests that look at the text alone.
const TEXT_TESTS: [&str; 6] = ["matching", "matching_regex", "startingwith", "endingwith", "in", "[:]"];
/// A host's tools that run any command.
const SHELLS: [&str; 3] = ["Bash", "PowerShell", "run_shell_command"];

/// Each with the line of its rule.
pub(crate) fn warnings(config: &Config, history: &History) -> Vec<(usize, String)> {
    let mut all = Vec::new();
    for (index, rule) in config.rules.iter().enumerate() {
        let shadow = config.rules[..index].iter().find(|earlier| shadows(earlier, rule));
        let never = shadow.map(|earlier| format!("{earlier} takes all its calls. Move it above that one"));
        let never = [
            never.into_iter().collect(),
            unknown_names(rule, config, history),
            odd_callers(rule),
            relative_folders(rule),
        ]
        .concat();
        let never = never.into_iter().map(|why| format!("{rule} can never match: {why}"));
        let risks = risks(rule).into_iter().map(|why| format!("{rule} is unsafe: {why}"));
        let stuck =
            lack_of_approvers(rule, history).map(|why| format!("{rule} may find nobody to decide: {why}"));
        all.extend(never.chain(risks).chain(stuck).map(|warning| (rule.place.1, warning)));
    }
    all
}

fn lack_of_approvers(rule: &Rule, history: &History) -> Option<String> {
    let approvers = rule.approvers().ok()??;
    let named = approvers.who().iter().map(String::as_str);
    let requesters: Vec<_> = named.chain(history.people.iter().map(|it| it.name.as_str())).collect();
    let for_some_requester = |knows_everyone| {
        requesters.iter().find_map(|name| {
            let why = shortage(&approvers, &history.people, Some(name), knows_everyone)?;
            Some(format!("for a call of {name}, {why}"))
        })
    };
    // What no invitation could mend comes first.
    for_some_requester(false)
        .or_else(|| shortage(&approvers, &history.people, None, true))
        .or_else(|| for_some_requester(true))
}

fn patterns(globs: &Option<Globs>) -> impl Iterator<Item = &WildMatch> {
    globs.iter().flat_map(Globs::iter)
}

fn shadows(earlier: &Rule, later: &Rule) -> bool {
    let covers = |wide: &Option<Globs>, narrow: &Option<Globs>| match (wide, narrow) {
        (None, _) => true,
        (Some(wide), None) => wide.iter().any(|glob| glob.pattern() == "*"),
        // A `?` would match the other's `*` as a character.
        (Some(wide), Some(narrow)) => narrow.iter().all(|name| {
            wide.iter()
                .any(|glob| glob == name || (!glob.pattern().contains('?') && glob.matches(&name.pattern())))
        }),
    };
    earlier.when.is_none()
        && earlier.annotations.is_none()
        && !earlier.names_people()
        && (earlier.names_host_tools() || !later.names_host_tools())
        && covers(&earlier.server, &later.server)
        && covers(&earlier.tool, &later.tool)
        && covers(&earlier.caller, &later.caller)
}

/// By the servers that are installed or have run, and the tools that they listed.
fn unknown_names(rule: &Rule, config: &Config, history: &History) -> Vec<String> {
    let configured = config.servers.iter().map(|named| named.name.as_str()).chain(config.name());
    let servers: BTreeSet<_> = history.servers.keys().map(String::as_str).chain(configured).collect();
    let mut faults = Vec::new();
    for glob in rule.server_globs().filter(|glob| !servers.iter().any(|name| glob.matches(name))) {
        if !servers.is_empty() {
            faults.push(unknown("server", &glob.pattern(), &servers));
        }
    }
    if rule.names_host_tools() || patterns(&rule.server).any(|glob| glob.pattern() == SCRIPTS) {
        return faults;
    }
    let meant: Vec<_> =
        servers.iter().filter(|name| rule.server.as_ref().is_none_or(|it| it.matches(name))).collect();
    let lists: Vec<_> =
        meant.iter().filter_map(|name| history.servers.get(**name)).filter(|it| !it.is_empty()).collect();
    let tools: BTreeSet<_> = lists.iter().flat_map(|tools| tools.keys()).collect();
    for glob in patterns(&rule.tool).filter(|glob| !tools.iter().any(|name| glob.matches(name))) {
        let pattern = glob.pattern();
        if let Some((server, tool)) = pattern.trim_start_matches("mcp__").split_once("__") {
            faults.push(format!("a rule names a tool without its prefix: write `server = \"{server}\"` and `tool = \"{tool}\"`"));
        } else if !lists.is_empty() && (lists.len() == meant.len() || rule.server.is_none()) {
            faults.push(unknown("tool", &pattern, &tools));
        }
    }
    faults
}

fn odd_callers(rule: &Rule) -> Vec<String> {
    let odd = patterns(&rule.caller).map(WildMatch::pattern);
    odd.filter(|name| !could_be_a_caller(name))
        .map(|name| format!("`{name}` is no caller. A caller is `local`, `key:NAME` or `jwt:SUBJECT`"))
        .collect()
}

fn could_be_a_caller(glob: &str) -> bool {
    let (start, has_wildcard) = glob.split_once(['*', '?']).map_or((glob, false), |(start, _)| (start, true));
    let fits = |form: &str| {
        (form.ends_with(':') && start.starts_with(form)) || (has_wildcard && form.starts_with(start))
    };
    glob == LOCAL_CALLER || [LOCAL_CALLER, "key:", "jwt:"].into_iter().any(fits)
}

fn relative_folders(rule: &Rule) -> Vec<String> {
    let tests = rule.when.iter().flat_map(Condition::tests);
    let folders = tests.filter(|test| ["inside", "under"].contains(&test.name.as_str()));
    folders
        .filter_map(|test| test.last_text.as_deref().filter(|folder| !Path::new(folder).is_absolute()))
        .map(|folder| {
            format!("`{folder}` is not a full path, so each of its calls is asked about or refused")
        })
        .collect()
}

fn risks(rule: &Rule) -> Vec<String> {
    let tests = rule.when.iter().flat_map(Condition::tests);
    let mut risks: Vec<_> = tests.filter_map(|test| risk_of(test, rule.action)).collect();
    let is_unconditional = rule.action == Action::Allow && rule.when.is_none() && rule.risk.is_none();
    let names_a_shell = SHELLS.iter().any(|shell| rule.tool.as_ref().is_none_or(|it| it.matches(shell)));
    if is_unconditional && rule.names_host_tools() && names_a_shell {
        risks.push(format!(
            "it lets {HOST_TOOLS} run any command, even one that changes these rules. Add `when = \"args.command is running([…])\"`"
        ));
    }
    risks
}

fn risk_of(test: &Test, action: Action) -> Option<String> {
    let name = test.subject.keys.last().filter(|_| test.subject.name == "args")?;
    let subject = format!("args.{}", test.subject.keys.join("."));
    // These two are false in doubt, which is safe only where true allows.
    let restricts = action != Action::Allow && !test.is_negated;
    if restricts && test.name == "inside" {
        return Some(format!("`inside` lets hidden files past it. Write `{subject} is under(FOLDER)`"));
    }
    if restricts && test.name == "running" {
        return Some(format!(
            "`running` lets whatever is not plain past it, such as `ls; rm x`. Write `{subject} is not running([…])` \
             with the commands that are harmless"
        ));
    }
    if !TEXT_TESTS.contains(&test.name.as_str()) {
        return None;
    }
    let test = &test.name;
    if names::is_path(name) {
        let safe = if action == Action::Allow { "inside" } else { "under" };
        Some(format!(
            "`{test}` does not follow `..` or links, as in `src/../.env`. Write `{subject} is {safe}(FOLDER)`"
        ))
    } else if action != Action::Allow {
        None
    } else if names::is_command(name) {
        Some(format!(
            "`{test}` lets a second command through, as in `ls; rm x`. Write `{subject} is running([…])`"
        ))
    } else if names::is_sql(name) || names::is_query(name) {
        Some(format!(
            "in SQL, `{test}` lets a second statement through, as in `SELECT 1; DELETE FROM t`. Write `{subject} is read_only_sql`"
        ))
    } else {
        None
    }
}
