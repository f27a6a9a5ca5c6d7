//! How fast one caller may send requests.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;
use tokio::time::Instant;

use super::refusal::Refusal;
use crate::call::Caller;
use crate::config::ListenSettings;
use crate::sync::lock;

pub(super) struct Rate {
    /// What one request costs, and how far ahead a caller may spend.
    terms: Option<(Duration, Duration)>,
    /// When each caller's allowance is whole again.
    paid_until: Mutex<HashMap<String, Instant>>,
}

impl Rate {
    pub(super) fn new(settings: &ListenSettings) -> Self {
        let terms = settings.requests_per_minute.map(|rate| {
            let cost = Duration::from_secs(60) / rate.get();
            (cost, cost * settings.burst.unwrap_or(rate).get())
        });
        Self { terms, paid_until: Mutex::default() }
    }

    pub(super) fn spend(&self, caller: &Caller) -> Result<(), Refusal> {
        let Some((cost, credit)) = self.terms else { return Ok(()) };
        let (now, mut all) = (Instant::now(), lock(&self.paid_until));
        let paid_until = all.entry(caller.name.clone()).or_insert(now);
        let owed = paid_until.saturating_duration_since(now) + cost;
        if owed > credit {
            let (why, wait) =
                ("too many requests (listen.requests_per_minute)", (owed - credit).as_secs() + 1);
            return Err(Refusal::for_now(StatusCode::TOO_MANY_REQUESTS, why, wait));
        }
        *paid_until = now + owed;
        Ok(())
    }

    pub(super) fn sweep(&self) {
        let now = Instant::now();
        lock(&self.paid_until).retain(|_, until| *until > now);
    }
}
