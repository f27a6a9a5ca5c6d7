//! Counts for Prometheus, and a log line for each request. No label comes from a peer.

use std::collections::BTreeMap;
use std::fmt::{self, Write as _};
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use tokio::time::Instant;

use super::session::Session;
use super::sessions::Sessions;
use crate::sync::lock;
use crate::wire::Message;

/// The target of the line for each request.
pub const REQUEST_LOG: &str = "mayi::requests";

const METHODS: [&str; 8] = [
    "tools/call",
    "tools/list",
    "initialize",
    "server/discover",
    "prompts/get",
    "resources/read",
    "subscriptions/listen",
    "ping",
];
const NOT_RUN: [&str; 5] = ["pending", "declined", "cancelled", "unanswered", "blocked"];
/// mayi's own results are short, and a server's long ones are not worth a second look.
const LONGEST_READ: usize = 16 << 10;
const BUCKETS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0, 300.0];

#[derive(Default)]
pub(super) struct Metrics(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    statuses: BTreeMap<u16, u64>,
    /// By era, method and outcome.
    requests: BTreeMap<[&'static str; 3], u64>,
    /// How many tool calls took at most each bucket's seconds; the last counts all.
    within: [u64; BUCKETS.len() + 1],
    seconds: f64,
}

/// What the store says of all its nodes.
pub(super) struct Figures {
    pub(super) open_questions: usize,
    pub(super) servers_down: usize,
    pub(super) failing_receivers: usize,
}

/// One request, counted when this is dropped.
pub(super) struct Tally {
    metrics: Arc<Metrics>,
    session: Arc<Session>,
    request: Message,
    started: Instant,
    outcome: &'static str,
}

impl Metrics {
    pub(super) fn responded(&self, status: StatusCode) {
        *lock(&self.0).statuses.entry(status.as_u16()).or_default() += 1;
    }

    pub(super) fn tally(self: &Arc<Self>, session: &Arc<Session>, request: &Message) -> Tally {
        let (metrics, session, request) = (self.clone(), session.clone(), request.clone());
        Tally { metrics, session, request, started: Instant::now(), outcome: "abandoned" }
    }

    pub(super) fn render(&self, sessions: &Sessions, figures: Option<Figures>) -> Result<String, fmt::Error> {
        let (counts, mut out) = (lock(&self.0), String::new());
        let head = |out: &mut String, name, kind, help| {
            writeln!(out, "# HELP mayi_{name} {help}\n# TYPE mayi_{name} {kind}")
        };
        head(&mut out, "http_responses_total", "counter", "Responses at /mcp, by status.")?;
        for (status, count) in &counts.statuses {
            writeln!(out, r#"mayi_http_responses_total{{status="{status}"}} {count}"#)?;
        }
        head(&mut out, "requests_total", "counter", "MCP requests that have ended.")?;
        for ([era, method, outcome], count) in &counts.requests {
            writeln!(
                out,
                r#"mayi_requests_total{{era="{era}",method="{method}",outcome="{outcome}"}} {count}"#
            )?;
        }
        head(&mut out, "call_seconds", "histogram", "How long tools/call took, waiting included.")?;
        let bounds = BUCKETS.iter().map(f64::to_string).chain(["+Inf".into()]);
        for (bound, count) in bounds.zip(counts.within) {
            writeln!(out, r#"mayi_call_seconds_bucket{{le="{bound}"}} {count}"#)?;
        }
        writeln!(out, "mayi_call_seconds_sum {}", counts.seconds)?;
        writeln!(out, "mayi_call_seconds_count {}", counts.within[BUCKETS.len()])?;
        head(&mut out, "sessions", "gauge", "Legacy sessions, and callers with modern requests.")?;
        for era in ["legacy", "modern"] {
            let count = sessions.sum(|session| usize::from(era_of(session) == era));
            writeln!(out, r#"mayi_sessions{{era="{era}"}} {count}"#)?;
        }
        head(&mut out, "calls_in_flight", "gauge", "Calls that run, wait or are held.")?;
        writeln!(out, "mayi_calls_in_flight {}", sessions.sum(Session::calls))?;
        head(&mut out, "draining", "gauge", "1 once the server has been told to stop.")?;
        writeln!(out, "mayi_draining {}", u8::from(sessions.is_draining()))?;
        head(&mut out, "store_up", "gauge", "1 if the store answers. The gauges below are missing if not.")?;
        writeln!(out, "mayi_store_up {}", u8::from(figures.is_some()))?;
        let Some(figures) = figures else { return Ok(out) };
        for (name, help, count) in [
            ("open_questions", "Questions that wait for a person.", figures.open_questions),
            ("servers_down", "Servers that cannot be started or reached.", figures.servers_down),
            ("failing_receivers", "Receivers whose latest notification failed.", figures.failing_receivers),
        ] {
            head(&mut out, name, "gauge", help)?;
            writeln!(out, "mayi_{name} {count}")?;
        }
        Ok(out)
    }
}

fn era_of(session: &Session) -> &'static str {
    if session.id().is_some() { "legacy" } else { "modern" }
}

impl Tally {
    pub(super) fn ends_with(&mut self, response: &Message) {
        let raw = response.raw_body();
        self.outcome = if response.is_error() { "error" } else { "result" };
        if raw.contains(r#""isError""#) && response.body().read("isError") == Some(true) {
            self.outcome = "tool_error";
        }
        if raw.len() <= LONGEST_READ && (raw.contains("mayi/outcome") || raw.contains("input_required")) {
            let result = response.body();
            let status = result.child("_meta").child("mayi/outcome").read::<String>("status");
            let status = status.or_else(|| result.read("resultType"));
            let mut known = NOT_RUN.into_iter().chain(["input_required"]);
            self.outcome = known.find(|known| status.as_deref() == Some(known)).unwrap_or(self.outcome);
        }
    }
}

impl Drop for Tally {
    fn drop(&mut self) {
        let method =
            METHODS.into_iter().find(|known| self.request.method() == Some(known)).unwrap_or("other");
        let (era, outcome, took) =
            (era_of(&self.session), self.outcome, self.started.elapsed().as_secs_f64());
        let mut counts = lock(&self.metrics.0);
        *counts.requests.entry([era, method, outcome]).or_default() += 1;
        if method == "tools/call" {
            counts.seconds += took;
            counts.within[BUCKETS.partition_point(|bound| *bound < took)..].iter_mut().for_each(|n| *n += 1);
        }
        drop(counts);
        if !tracing::enabled!(target: REQUEST_LOG, tracing::Level::INFO) {
            return;
        }
        // Arguments, results, URIs and session ids may all be secrets.
        let (params, caller) = (self.request.body(), self.session.caller());
        let tool = params.read::<String>("name").filter(|name| method == "tools/call" && name.len() <= 256);
        let trace = params.child("_meta").read::<String>("traceparent");
        let trace_id = trace.as_deref().and_then(|trace| trace.split('-').nth(1)).filter(|id| id.len() == 32);
        let (name, person, ms) = (&caller.name, caller.person.as_deref(), (took * 1e6).round() / 1e3);
        tracing::info!(target: REQUEST_LOG, caller = name, person, era, method, tool, outcome, ms, trace_id, "request");
    }
}
