//! mayi's own tools, with which an agent asks a person.

mod confirm;
mod display;
mod doctor;
mod form;
mod now;
mod outcome;
mod review;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use mayi_core::{Arguments, Mistake};
use serde_json::Value;
use wildmatch::WildMatch;

use crate::Options;
use crate::host::Call;
use crate::wire::Message;

/// In the order in which they are listed.
const ALL: &[Tool] = &[
    confirm::TOOL,
    form::TOOL,
    doctor::TOOL,
    display::TOOL,
    review::APPROVAL,
    review::SELECTION,
    review::PROPOSAL,
    outcome::STATUS,
    outcome::AWAIT,
    outcome::RESULT,
    outcome::CANCEL,
];

pub(crate) struct Tool {
    name: &'static str,
    /// Its entry in `tools/list`, but for the name.
    definition: fn() -> Value,
    work: Work,
}

type Work = for<'a> fn(&'a Arc<Call>, Arguments) -> BoxFuture<'a, Result<Done, Mistake>>;

/// What a tool yields.
struct Done {
    /// The structured result, as text.
    json: String,
    /// For the host alone.
    meta: Option<Value>,
}

impl From<Value> for Done {
    fn from(result: Value) -> Self {
        Self { json: result.to_string(), meta: None }
    }
}

/// Which of mayi's own tools a host is offered: all, by default. Each costs the model context.
#[derive(Clone, Debug, Default)]
pub struct Listed(Option<Vec<WildMatch>>);

impl Listed {
    /// Those that match one of the globs. `none` matches none, and any other glob must match some tool.
    pub fn only(globs: &[String]) -> Result<Self, String> {
        let globs = globs.iter().filter(|glob| *glob != "none").map(|text| {
            Some(WildMatch::new(text))
                .filter(|glob| ALL.iter().any(|tool| glob.matches(tool.name)))
                .ok_or_else(|| {
                    let names: Vec<_> = ALL.iter().map(|tool| tool.name).collect();
                    format!("{text:?} matches none of mayi's tools, which are {}", names.join(", "))
                })
        });
        Ok(Self(Some(globs.collect::<Result<_, _>>()?)))
    }

    fn has(&self, tool: &Tool) -> bool {
        self.0.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob.matches(tool.name)))
    }
}

pub(crate) fn find(options: &Options, name: &str) -> Option<&'static Tool> {
    ALL.iter().find(|tool| tool.name == name && options.tools.has(tool))
}

pub(crate) fn is_own(name: &str) -> bool {
    ALL.iter().any(|tool| tool.name == name)
}

pub(crate) fn definitions(options: &Options) -> Vec<Value> {
    let describe = |tool: &Tool| {
        let mut definition = (tool.definition)();
        definition.as_object_mut().map(|it| it.shift_insert(0, "name".into(), tool.name.into()));
        definition
    };
    ALL.iter().filter(|tool| options.tools.has(tool)).map(describe).collect()
}

/// The entries in `resources/list` that the listed tools need.
pub(crate) fn resources(options: &Options) -> Vec<Value> {
    Vec::from_iter(options.tools.has(&display::TOOL).then(|| display::resource(options)))
}

/// The contents of one of [`resources`].
pub(crate) fn read_resource(options: &Options, uri: &str) -> Option<Value> {
    (uri == display::URI && options.tools.has(&display::TOOL)).then(|| display::contents(options))
}

impl Tool {
    pub(crate) async fn run(&self, call: &Arc<Call>) -> Message {
        match async { (self.work)(call, arguments(call)?).await }.await {
            Ok(Done { json, meta }) => call.exact_tool_result(&json, meta),
            Err(Mistake(why)) => call.tool_error(why),
        }
    }
}

fn arguments(call: &Call) -> Result<Arguments, Mistake> {
    let refuse = |fault: String| Mistake::about("arguments", fault);
    let exact = call.target().map_err(refuse)?.arguments().map_err(|error| refuse(error.to_string()))?;
    Arguments::new(exact, call.host.options.limits)
}
