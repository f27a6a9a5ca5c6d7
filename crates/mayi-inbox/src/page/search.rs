//! A search of the history, as the page's form and the API's query give it.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::extract::Query;
use axum::http::{StatusCode, Uri};
use jiff::Timestamp;
use serde::Deserialize;

use super::refusal::Refusal;
use super::viewer::Viewer;
use crate::Entry;
use crate::page::routes::Reply;
use crate::store::{Filter, Length, Summary};

const PAGE: usize = 25;
const LONGEST_TEXT: usize = 200;
pub(super) const OUTCOMES: [&str; 4] = ["accepted", "declined", "cancelled", "unanswered"];

/// An empty field filters nothing.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Search {
    pub(super) text: String,
    pub(super) server: String,
    pub(super) tool: String,
    pub(super) outcome: String,
    pub(super) caller: String,
    pub(super) person: String,
    pub(super) from: String,
    pub(super) to: String,
    /// How many minutes the visitor's zone is ahead of UTC on each of those days.
    pub(super) from_offset: String,
    pub(super) to_offset: String,
    before: Option<i64>,
}

pub(super) struct Found {
    pub(super) search: Search,
    pub(super) entries: Vec<Entry>,
    /// Of all pages.
    pub(super) summary: Summary,
    /// The `before` of the next page.
    pub(super) older: Option<i64>,
}

pub(super) async fn run(viewer: &Viewer, uri: &Uri, length: Length) -> Reply<Found> {
    let refuse =
        |why: String| viewer.refuse(Refusal::new(StatusCode::BAD_REQUEST, format!("Cannot search: {why}.")));
    let Query(search) = Query::<Search>::try_from_uri(uri).map_err(|error| refuse(error.body_text()))?;
    let filter = search.filter().map_err(refuse)?;
    let (mut entries, summary) =
        viewer.history(&filter, search.before, (PAGE + 1, length)).await.map_err(viewer.fail())?;
    let more = entries.len() > PAGE;
    entries.truncate(PAGE);
    let older = entries.last().filter(|_| more).map(|entry| entry.seq);
    Ok(Found { search, entries, summary, older })
}

impl Search {
    /// The fields that are filled in.
    pub(super) fn given(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let Self { text, server, tool, outcome, caller, person, from, to, from_offset, to_offset, .. } = self;
        let names = [
            "text",
            "server",
            "tool",
            "outcome",
            "caller",
            "person",
            "from",
            "to",
            "from_offset",
            "to_offset",
        ];
        let values = [text, server, tool, outcome, caller, person, from, to, from_offset, to_offset]
            .map(String::as_str);
        names.into_iter().zip(values).filter(|(_, value)| !value.is_empty())
    }

    fn filter(&self) -> Result<Filter, String> {
        if self.text.chars().count() > LONGEST_TEXT {
            return Err(format!("`text` is longer than {LONGEST_TEXT} characters"));
        }
        if !self.outcome.is_empty() && !OUTCOMES.contains(&self.outcome.as_str()) {
            return Err(format!("`outcome` is one of {}", OUTCOMES.join(", ")));
        }
        let given = |value: &str| Some(value.trim()).filter(|value| !value.is_empty()).map(String::from);
        Ok(Filter {
            text: self.text.clone(),
            server: given(&self.server),
            tool: given(&self.tool),
            outcome: given(&self.outcome),
            caller: given(&self.caller),
            person: given(&self.person),
            since: day("from", &self.from, &self.from_offset)?,
            until: day("to", &self.to, &self.to_offset)?.map(|start| start + Duration::from_hours(24)),
        })
    }
}

/// The start of a day, in UTC unless there is an offset.
fn day(field: &str, text: &str, offset: &str) -> Result<Option<SystemTime>, String> {
    if text.is_empty() {
        return Ok(None);
    }
    let start = format!("{text}T00:00:00Z").parse::<Timestamp>();
    let start = start.map_err(|_| format!("`{field}` should look like 2026-01-31"))?;
    let minutes = if offset.is_empty() { Ok(0) } else { offset.parse::<i16>() };
    let minutes = minutes.map_err(|_| format!("`{field}_offset` should be a number of minutes"))?;
    Ok(Some(
        UNIX_EPOCH
            + Duration::from_secs((start.as_second() - 60 * i64::from(minutes)).try_into().unwrap_or(0)),
    ))
}
