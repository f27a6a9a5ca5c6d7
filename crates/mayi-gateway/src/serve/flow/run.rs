//! Running a flow. Each request for it starts from the top, and passes over what the journal has.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::sleep;

use super::block::Block;
use super::check::INPUT;
use super::journal::Journal;
use super::{Flow, value};
use crate::call::Call;
use crate::config::Config;
use crate::config::expr::Scope;
use crate::context::Turn;
use crate::serve::members::Members;
use crate::wire::Message;
use crate::wire::protocol::INVALID_PARAMS;

/// How often a call that is asked to give way looks whether it can.
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub(super) struct Run<'a> {
    pub(super) members: &'a Arc<Members>,
    pub(super) call: &'a Arc<Call>,
    pub(super) flow: &'a Flow,
    pub(super) config: Arc<Config>,
    pub(super) input: Value,
    pub(super) scope: Scope,
    pub(super) journal: Journal<'a>,
    /// The links that a legacy host showed. It may wait to hear that they are done with.
    pub(super) links: Vec<String>,
}

/// Why a flow ends at a block.
pub(super) enum Stop {
    Failed(String),
    /// With this for the host.
    Response(Message),
}

impl From<String> for Stop {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl From<crate::config::expr::Error> for Stop {
    fn from(error: crate::config::expr::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(crate) async fn run(members: &Arc<Members>, call: &Arc<Call>, flow: &Flow) -> Message {
    let arguments = call.target().and_then(|target| target.arguments().map_err(|error| error.to_string()));
    let input = match arguments.map(|arguments| value::parse(&arguments.to_string())) {
        Err(why) => return call.error(INVALID_PARAMS, format!("mayi refused the call: {why}")),
        Ok(None) => Err("An argument is a number that is out of range.".into()),
        Ok(Some(arguments)) => flow.input(arguments),
    };
    let input = match input {
        Ok(input) => input,
        Err(why) => return call.tool_error(format!("{why} Nothing ran.")),
    };
    // Identical calls share a journal, so they take turns.
    loop {
        let turn = call.host.context.flow_turns.take(call.fingerprint(), call.brings_reply());
        let Some(turn) = call.cancelled.run_until_cancelled(turn).await else {
            return call.cancelled_response();
        };
        tokio::select! {
            biased;
            response = run_in_turn(members, call, flow, input.clone()) => return response,
            () = give_way(call, &turn) => {}
        }
    }
}

/// Completes when `call` only waits for the inbox, while an identical call brings the host's reply.
/// That reply may be a no, which must not queue behind the question that it answers.
async fn give_way(call: &Call, turn: &Turn) {
    loop {
        turn.until_wanted().await;
        if call.is_at_rest() {
            return;
        }
        sleep(LOOK_EVERY).await;
    }
}

async fn run_in_turn(members: &Arc<Members>, call: &Arc<Call>, flow: &Flow, input: Value) -> Message {
    let journal = match call.cancelled.run_until_cancelled(Journal::open(call, flow)).await {
        Some(Ok(journal)) => journal,
        Some(Err(why)) => return call.tool_error(format!("The flow did not run: {why}.")),
        None => return call.cancelled_response(),
    };
    if let Some(why) = journal.obstacle(flow) {
        journal.close().await;
        return call.tool_error(format!("The flow stopped: {why}."));
    }
    // The run has a person's work in it already, which a timeout on the way to its question must not end.
    if journal.is_continued() {
        call.note_question();
    }
    let config = call.host.context.config.current();
    let scope = Scope::default()
        .with(INPUT, &input)
        .with("vars", &config.vars)
        .with("caller", &call.host.caller.name);
    let mut run = Run { members, call, flow, config, input, scope, journal, links: Vec::new() };
    let response = run.blocks().await;
    run.links.iter().for_each(|id| crate::relay::tell_complete(call, id));
    // A host that left may come back for the rest, and one that cancelled must hear of a block that was cut off.
    if !(call.host.gone.is_cancelled() || call.cancelled.is_cancelled() && run.journal.is_running()) {
        run.journal.close().await;
    }
    response
}

impl Run<'_> {
    async fn blocks(&mut self) -> Message {
        for block in &self.flow.blocks {
            match self.step(block).await {
                Ok(Value::Null) => {}
                Ok(value) => self.scope.set(block.id(), value),
                Err(Stop::Response(response)) => return response,
                Err(Stop::Failed(why)) => {
                    let (id, why) = (block.id(), why.trim_end_matches('.'));
                    return self
                        .call
                        .tool_error(format!("The flow failed at `{id}`: {why}. No later block ran."));
                }
            }
        }
        self.call.tool_result("The flow finished.".into())
    }

    /// The block's value; null if it is skipped.
    async fn step(&mut self, block: &Block) -> Result<Value, Stop> {
        let id = block.id();
        if let Some(value) = self.journal.finished(id) {
            return Ok(value.clone());
        }
        if self.call.cancelled.is_cancelled() || self.call.host.gone.is_cancelled() {
            return Err(Stop::Response(self.call.cancelled_response()));
        }
        let is_due = block.when().map_or(Ok(true), |when| when.holds(&self.scope));
        if !is_due.map_err(|error| format!("in `when`, {error}"))? {
            self.journal.note(id, Value::Null);
            return Ok(Value::Null);
        }
        let value = match block {
            Block::Return(end) => {
                return Err(Stop::Response(self.call.tool_result(end.value.evaluate(&self.scope)?)));
            }
            Block::Set(set) => {
                let values = set.values.iter().map(|(key, value)| Ok((key, value.evaluate(&self.scope)?)));
                let values = values.collect::<Result<Value, Stop>>()?;
                self.journal.note(id, values.clone());
                return Ok(values);
            }
            Block::HttpRequest(request) => {
                let sending = request.prepare(&self.scope, block.timeout())?.send();
                self.journal.effect(id, sending).await??
            }
            Block::CallTool(tool) => self.call_tool(tool).await?,
            Block::ElicitInput(form) => self.elicit_input(block, form).await?,
            Block::ElicitUrl(link) => self.elicit_url(block, link).await?,
            Block::RiskCheck(check) => self.risk_check(block, check).await?,
        };
        self.journal.record(id, value.clone()).await.map_err(|why| format!("it ran, but {why}"))?;
        // The journal has everything again, so the next request may start afresh in any process.
        self.call.let_go();
        Ok(value)
    }

    /// Tells what one block of this run asks from what any other does.
    pub(super) fn step_name(&self, id: &str) -> String {
        json!([self.journal.run_id(), id]).to_string()
    }
}
