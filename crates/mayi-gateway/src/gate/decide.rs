//! What the flags and the rules say of a call. No I/O, but for the paths that a condition looks at.

use std::sync::OnceLock;
use std::time::Duration;

use mayi_core::json::Exact;
use mayi_inbox::{Approved, Approvers};

use crate::call::Block;
use crate::config::Hints;
use crate::config::Via;
use crate::config::expr::{Encoding, Scope};
use crate::config::{Action, Policy, Rule};
use crate::config::{Config, call_scope};
use crate::context::People;

/// Why a call ran that no rule and no flag names.
const READ_ONLY: &str = "read-only";

/// A call, as the rules see it.
pub(super) struct Facts<'a> {
    pub(super) config: &'a Config,
    /// The operator's name for the server. What a server calls itself decides nothing.
    pub(super) server: Option<&'a str>,
    pub(super) tool: &'a str,
    pub(super) caller: &'a str,
    pub(super) person: Option<&'a str>,
    /// Where that person's groups are looked up. Without it they are not known.
    pub(super) people: Option<&'a People>,
    /// Whether the tool is a host's own. Only a rule that names `@host` matches one, and no flag does.
    pub(super) is_hosts_own: bool,
    /// As JSON text, which is parsed only if something reads it.
    raw_arguments: &'a str,
    arguments: OnceLock<Result<Exact, String>>,
    scope: OnceLock<Result<Scope, String>>,
}

/// What is known of the tool's annotations.
#[derive(Clone, Copy)]
pub(super) enum KnownHints {
    /// Reading the server's list takes a request, so it waits until something depends on it.
    NotRead,
    Missing,
    Found(Hints),
}

/// The decision depends on a [`KnownHints::NotRead`].
pub(super) struct NeedsHints;

/// How one rule fits a call.
pub(super) enum Fit {
    Yes,
    /// With the key that does not match.
    No(&'static str),
    /// It cannot be told, and why.
    Unclear(String),
}

pub(super) struct Decision<'a> {
    pub(super) action: Action,
    /// The rule that matches, after any that may. The terms and risk checks of them all apply.
    pub(super) rules: Vec<&'a Rule>,
    /// The flag that decided, if one did.
    pub(super) flag: Option<Action>,
    /// Why a rule could not be evaluated.
    pub(super) doubt: Option<String>,
    /// Why its budget could not be charged at the last try.
    pub(super) overspent: Option<String>,
}

impl<'a> Facts<'a> {
    pub(super) fn new(
        config: &'a Config,
        server: Option<&'a str>,
        [tool, caller, raw_arguments]: [&'a str; 3],
    ) -> Self {
        Self {
            config,
            server,
            tool,
            caller,
            person: None,
            people: None,
            is_hosts_own: false,
            raw_arguments,
            arguments: OnceLock::new(),
            scope: OnceLock::new(),
        }
    }

    pub(super) fn arguments(&self) -> Result<&Exact, String> {
        let parse = || Exact::parse(self.raw_arguments).map_err(|error| format!("in the arguments, {error}"));
        self.arguments.get_or_init(parse).as_ref().map_err(String::clone)
    }

    pub(super) fn scope(&self) -> Result<&Scope, String> {
        let names = [self.server.unwrap_or_default(), self.tool, self.caller];
        self.scope
            .get_or_init(|| call_scope(self.config, names, self.arguments()?))
            .as_ref()
            .map_err(String::clone)
    }

    pub(super) fn fit(&self, rule: &Rule, known: KnownHints) -> Result<Fit, NeedsHints> {
        let mut doubt = match self.fit_without_arguments(rule, known)? {
            Fit::Yes => None,
            Fit::Unclear(why) => Some(why),
            no => return Ok(no),
        };
        if let Some(when) = &rule.when {
            match self.scope().and_then(|scope| when.holds(scope).map_err(|error| error.to_string())) {
                Ok(true) => {}
                Ok(false) => return Ok(Fit::No("when")),
                Err(why) => doubt = Some(why),
            }
        }
        Ok(doubt.map_or(Fit::Yes, Fit::Unclear))
    }

    /// Whether a rule hides the tool from this caller, before any other could let a call of it through.
    pub(super) fn is_hidden(&self, known: KnownHints) -> bool {
        for rule in self.config.rules_for(self.tool) {
            match self.fit_without_arguments(rule, known) {
                Ok(Fit::No(_)) => {}
                _ if rule.hides() => return true,
                _ if rule.action == Action::Deny && rule.when.is_some() => {}
                _ => return false,
            }
        }
        false
    }

    fn fit_of_person(&self, rule: &Rule) -> Fit {
        let name = self.person.map(str::to_ascii_lowercase);
        if rule.person.as_ref().is_some_and(|globs| !name.as_ref().is_some_and(|name| globs.matches(name))) {
            return Fit::No("person");
        }
        let Some(globs) = &rule.group else { return Fit::Yes };
        let Some(name) = name else { return Fit::No("group") };
        match self.people.and_then(|people| people.groups_of(&name)) {
            Some(groups) if groups.iter().any(|group| globs.matches(group)) => Fit::Yes,
            Some(_) => Fit::No("group"),
            None => Fit::Unclear("the person's groups are not known".into()),
        }
    }

    fn fit_without_arguments(&self, rule: &Rule, known: KnownHints) -> Result<Fit, NeedsHints> {
        let is_for_others = match self.server {
            _ if self.is_hosts_own => !rule.names_host_tools(),
            None => rule.names_no_server(),
            Some(_) => false,
        };
        if is_for_others {
            return Ok(Fit::No("server"));
        }
        let names = [
            ("server", &rule.server, self.server),
            ("tool", &rule.tool, Some(self.tool)),
            ("caller", &rule.caller, Some(self.caller)),
        ];
        let mut doubt = None;
        for (key, globs, name) in names {
            match (globs, name) {
                (Some(globs), Some(name)) if !globs.matches(name) => return Ok(Fit::No(key)),
                (Some(_), None) => doubt = Some("the server has no `--name`".to_owned()),
                _ => {}
            }
        }
        match rule.names_people().then(|| self.fit_of_person(rule)) {
            Some(Fit::No(key)) => return Ok(Fit::No(key)),
            Some(Fit::Unclear(why)) => doubt = Some(why),
            _ => {}
        }
        match (&rule.annotations, known) {
            (Some(_), KnownHints::NotRead) => return Err(NeedsHints),
            (Some(_), KnownHints::Missing) => doubt = Some("the server does not list the tool".into()),
            (Some(wanted), KnownHints::Found(hints)) if !wanted.matches(hints) => {
                return Ok(Fit::No("annotations"));
            }
            _ => {}
        }
        Ok(doubt.map_or(Fit::Yes, Fit::Unclear))
    }

    /// A rule that cannot be evaluated may or may not match. So the call gets the stricter of that rule and
    /// what follows it, and is never simply allowed.
    pub(super) fn decide(&self, policy: &Policy, known: KnownHints) -> Result<Decision<'a>, NeedsHints> {
        let flag = self.flag(policy);
        let mut decision =
            Decision { action: Action::Allow, rules: Vec::new(), flag: None, doubt: None, overspent: None };
        let mut is_matched = flag == Some(Action::Deny);
        for rule in self.config.rules_for(self.tool) {
            if is_matched {
                break;
            }
            match self.fit(rule, known)? {
                Fit::No(_) => continue,
                Fit::Yes => is_matched = true,
                Fit::Unclear(why) => {
                    decision.doubt.get_or_insert(format!("{rule} cannot be evaluated: {why}"));
                    decision.action = decision.action.max(Action::Ask);
                }
            }
            decision.action = decision.action.max(rule.action);
            decision.rules.push(rule);
        }
        match (flag, known) {
            (Some(flag), _) if flag > decision.action || decision.rules.is_empty() => {
                (decision.action, decision.flag) = (flag, Some(flag));
            }
            _ if !decision.rules.is_empty() => {}
            (_, KnownHints::NotRead) => return Err(NeedsHints),
            (_, KnownHints::Found(hints)) if hints.read_only => {}
            _ => decision.action = Action::Ask,
        }
        Ok(decision)
    }

    /// A flag may name a tool as its server does, or as the host does.
    fn flag(&self, policy: &Policy) -> Option<Action> {
        if self.is_hosts_own {
            return None;
        }
        let named = self.config.servers.iter().find(|named| Some(&*named.name) == self.server);
        let prefixed = named.and_then(|named| policy.action(&format!("{}{}", named.prefix, self.tool)));
        policy.action(self.tool).max(prefixed)
    }
}

impl<'a> Decision<'a> {
    pub(super) fn simply_allows(&self) -> bool {
        self.action == Action::Allow
            && self.rules.iter().all(|rule| rule.risk.is_none() && rule.limit.is_none())
    }

    /// Whether the call is allowed only on the server's word about its tool.
    pub(super) fn rests_on_hints(&self) -> bool {
        self.action == Action::Allow
            && self.flag.is_none()
            && self.rules.iter().all(|rule| rule.annotations.is_some())
    }

    /// Why it is allowed, for the record.
    pub(super) fn why_allowed(&self) -> String {
        match (self.flag, self.rule()) {
            (Some(flag), _) => format!("by --{}", flag.name()),
            (None, Some(rule)) => format!("by {rule}"),
            (None, None) => READ_ONLY.into(),
        }
    }

    /// The rule that speaks for the decision: the last of the strictest.
    pub(super) fn rule(&self) -> Option<&'a Rule> {
        self.rules.iter().copied().max_by_key(|rule| rule.action)
    }

    /// Of several, the one that trusts the host least.
    pub(super) fn via(&self) -> Option<Via> {
        let named = || self.rules.iter().map(|rule| rule.via);
        let all_host = named().all(|via| via == Some(Via::Host)) && self.doubt.is_none();
        let first = [Via::Inbox, Via::Auto].into_iter().find(|via| named().any(|it| it == Some(*via)));
        first.or_else(|| named().next().flatten().filter(|_| all_host))
    }

    /// Who must approve. If rules that may match name different people, nobody's yes would do for them all.
    pub(super) fn approvers(&self) -> Result<Option<Approvers>, Block> {
        let named = self.rules.iter().filter_map(|rule| rule.approvers().transpose());
        let mut named = named.collect::<Result<Vec<_>, _>>().map_err(Block::Unreadable)?;
        named.dedup();
        if named.len() > 1 {
            return Err(Block::UnclearApprovers(self.doubt.as_deref().unwrap_or("the rules differ").into()));
        }
        Ok(named.pop())
    }

    pub(super) fn names_approvers(&self) -> bool {
        self.rules.iter().any(|rule| rule.names_approvers())
    }

    /// Whether a yes came from those that these rules ask, if they ask anyone.
    pub(super) fn is_met_by(&self, approved: &Approved) -> bool {
        (self.action == Action::Allow && !self.names_approvers())
            || self.approvers().is_ok_and(|needed| needed == approved.entry().approvers)
    }

    pub(super) fn allows_phone(&self) -> bool {
        self.rules.iter().all(|rule| rule.phone != Some(false))
    }

    /// Of several, the shortest.
    pub(super) fn expire(&self) -> Option<Duration> {
        self.rules.iter().filter_map(|rule| Some(rule.expire?.0)).min()
    }

    /// The rule's message, or else why there was none to be had.
    pub(super) fn message(&self, facts: &Facts<'_>) -> Option<String> {
        if let Some(doubt) = &self.doubt {
            return Some(doubt.clone());
        }
        let rule = self.rule()?;
        let template = rule.message.as_ref()?;
        let rendered = facts
            .scope()
            .and_then(|scope| template.render(scope, Encoding::Line).map_err(|it| it.to_string()));
        Some(rendered.unwrap_or_else(|why| format!("the message of {rule} cannot be shown: {why}")))
    }

    /// Why the call is denied.
    pub(super) fn denial(&self, facts: &Facts<'_>) -> Block {
        let rule = self.rule().filter(|_| self.flag.is_none());
        Block::Denied {
            rule: rule.and_then(|rule| rule.id.clone()),
            tool: facts.tool.into(),
            message: self.message(facts).map(|message| message.trim().into()),
        }
    }
}
