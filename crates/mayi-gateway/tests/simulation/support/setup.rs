//! How a mayi process and its host are started.

use std::sync::Arc;
use std::time::Duration;

use mayi_gateway::{Options, Policy, Via};
use serde_json::{Value, json};

use super::{Era, LEGACY, Person, Scripted};

type Flag = Arc<dyn Fn(&mut Options) + Send + Sync>;

/// By default: `mayi wrap` with no flags, and a host that declares no capability.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) era: Era,
    pub(super) host_name: String,
    /// The revision that a legacy host asks for.
    pub(super) version: String,
    pub(super) capabilities: Value,
    pub(super) person: Option<Person>,
    /// The config of the server that `rig` makes.
    pub(super) server_config: Value,
    /// Without one, it is `mayi serve`.
    pub(super) server: Option<Scripted>,
    pub(super) config: Option<Value>,
    pub(super) flows: Vec<(String, String)>,
    pub(super) flags: Vec<Flag>,
}

impl Setup {
    pub(crate) fn new(era: Era) -> Self {
        Self {
            era,
            host_name: "test-host".into(),
            version: LEGACY.into(),
            capabilities: json!({}),
            person: None,
            server_config: json!({}),
            server: None,
            config: None,
            flows: Vec::new(),
            flags: Vec::new(),
        }
    }

    pub(crate) fn legacy() -> Self {
        Self::new(Era::Legacy)
    }

    pub(crate) fn modern() -> Self {
        Self::new(Era::Modern)
    }

    // The host.

    pub(crate) fn era(self, era: Era) -> Self {
        Self { era, ..self }
    }

    pub(crate) fn host_name(self, name: &str) -> Self {
        Self { host_name: name.into(), ..self }
    }

    pub(crate) fn version(self, version: &str) -> Self {
        Self { version: version.into(), ..self }
    }

    /// Replaces all that the host declares.
    pub(crate) fn capabilities(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    pub(crate) fn declares(mut self, capability: &str, value: Value) -> Self {
        self.capabilities[capability] = value;
        self
    }

    /// The host declares forms, and leaves the requests for them to the test.
    pub(crate) fn shows_forms(self) -> Self {
        self.declares("elicitation", json!({"form": {}}))
    }

    pub(crate) fn shows_forms_and_links(self) -> Self {
        self.declares("elicitation", json!({"form": {}, "url": {}}))
    }

    /// The host shows its dialogs to this person. It declares forms, unless it declares other modes.
    pub(crate) fn person(self, person: Person) -> Self {
        let setup = if self.capabilities["elicitation"].is_null() { self.shows_forms() } else { self };
        Self { person: Some(person), ..setup }
    }

    // What mayi serves.

    pub(crate) fn server_config(self, server_config: Value) -> Self {
        Self { server_config, ..self }
    }

    pub(crate) fn server(self, server: &Scripted) -> Self {
        Self { server: Some(server.clone()), ..self }
    }

    /// `--config`, for a file that holds this JSON.
    pub(crate) fn config(self, config: Value) -> Self {
        Self { config: Some(config), ..self }
    }

    /// Adds a file to the folder of `--flows`.
    pub(crate) fn flow(mut self, flow: &Value) -> Self {
        self.flows.push((format!("{}.json", self.flows.len()), flow.to_string()));
        self
    }

    // Flags. A later one wins.

    pub(crate) fn with(mut self, flag: impl Fn(&mut Options) + Send + Sync + 'static) -> Self {
        self.flags.push(Arc::new(flag));
        self
    }

    /// However fast the host answers, it counts as a person.
    pub(crate) fn human(self) -> Self {
        self.with(|options| options.reflex = Duration::ZERO)
    }

    /// However slowly the host answers, it counts as a machine.
    pub(crate) fn machine(self) -> Self {
        self.with(|options| options.reflex = Duration::from_secs(3_600))
    }

    /// A question in the inbox alone returns *pending* almost at once.
    pub(crate) fn no_wait(self) -> Self {
        self.wait(0.05)
    }

    pub(crate) fn wait(self, seconds: f64) -> Self {
        self.with(move |options| {
            options.wait = Duration::from_secs_f64(seconds);
            options.wait_for_known_hosts = false;
        })
    }

    pub(crate) fn timeout(self, seconds: f64) -> Self {
        self.with(move |options| options.timeout = Duration::from_secs_f64(seconds))
    }

    pub(crate) fn expire(self, seconds: f64) -> Self {
        self.with(move |options| options.expire = Duration::from_secs_f64(seconds))
    }

    pub(crate) fn via(self, via: Via) -> Self {
        self.with(move |options| options.via = via)
    }

    /// `--name`.
    pub(crate) fn named(self, name: &'static str) -> Self {
        self.with(move |options| options.name = Some(name.into()))
    }

    pub(crate) fn limit(self, name: &'static str, value: usize) -> Self {
        self.with(move |options| options.limits.set(name, value).unwrap())
    }

    /// `--deny`, `--ask` and `--allow`.
    pub(crate) fn globs(self, deny: &[&str], ask: &[&str], allow: &[&str]) -> Self {
        let owned = |globs: &[&str]| globs.iter().map(|glob| glob.to_string()).collect::<Vec<_>>();
        let policy = Policy::new(&owned(deny), &owned(ask), &owned(allow));
        self.with(move |options| options.policy = policy.clone())
    }
}
