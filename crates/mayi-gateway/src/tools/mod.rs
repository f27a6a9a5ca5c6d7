//! mayi's own tools, with which an agent asks a person.

mod arguments;
mod confirm;
mod doctor;
mod form;
mod now;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::Value;
use wildmatch::WildMatch;

use self::arguments::{Arguments, Mistake};
use crate::Options;
use crate::host::Call;
use crate::wire::Message;

/// In the order in which they are listed.
const ALL: &[Tool] = &[confirm::TOOL, form::TOOL, doctor::TOOL];

pub(crate) struct Tool {
    name: &'static str,
    /// Its entry in `tools/list`, but for the name.
    definition: fn() -> Value,
    /// Yields the structured result.
    work: for<'a> fn(&'a Arc<Call>, Arguments) -> BoxFuture<'a, Result<Value, Mistake>>,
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
pub(crate) fn resources(_options: &Options) -> Vec<Value> {
    Vec::new()
}

/// The contents of one of [`resources`].
pub(crate) fn read_resource(_options: &Options, _uri: &str) -> Option<Value> {
    None
}

impl Tool {
    pub(crate) async fn run(&self, call: &Arc<Call>) -> Message {
        let done = match Arguments::of(call) {
            Ok(arguments) => (self.work)(call, arguments).await,
            Err(mistake) => Err(mistake),
        };
        done.map_or_else(|Mistake(why)| call.tool_error(why), |value| call.tool_result(value))
    }
}
