//! Trying today's rules on a yes while it is being given, so that a person hears at once if it will not count.
//!
//! The process that takes the yes may be another than the one that asked, so the question names the config.

use std::path::PathBuf;
use std::sync::Arc;

use mayi_core::Question;
use mayi_core::json::Exact;
use mayi_inbox::{Channel, Entry, Objection, Store};
use serde::{Deserialize, Serialize};

use super::decide::{Facts, KnownHints};
use crate::config::{Action, Config, Hints, LiveConfig, Policy, files};
use crate::context::People;
use crate::upstream::Tool;

#[derive(Serialize, Deserialize)]
struct Source {
    file: PathBuf,
    server: Option<String>,
    hints: Option<Hints>,
    /// Those of the person behind the call, when it was made.
    #[serde(default)]
    groups: Option<Vec<String>>,
}

/// What to keep with a question.
pub(super) fn source(facts: &Facts<'_>, tool: Option<&Tool>) -> Option<serde_json::Value> {
    let file = facts.config.file.clone().filter(|_| !facts.config.rules.is_empty())?;
    serde_json::to_value(Source {
        file,
        server: facts.server.map(String::from),
        hints: tool.map(|it| it.hints),
        groups: facts.person.zip(facts.people).and_then(|(name, people)| people.groups_of(name)),
    })
    .ok()
}

/// `own` is this process's config, which need not be read again.
pub(crate) fn vet_decisions(store: &Store, own: LiveConfig) {
    store.vet_with(Arc::new(move |entry, edited, channel| objection(&own.current(), entry, edited, channel)));
}

/// There is none if the config cannot be read here.
fn objection(own: &Config, entry: &Entry, edited: Option<&Exact>, channel: Channel) -> Option<Objection> {
    let Question::Approval(call) = &entry.question else { return None };
    let is_from_a_phone = matches!(channel, Channel::Ntfy | Channel::Telegram | Channel::Slack);
    if edited.is_none() && entry.approvers.is_none() && !is_from_a_phone {
        return None;
    }
    let source: Source = serde_json::from_value(call.extras.rules.clone()?).ok()?;
    let theirs;
    let config = if own.file.as_ref() == Some(&source.file) {
        own
    } else {
        theirs = Config::read(&files::load(&source.file).ok()?).ok()?;
        &theirs
    };
    let arguments = edited.unwrap_or(&call.arguments).to_string();
    let mut facts = Facts::new(config, source.server.as_deref(), [&call.tool, &entry.caller, &arguments]);
    facts.is_hosts_own = call.extras.host_call.is_some();
    let people = entry.person.as_deref().zip(source.groups).map(|(name, groups)| People::only(name, groups));
    (facts.person, facts.people) = (entry.person.as_deref(), people.as_ref());
    let decision =
        facts.decide(&Policy::default(), source.hints.map_or(KnownHints::Missing, KnownHints::Found)).ok()?;
    if edited.is_some() {
        let rule = decision.rule().filter(|_| decision.action == Action::Deny)?;
        let message =
            decision.message(&facts).map(|message| format!(": {}", message.trim())).unwrap_or_default();
        return Some(Objection::EditDenied(format!("{rule} denies the call as edited{message}")));
    }
    if is_from_a_phone && !decision.allows_phone() {
        return Some(Objection::PhoneForbidden);
    }
    let is_for_others =
        decision.approvers().is_ok_and(|needed| needed.is_some() && needed != entry.approvers);
    is_for_others.then_some(Objection::ApproversChanged)
}
