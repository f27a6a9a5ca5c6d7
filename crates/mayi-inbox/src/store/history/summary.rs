//! Counts, and the time to a decision.

use serde::Serialize;

use super::{Filter, Reader};
use crate::{Error, Store};

/// A summary reads no more rows than this, so its cost does not grow with the history.
const MOST: usize = 10_000;

#[derive(Debug, Default, PartialEq, Serialize)]
pub(crate) struct Summary {
    pub(crate) total: usize,
    /// Whether older matches were left out.
    pub(crate) partial: bool,
    pub(crate) accepted: usize,
    pub(crate) declined: usize,
    pub(crate) cancelled: usize,
    pub(crate) unanswered: usize,
    /// Of the questions that a person decided.
    pub(crate) median_ms: Option<i64>,
    pub(crate) p90_ms: Option<i64>,
}

impl Store {
    pub(crate) async fn summarize(&self, reader: &Reader, filter: &Filter) -> Result<Summary, Error> {
        let rows =
            self.matches("status, decided_at - asked_at AS took", reader, filter, None, MOST + 1).await?;
        let mut summary =
            Summary { total: rows.len().min(MOST), partial: rows.len() > MOST, ..Summary::default() };
        let mut times = Vec::new();
        for row in rows.iter().take(MOST) {
            let count = match row.get::<String>("status")?.as_str() {
                "accepted" => &mut summary.accepted,
                "declined" => &mut summary.declined,
                "cancelled" => &mut summary.cancelled,
                _ => {
                    summary.unanswered += 1;
                    continue;
                }
            };
            *count += 1;
            times.push(row.get::<i64>("took")?.max(0));
        }
        times.sort_unstable();
        let rank = |percent: usize| times.get((times.len() * percent).div_ceil(100).checked_sub(1)?).copied();
        Ok(Summary { median_ms: rank(50), p90_ms: rank(90), ..summary })
    }
}
