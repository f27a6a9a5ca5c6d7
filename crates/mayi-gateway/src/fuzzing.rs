//! The private parsers, with plain results, for the targets in `fuzz/`. No other build has this module.

use std::path::Path;

use mayi_core::Limits;
use serde_json::Value;

use crate::config::Config;
use crate::config::files;
use crate::inspect::arguments::{self, Tool};
use crate::inspect::commands::Place;
use crate::inspect::sql;
use crate::serve::flow::Flow;
use crate::wire::sse::{Cursor, Event, Parser};
use crate::wire::{Frame, Id};

/// What mayi makes of one message. Each part but the method is JSON text.
#[derive(Debug, PartialEq)]
pub enum Reading {
    /// It is relayed.
    Message {
        /// What the other side gets.
        text: String,
        /// Its id.
        id: Option<String>,
        /// Its method.
        method: Option<String>,
        /// Its params, result or error.
        body: String,
        /// The text once it has the id `"new"`, and `"new": 1` in its body.
        edited: String,
    },
    /// It gets this error.
    Refused(String),
    /// It names an endpoint.
    Endpoint(String),
}

fn readings(frame: Frame) -> Vec<Reading> {
    let new = Id::parse(r#""new""#).expect("a string is an id");
    let members = frame.into_members().into_iter();
    let read = members.map(|member| match member {
        Ok(message) => Reading::Message {
            text: message.text().into(),
            id: message.id().map(Id::to_string),
            method: message.method().map(String::from),
            body: message.raw_body().into(),
            edited: message.edited(|body| body.set("new", 1)).addressed(&new).text().into(),
        },
        Err(unreadable) => Reading::Refused(unreadable.to_error("peer").text().into()),
    });
    read.collect()
}

/// Reads a line, or an HTTP body.
pub fn frame(bytes: &[u8], limits: &Limits) -> Vec<Reading> {
    readings(Frame::parse(bytes.into(), limits))
}

/// Reads a stream of server-sent events, and gives its last id too.
pub fn events<'a>(chunks: impl Iterator<Item = &'a [u8]>, limits: Limits) -> (Vec<Reading>, Option<Vec<u8>>) {
    let mut parser = Parser::new(Cursor::default(), limits);
    let read = chunks.flat_map(|chunk| parser.feed(chunk)).flat_map(|event| match event {
        Event::Message(frame) => readings(frame),
        Event::Endpoint(address) => vec![Reading::Endpoint(address)],
    });
    (read.collect(), parser.cursor.last_id)
}

/// Reads and checks a flow, without running it. Gives its entry in `tools/list`.
pub fn flow(name: &str, text: &str) -> Result<Value, String> {
    let flow = files::parse(Path::new(name), text).and_then(|node| Flow::read(&node, &Config::default()));
    flow.map(|flow| flow.definition()).map_err(|problem| problem.to_string())
}

/// Reads a tool's arguments as a grant does. Gives the names of the plain commands in them, and whether all
/// their SQL only reads.
pub fn arguments(arguments: &Value) -> (Vec<String>, bool) {
    let tool = Tool { name: "run", description: "", schema: &Value::Null, is_destructive: false };
    let reading = arguments::Reading::of(&tool, arguments);
    let place = Place { project: None, folder: Path::new("") };
    let commands = reading.commands.iter().filter_map(|line| line.commands(place)).flatten();
    (
        commands.filter_map(|command| command.name).collect(),
        reading.sql.iter().all(|it| sql::is_read_only(it)),
    )
}
