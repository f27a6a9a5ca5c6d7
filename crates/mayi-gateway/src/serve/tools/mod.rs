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

use crate::call::Call;
use crate::context::Context;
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

pub(crate) fn find(context: &Context, name: &str) -> Option<&'static Tool> {
    ALL.iter().find(|tool| tool.name == name && context.settings.tools.has(tool.name))
}

pub(crate) fn is_own(name: &str) -> bool {
    ALL.iter().any(|tool| tool.name == name)
}

pub(crate) fn definitions(context: &Context) -> Vec<Value> {
    let describe = |tool: &Tool| {
        let mut definition = (tool.definition)();
        definition.as_object_mut().map(|it| it.shift_insert(0, "name".into(), tool.name.into()));
        definition
    };
    ALL.iter().filter(|tool| context.settings.tools.has(tool.name)).map(describe).collect()
}

/// The entries in `resources/list` that the listed tools need.
pub(crate) fn resources(context: &Context) -> Vec<Value> {
    Vec::from_iter(context.settings.tools.has(display::TOOL.name).then(|| display::resource(context)))
}

/// The contents of one of [`resources`].
pub(crate) fn read_resource(context: &Context, uri: &str) -> Option<Value> {
    (uri == display::URI && context.settings.tools.has(display::TOOL.name))
        .then(|| display::contents(context))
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
    Arguments::new(exact, call.host.context.settings.limits)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_config_knows_every_tool() {
        assert_eq!(super::ALL.iter().map(|tool| tool.name).collect::<Vec<_>>(), crate::config::OWN_TOOLS);
    }
}
