//! What the store knows of past calls and of the servers' tools.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use mayi_core::json::Object;
use mayi_inbox::{Error, Event, Person, Record, Store};

use crate::config::{Action, Config, HOST_TOOLS, Hints, Policy};
use crate::context::People;
use crate::gate::decide::{Facts, KnownHints};

/// Only the newest calls are kept in memory, and none with larger arguments.
const MOST_CALLS: usize = 50_000;
const LARGEST_ARGUMENTS: usize = 64 << 10;

pub(super) const NO_RULE: &str = "since no rule matches";
pub(super) const IN_DOUBT: &str = "since a rule cannot be evaluated";

/// The tools that mayi has seen, and the calls on record.
#[derive(Debug, Default)]
pub struct History {
    /// Each tool's definition, by its server and its name. A server that has not run yet has none.
    pub(super) servers: BTreeMap<String, BTreeMap<String, String>>,
    /// By their place in the audit.
    pub(super) calls: BTreeMap<i64, PastCall>,
    /// How many calls were left out.
    pub(super) skipped: usize,
    /// Everyone who was invited or has signed in.
    pub(super) people: Vec<Person>,
    groups: People,
    pub(super) data_folder: Option<PathBuf>,
}

#[derive(Debug)]
pub(super) struct PastCall {
    pub(super) server: String,
    pub(super) tool: String,
    pub(super) caller: String,
    person: Option<String>,
    pub(super) arguments: String,
    pub(super) fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fate {
    Ran,
    Granted,
    Approved,
    Declined,
    /// Asked about, and not decided.
    Undecided,
    Blocked,
}

impl History {
    /// Adds the tools that servers have listed, and the people.
    pub async fn read_tools(&mut self, store: &Store) -> Result<(), Error> {
        self.data_folder = store.home().and_then(|home| std::path::absolute(home.path()).ok());
        self.people = store.people().await?;
        self.groups.set(self.people.clone());
        for definition in store.definitions().await? {
            self.servers.entry(definition.server).or_default().insert(definition.tool, definition.text);
        }
        Ok(())
    }

    /// Adds the name of a server that a host starts through mayi.
    pub fn add_server(&mut self, name: &str) {
        self.servers.entry(name.into()).or_default();
    }

    /// Adds the calls in the audit.
    pub async fn read_calls(&mut self, store: &Store) -> Result<(), Error> {
        let (mut after, mut asked) = (0, HashMap::new());
        loop {
            let records = store.audit(after).await?;
            let Some(last) = records.last() else { return Ok(()) };
            after = last.seq;
            for record in records {
                self.take(record, &mut asked);
            }
        }
    }

    /// `asked` has the place of each question that is not decided yet.
    fn take(&mut self, record: Record, asked: &mut HashMap<String, i64>) {
        let fate = match record.event {
            Event::Ran => Fate::Ran,
            Event::GrantUsed => Fate::Granted,
            Event::Blocked => Fate::Blocked,
            Event::Asked => Fate::Undecided,
            Event::Approved | Event::Declined => {
                if let Some(call) = asked.get(&record.question).and_then(|seq| self.calls.get_mut(seq)) {
                    call.fate = if record.event == Event::Approved { Fate::Approved } else { Fate::Declined };
                }
                return;
            }
            // The person did not want the call as it was.
            Event::Edited => {
                if let Some(call) = asked.remove(&record.question).and_then(|seq| self.calls.get_mut(&seq)) {
                    call.fate = Fate::Declined;
                }
                return;
            }
            _ => return,
        };
        let Some(tool) = record.tool else { return };
        let arguments = record.arguments.map(|it| it.to_string()).filter(|it| it.len() <= LARGEST_ARGUMENTS);
        let Some(arguments) = arguments else {
            self.skipped += 1;
            return;
        };
        if fate == Fate::Undecided {
            asked.insert(record.question, record.seq);
        }
        self.calls.insert(
            record.seq,
            PastCall {
                server: record.server,
                tool,
                caller: record.caller,
                person: record.person,
                arguments,
                fate,
            },
        );
        if self.calls.len() > MOST_CALLS {
            self.calls.pop_first();
            self.skipped += 1;
        }
    }

    pub(super) fn definition(&self, call: &PastCall) -> Option<&str> {
        self.servers.get(&call.server)?.get(&call.tool).map(String::as_str)
    }

    /// What a config says of a past call. `None` if it leaves the call to the host.
    pub(super) fn action(
        &self,
        config: &Config,
        policy: &Policy,
        call: &PastCall,
    ) -> Option<(Action, String)> {
        let mut facts = Facts::new(config, Some(&call.server), [&call.tool, &call.caller, &call.arguments]);
        facts.is_hosts_own = call.server == HOST_TOOLS;
        (facts.person, facts.people) = (call.person.as_deref(), Some(&self.groups));
        let definition = self.definition(call).and_then(|text| Object::parse(text).ok());
        let known = definition
            .map_or(KnownHints::Missing, |it| KnownHints::Found(Hints::read(&it.child("annotations"))));
        let decision = facts.decide(policy, known).ok()?;
        let cause = match (decision.flag, decision.rule()) {
            (None, None) if facts.is_hosts_own => return None,
            (None, None) => NO_RULE.into(),
            _ if decision.doubt.is_some() => IN_DOUBT.into(),
            _ => decision.why_allowed(),
        };
        Some((decision.action, cause))
    }
}
