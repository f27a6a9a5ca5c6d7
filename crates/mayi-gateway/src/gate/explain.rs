//! What a call would meet under a config. Nothing is started or sent.

use mayi_core::json::Object;
use mayi_core::text::visible;

use super::decide::{Decision, Facts, Fit, KnownHints};
use super::risk::{self, Level, Subject};
use crate::config::files::unknown;
use crate::config::{Action, Config, HOST_TOOLS, Hints, LOCAL_CALLER, Policy, SCRIPTS};
use crate::context::People;

/// A call to try against the rules.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Trial {
    /// The tool, with its server's prefix unless `server` is given.
    pub tool: String,
    /// Its arguments, as JSON.
    pub arguments: Option<String>,
    /// The server's name.
    pub server: Option<String>,
    /// Who calls, if not the user of this machine.
    pub caller: Option<String>,
    /// The person behind the call.
    pub person: Option<String>,
    /// That person's groups.
    pub groups: Vec<String>,
    /// The tool's annotations, as JSON.
    pub annotations: Option<String>,
    /// The flags.
    pub policy: Policy,
}

/// Each rule that the call meets, and the outcome. It is safe to print.
pub(crate) fn explain(config: &Config, trial: &Trial) -> Result<String, String> {
    let (server, tool) = route(config, trial)?;
    let caller = trial.caller.clone().unwrap_or_else(|| LOCAL_CALLER.into());
    let mut facts = Facts::new(config, server, [tool, &caller, trial.arguments.as_deref().unwrap_or("{}")]);
    facts.is_hosts_own = server == Some(HOST_TOOLS);
    let people = trial.person.as_deref().map(|name| People::only(name, trial.groups.clone()));
    (facts.person, facts.people) = (trial.person.as_deref(), people.as_ref());
    facts.arguments()?;
    let annotations = Object::parse(trial.annotations.as_deref().unwrap_or("{}"));
    let known =
        KnownHints::Found(Hints::read(&annotations.map_err(|why| format!("in the annotations, {why}"))?));
    let unread = |_| "the tool's annotations are needed".to_owned();
    let decision = facts.decide(&trial.policy, known).map_err(unread)?;

    let mut lines = Vec::new();
    for rule in config.rules.iter().filter(|_| decision.flag != Some(Action::Deny)) {
        let fit = facts.fit(rule, known).map_err(unread)?;
        lines.push(match &fit {
            Fit::No(key) => format!("{rule}: `{key}` does not match"),
            Fit::Unclear(why) => format!("{rule}: cannot be evaluated: {why}"),
            Fit::Yes => format!("{rule}: matches"),
        });
        if matches!(fit, Fit::Yes) {
            break;
        }
    }
    if facts.is_hosts_own && decision.rules.is_empty() {
        lines.push("no position, since no rule matches: the host decides".into());
        return Ok(visible(&lines.join("\n")).into());
    }
    if trial.annotations.is_none() && facts.decide(&trial.policy, KnownHints::NotRead).is_err() {
        lines.push("this depends on the tool's annotations, and none were given".into());
    }
    let outcome = outcome(&facts, &decision, &mut lines)?;
    lines.push(outcome);
    Ok(visible(&lines.join("\n")).into())
}

/// The server, and the tool's name there.
fn route<'a>(config: &'a Config, trial: &'a Trial) -> Result<(Option<&'a str>, &'a str), String> {
    let servers = &config.servers;
    match trial.server.as_deref() {
        Some(name @ (HOST_TOOLS | SCRIPTS)) => Ok((Some(name), &trial.tool)),
        server if servers.is_empty() => Ok((server.or(config.name()), &trial.tool)),
        Some(name) if servers.iter().any(|named| named.name == name) => Ok((Some(name), &trial.tool)),
        Some(name) => Err(unknown("server", name, servers.iter().map(|named| &named.name))),
        None => {
            let fitting =
                servers.iter().filter_map(|it| Some((Some(&*it.name), trial.tool.strip_prefix(&it.prefix)?)));
            let prefixes: Vec<_> = servers.iter().map(|named| &*named.prefix).collect();
            fitting.min_by_key(|(_, rest)| rest.len()).ok_or_else(|| {
                format!("start the tool's name with one of {}, or give --server", prefixes.join(", "))
            })
        }
    }
}

/// The last line. What leads to it is added to `lines`.
fn outcome(facts: &Facts<'_>, decision: &Decision<'_>, lines: &mut Vec<String>) -> Result<String, String> {
    let mut action = decision.action;
    let mut cause = match (decision.flag, decision.rule()) {
        (Some(flag), _) => format!("by --{}", flag.name()),
        (None, Some(_)) if decision.doubt.is_some() => "since a rule cannot be evaluated".into(),
        (None, Some(rule)) => format!("by {rule}"),
        (None, None) if action == Action::Allow => "since no rule matches and the tool is read-only".into(),
        (None, None) => "since no rule matches and the tool is not read-only".into(),
    };
    for check in decision.rules.iter().filter_map(|rule| rule.risk.as_ref()) {
        let (server, arguments, scope) =
            (facts.server.unwrap_or_default(), facts.arguments()?, facts.scope()?);
        let subject = Subject { server, tool: facts.tool, arguments, scope, own: None, others: None };
        let (scorer, warn, block) = (&check.scorer, check.warn_threshold, check.block_threshold);
        let found = risk::assess_offline(check, facts.config, &subject, facts.caller);
        let said = found.as_ref().map_or("it is not run here".into(), |found| found.risk.to_string());
        lines.push(format!("scorer `{scorer}` (asks from {warn}, blocks from {block}): {said}"));
        let demanded = match found.map(|found| found.level) {
            Some(Level::Block) => Action::Deny,
            Some(Level::Confirm) => Action::Ask,
            Some(Level::Proceed) => Action::Allow,
            None => {
                cause += &format!(", subject to the scorer `{scorer}`");
                Action::Allow
            }
        };
        if demanded > action {
            (action, cause) = (demanded, format!("by the scorer `{scorer}`"));
        }
    }
    let message = decision.message(facts).filter(|_| action != Action::Allow && decision.doubt.is_none());
    lines.extend(message.map(|message| format!("message: {message}")));
    lines.extend(decision.via().filter(|_| action == Action::Ask).map(|via| format!("via: {}", via.name())));
    for rule in &decision.rules {
        lines
            .extend(rule.limit.iter().map(|it| format!("limit: {it}, then {}", it.over(rule.action).name())));
    }
    match decision.approvers() {
        Ok(Some(approvers)) if action == Action::Ask => lines.push(format!("approvers: {approvers}")),
        Err(why) if action == Action::Ask => return Ok(format!("{}, as {why}", Action::Deny.name())),
        _ => {}
    }
    Ok(format!("{}, {cause}", action.name()))
}
