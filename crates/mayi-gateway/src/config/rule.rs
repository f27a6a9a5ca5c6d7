//! One of the config's rules.

use std::fmt;

use mayi_inbox::Approvers;
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use super::Action;
use super::card::{self, PreviewCall, Which};
use super::hints::WantedHints;
use crate::config::Via;
use crate::config::expr::{Condition, Template};
use crate::config::files::{Node, Problem, unknown};
use crate::config::{Check, Config, Globs, HOST_TOOLS, Limit, SCRIPTS, Seconds, check_reads};

/// A rule matches a call if all that it names does.
#[derive(Debug, Deserialize, JsonSchema)]
pub(crate) struct Rule {
    /// What `mayi check` and the audit call it.
    pub(crate) id: Option<String>,
    /// The server's name in `servers`, or `--name` under `mayi wrap`. `@host` is a host's own tools, and
    /// `@ask` is `mayi ask`.
    pub(crate) server: Option<Globs>,
    /// The tool's name on its server, without a prefix.
    pub(crate) tool: Option<Globs>,
    /// Who calls. On stdio that is `local`.
    pub(crate) caller: Option<Globs>,
    /// The person behind the call, in lower case. A caller without one does not match.
    pub(crate) person: Option<Globs>,
    /// A group that this person is in.
    pub(crate) group: Option<Globs>,
    /// What the server says of the tool.
    pub(crate) annotations: Option<WantedHints>,
    /// A condition, such as `args.amount > 100`.
    pub(crate) when: Option<Condition>,
    #[serde(rename = "action")]
    written_action: WrittenAction,
    /// Set by [`Rule::complete`].
    #[serde(skip)]
    pub(crate) action: Action,
    /// A template: what the person is asked, or what the model is told of a denial.
    pub(crate) message: Option<Template>,
    /// Where its question goes.
    pub(crate) via: Option<Via>,
    /// How long its question stays open.
    pub(crate) expire: Option<Seconds>,
    /// Who may approve: people, `group:NAME`, or `*` for anyone signed in. The host's dialog is never asked.
    approvers: Option<Vec<String>>,
    /// How many different approvers must say yes. The default is 1.
    approvals: Option<usize>,
    /// Whether the person behind the call is left out of the approvers.
    #[serde(default)]
    exclude_requester: bool,
    /// A risk check, which can turn `allow` into a question, and either into a block.
    pub(crate) risk: Option<Check>,
    /// The arguments that a person may edit on the inbox's card. By default, none.
    pub(crate) edit: Option<Which>,
    /// The grants that the card offers: `connection`, `hour`, `always`. By default, all.
    pub(crate) grant: Option<Which>,
    /// A harmless call whose result the card shows.
    pub(crate) preview: Option<PreviewCall>,
    /// Whether a receiver's buttons may decide its questions. By default they may.
    pub(crate) phone: Option<bool>,
    /// A budget for the calls that meet it.
    pub(crate) limit: Option<Limit>,
    /// Its number and its line.
    #[serde(skip)]
    pub(crate) place: (usize, usize),
}

/// What happens to a call. `hide` denies it, and takes its tool out of the caller's list.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "RuleAction")]
enum WrittenAction {
    Allow,
    Ask,
    Deny,
    Hide,
}

impl Rule {
    /// Adds what follows from its text and its place.
    pub(super) fn complete(&mut self, place: (usize, usize)) {
        self.place = place;
        self.action = match self.written_action {
            WrittenAction::Allow => Action::Allow,
            WrittenAction::Ask => Action::Ask,
            WrittenAction::Deny | WrittenAction::Hide => Action::Deny,
        };
    }

    pub(crate) fn hides(&self) -> bool {
        self.written_action == WrittenAction::Hide
    }

    pub(crate) fn names_people(&self) -> bool {
        self.person.is_some() || self.group.is_some()
    }

    /// Whether it tells MCP servers apart.
    pub(crate) fn names_a_server(&self) -> bool {
        self.server_globs().next().is_some()
    }

    /// Only the name itself counts, so that no glob from before there were hooks reaches a host's own tools.
    pub(crate) fn names_host_tools(&self) -> bool {
        self.server.iter().flat_map(Globs::iter).any(|glob| glob.pattern() == HOST_TOOLS)
    }

    pub(crate) fn server_globs(&self) -> impl Iterator<Item = &WildMatch> {
        let globs = self.server.iter().flat_map(Globs::iter);
        globs.filter(|glob| ![HOST_TOOLS, SCRIPTS].contains(&glob.pattern().as_str()))
    }

    /// Whether it can match no call to an MCP server.
    pub(crate) fn names_no_server(&self) -> bool {
        self.server.is_some() && !self.names_a_server()
    }

    pub(crate) fn names_approvers(&self) -> bool {
        self.approvers.is_some()
    }

    pub(crate) fn validate(&self, config: &Config, earlier: &[Self], node: &Node) -> Result<(), Problem> {
        if let Some(twin) = earlier.iter().find(|other| self.id.is_some() && other.id == self.id) {
            return Err(node.at("id").problem(format!("the rule on line {} has this id too", twin.place.1)));
        }
        let shadows = |other: &&Self| {
            other.matches_everything() && (other.names_host_tools() || !self.names_host_tools())
        };
        if let Some(all) = earlier.iter().find(shadows) {
            let why = format!("no call gets here: {all} matches them all. Move this rule above it");
            return Err(node.problem(why));
        }
        self.validate_names(config, node)?;
        self.validate_people(node)?;
        self.validate_approvers(node)?;
        if self.hides() && self.when.is_some() {
            return Err(node
                .at("when")
                .problem("a list has no call to look at: write `action = \"deny\"`, or remove `when`"));
        }
        check_reads(self.when.iter().flat_map(Condition::reads), config, node.at("when"))?;
        check_reads(self.message.iter().flat_map(Template::reads), config, node.at("message"))?;
        if let Some(check) = &self.risk {
            check.validate(&config.scorers, node.at("risk"))?;
            check_reads(check.input.iter().flat_map(|it| it.reads()), config, node.at("risk").at("input"))?;
        }
        self.grant.iter().try_for_each(|spans| card::validate_grants(spans, node.at("grant")))?;
        self.preview.iter().try_for_each(|preview| preview.validate(config, node.at("preview")))?;
        self.limit.iter().try_for_each(|limit| limit.validate(config, node.at("limit")))?;
        let idle = ["limit", "phone", "via", "expire", "risk", "edit", "grant", "preview", "approvers"]
            .into_iter()
            .find(|key| node.get(key).is_some());
        match idle.filter(|_| self.action == Action::Deny) {
            Some(key) => Err(node.at(key).problem(format!("a rule that denies asks nobody: remove `{key}`"))),
            None => Ok(()),
        }
    }

    /// Text that is the same for rules that match the same calls, wherever they stand in the file.
    pub(crate) fn criteria(&self) -> String {
        let text = format!("{:?}", (&self.server, &self.tool, &self.caller, &self.annotations, &self.when));
        // Stored grants are bound to this text, so it stays as it is for a rule without these keys.
        if self.names_people() { format!("{text}{:?}", (&self.person, &self.group)) } else { text }
    }

    pub(crate) fn approvers(&self) -> Result<Option<Approvers>, String> {
        let read = |who: &Vec<_>| Approvers::new(who, self.approvals.unwrap_or(1), self.exclude_requester);
        self.approvers.as_ref().map(read).transpose().map_err(|error| error.to_string())
    }

    /// A name that can never match would leave a rule that denies with nobody to deny.
    fn validate_people(&self, node: &Node) -> Result<(), Problem> {
        let patterns = |globs: &Option<Globs>| {
            globs.iter().flat_map(Globs::iter).map(WildMatch::pattern).collect::<Vec<_>>()
        };
        if let Some(name) =
            patterns(&self.person).iter().find(|it| it.contains(':') || **it != it.to_ascii_lowercase())
        {
            return Err(node.at("person").problem(format!(
                "`{name}` is no person's name: write it in lower case, and a group under `group`"
            )));
        }
        match patterns(&self.group).iter().find_map(|it| it.strip_prefix("group:")) {
            Some(name) => Err(node.at("group").problem(format!("write `{name}`, without `group:`"))),
            None => Ok(()),
        }
    }

    fn validate_approvers(&self, node: &Node) -> Result<(), Problem> {
        let fault = |key, why: &str| Err(node.at(key).problem(why));
        let stray = ["approvals", "exclude_requester"].into_iter().find(|key| node.get(key).is_some());
        match (self.approvers(), stray) {
            (Err(why), _) => fault("approvers", &why),
            (Ok(None), Some(key)) => fault(key, "this needs `approvers`; `[\"*\"]` is anyone signed in"),
            (Ok(Some(_)), _) if self.via.is_some_and(|via| via != Via::Inbox) => {
                fault("via", "a question for approvers goes only to the inbox: remove `via`")
            }
            (Ok(Some(_)), _) if self.action == Action::Allow && self.risk.is_none() => {
                fault("approvers", "this rule asks nobody: write `action = \"ask\"`")
            }
            (Ok(Some(_)), _) if self.grant.as_ref().is_some_and(|it| !it.is_nothing()) => {
                fault("grant", "a grant would let later calls run without the approvers: remove `grant`")
            }
            (Ok(Some(it)), _)
                if it.required() > 1 && self.edit.as_ref().is_some_and(|it| !it.is_nothing()) =>
            {
                fault("edit", "several approvers must all see the same call: remove `edit`")
            }
            _ => Ok(()),
        }
    }

    fn matches_everything(&self) -> bool {
        let is_any =
            |globs: &Option<Globs>| globs.as_ref().is_none_or(|it| it.iter().any(|it| it.pattern() == "*"));
        [&self.server, &self.tool, &self.caller].into_iter().all(is_any)
            && !self.names_people()
            && self.annotations.is_none()
            && self.when.is_none()
    }

    /// A misspelt name would leave a rule that denies with nothing to deny.
    fn validate_names(&self, config: &Config, node: &Node) -> Result<(), Problem> {
        let names = || config.servers.iter().map(|named| &named.name);
        if self.names_no_server() {
            return match ["edit", "preview"].into_iter().find(|key| node.get(key).is_some()) {
                Some(key) => Err(node.at(key).problem(format!("`{key}` needs an MCP server: remove it"))),
                None => Ok(()),
            };
        }
        for glob in self.server_globs() {
            if !config.servers.is_empty() && !names().any(|name| glob.matches(name)) {
                return Err(node.at("server").problem(unknown("server", &glob.pattern(), names())));
            }
        }
        for glob in self.tool.iter().flat_map(Globs::iter).map(|glob| glob.pattern()) {
            // A short prefix such as `git_` may well start the server's own names too.
            for named in config.servers.iter().filter(|named| named.prefix.ends_with("__")) {
                if let Some(own) = glob.strip_prefix(&named.prefix) {
                    let advice = format!("write `server = \"{}\"` and `tool = \"{own}\"`", named.name);
                    return Err(node
                        .at("tool")
                        .problem(format!("a rule names a tool without its prefix: {advice}")));
                }
            }
        }
        Ok(())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.id, self.place) {
            (Some(id), (_, line)) => write!(f, "rule `{id}` (line {line})"),
            (None, (number, line)) => write!(f, "rule {number} (line {line})"),
        }
    }
}
