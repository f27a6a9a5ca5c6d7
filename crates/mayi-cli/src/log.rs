//! Messages for the operator. They go to stderr only: stdout is the wire.

use std::fmt;
use std::time::SystemTime;

use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::inbox::terminal::printable_json;
use crate::inbox::view::timestamp;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn to_stderr(format: Format) {
    let lines = tracing_subscriber::fmt::layer()
        .event_format(format)
        .with_writer(std::io::stderr)
        .log_internal_errors(false);
    let requests = if format == Format::Json { Level::INFO } else { Level::WARN };
    // Libraries log whole messages, which can hold secrets.
    let targets =
        Targets::new().with_target("mayi", Level::INFO).with_target(mayi_gateway::REQUEST_LOG, requests);
    tracing_subscriber::registry().with(lines).with(targets).init();
}

/// An event's fields, as members of a JSON object.
struct Members(Value);

impl Visit for Members {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.0[field.name()] = format!("{value:?}").into();
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0[field.name()] = value.into();
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0[field.name()] = value.into();
    }
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        if *self == Self::Json {
            let level = event.metadata().level().as_str().to_lowercase();
            let mut members = Members(json!({"time": timestamp(SystemTime::now()), "level": level}));
            event.record(&mut members);
            return writeln!(writer, "{}", printable_json(&members.0.to_string()));
        }
        // Each line names mayi, since the server's own stderr is mixed in.
        writer.write_str(match *event.metadata().level() {
            Level::ERROR => "mayi: error: ",
            Level::WARN => "mayi: warning: ",
            _ => "mayi: ",
        })?;
        context.format_fields(writer.by_ref(), event)?;
        writeln!(writer)
    }
}
