//! The page of what the agents did.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::extract::Query;
use axum::response::Html;
use serde::Deserialize;

use super::routes::Reply;
use super::viewer::Viewer;

pub(super) const ROWS: usize = 50;

/// How far back the page looks.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Period {
    Hour,
    #[default]
    Day,
    Week,
    Month,
}

impl Period {
    pub(super) const ALL: [Self; 4] = [Self::Hour, Self::Day, Self::Week, Self::Month];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    /// Its start, the length of one bar, and how many bars there are. The last bar holds the present.
    pub(super) fn steps(self) -> (SystemTime, Duration, usize) {
        let (seconds, count) = match self {
            Self::Hour => (120, 30),
            Self::Day => (3_600, 24),
            Self::Week => (6 * 3_600, 28),
            Self::Month => (86_400, 30),
        };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let start = (now / seconds + 1).saturating_sub(count) * seconds;
        (UNIX_EPOCH + Duration::from_secs(start), Duration::from_secs(seconds), count as usize)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Wanted {
    period: Period,
    before: Option<i64>,
}

pub(super) async fn show(viewer: Viewer, Query(wanted): Query<Wanted>) -> Reply {
    let steps = wanted.period.steps();
    let activity = viewer.activity(steps, wanted.before, ROWS + 1).await.map_err(viewer.fail())?;
    Ok(Html(viewer.view().activity(wanted.period, steps.0, &activity).into()))
}
