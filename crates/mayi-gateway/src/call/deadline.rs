//! How long a host waits for a call, and telling its timeouts from a person's cancellations.

use std::time::Duration;

use mayi_core::Digest;
use mayi_core::hosts::LimitSetting;
use mayi_core::text::visible_line;
use tokio::time::{Instant, sleep_until};

use super::Call;
use super::request::Departure;
use crate::wire::Message;

/// The most time that is left for *pending* to reach the host.
const LONGEST_MARGIN: Duration = Duration::from_secs(10);
/// After this a host's limit is learned anew, since its user may have raised it.
const REMEMBERED_FOR: Duration = Duration::from_secs(3_600);
/// People set limits in multiples of this, and no known host has a shorter one by default.
const ROUND_SECONDS: u64 = 5;
/// How far from its limit a host's cancellation may arrive.
const JITTER: Duration = Duration::from_millis(150);

/// How long after the host's request a call returns *pending*.
pub(super) struct Deadlines {
    /// While only the inbox has its questions.
    pub(super) wait: Duration,
    /// Just before the host would give up, if that is known.
    pub(super) last_moment: Option<Duration>,
    /// The same while a dialog is up.
    pub(super) with_dialog: Option<Duration>,
}

impl Call {
    pub(super) fn deadlines(&self) -> Deadlines {
        let context = &self.host.context;
        let facts = self.profile().facts();
        let usual = facts.call_limit.filter(|_| context.settings.wait_for_known_hosts);
        let learned = context.learned_limits.get(&self.host_key());
        let known = context.settings.host_timeout.or(usual);
        let last_moment = learned.or(known).map(in_time_for);
        // A task lets the agent go on meanwhile, which beats any wait.
        let waits_for_host = context.settings.wait_for_known_hosts && !self.may_become_task();
        let wait = known.filter(|_| waits_for_host).map_or(context.settings.wait, in_time_for);
        let wait = if self.host.draining.is_cancelled() { Duration::ZERO } else { wait };
        Deadlines {
            wait: last_moment.map_or(wait, |last| wait.min(last)),
            last_moment,
            with_dialog: last_moment.filter(|_| !facts.dialog.is_modal),
        }
    }

    /// Whether the host takes a task in place of *pending*.
    pub(super) fn may_become_task(&self) -> bool {
        self.method() == "tools/call" && self.profile().takes_tasks()
    }

    /// How long a request that only polls may wait.
    pub(crate) fn longest_poll(&self) -> Duration {
        let wait = self.host.context.settings.wait;
        self.deadlines().last_moment.map_or(wait, |last| wait.min(last))
    }

    /// Whether the call outlives this departure of the request that came at `arrived`. A timeout is remembered.
    pub(super) fn outlives(&self, departure: &Departure, arrived: Instant) -> bool {
        let has_ended_session = matches!(departure, Departure::Closed) && !self.is_modern;
        if has_ended_session || !self.state().has_asked {
            return false;
        }
        let waited = arrived.elapsed();
        let limit = match departure {
            Departure::Notice(notice) if names_a_timeout(notice) => {
                Some(round_limit(waited).unwrap_or(waited))
            }
            Departure::Notice(_) if self.profile().facts().hides_timeouts => self.hidden_timeout(arrived),
            Departure::Notice(_) => None,
            Departure::Closed | Departure::Lost => round_limit(waited),
        };
        if let Some(limit) = limit {
            self.learn(limit);
            return true;
        }
        match departure {
            Departure::Notice(_) => false,
            // Before any host's timeout it was meant, and nobody has got far with an answer. Later it may be
            // a broken connection: the question then stays, but a call that waits for none is cancelled.
            Departure::Closed => waited.as_secs() >= ROUND_SECONDS && !self.state().waits.is_empty(),
            Departure::Lost => true,
        }
    }

    /// The limit that ran out, if the moment of the cancellation suggests that one did.
    fn hidden_timeout(&self, arrived: Instant) -> Option<Duration> {
        let state = self.state();
        if state.waits.has_dialog() {
            return None;
        }
        // Such a host's clock stood still during any dialog, and that ended when the question was listed.
        let listed = state.waits.last_listed();
        round_limit(arrived.elapsed()).or_else(|| round_limit(listed?.elapsed()))
    }

    fn learn(&self, limit: Duration) {
        self.host.context.learned_limits.insert(self.host_key(), limit, REMEMBERED_FOR);
        let host = self.profile();
        let setting = match host.facts().limit_setting {
            LimitSetting::Seconds(key) | LimitSetting::Milliseconds(key) => {
                format!("`{key}` in this server's entry, as `mayi install` does")
            }
            LimitSetting::Elsewhere(words) => words.into(),
        };
        tracing::warn!(
            "the host {:?} gave up on a call after {:.0?}. Its question stays open, and calls now return \
             \"pending\" in time. To let a person take longer, raise {setting}, and give mayi that limit \
             with --host-timeout",
            visible_line(host.name()),
            limit,
        );
    }

    fn host_key(&self) -> Digest {
        Digest::of(&[&self.host.caller.name, self.profile().name()])
    }
}

/// Never completes without a deadline.
pub(super) async fn sleep_until_if_any(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}

/// When to answer a host that gives up after `limit`: 50 s for one of 60 s.
pub(crate) fn in_time_for(limit: Duration) -> Duration {
    limit - LONGEST_MARGIN.min(limit / 6)
}

/// MCP gives a cancellation only a free-text reason. The official SDKs put their timeout's message there.
fn names_a_timeout(notice: &Message) -> bool {
    let reason = notice.body().read::<String>("reason").unwrap_or_default().to_lowercase();
    ["timed out", "timeout", "time out", "deadline"].iter().any(|words| reason.contains(words))
}

/// The round figure that `waited` is, as far as clocks agree.
fn round_limit(waited: Duration) -> Option<Duration> {
    let limit = Duration::from_secs((waited + JITTER).as_secs() / ROUND_SECONDS * ROUND_SECONDS);
    (!limit.is_zero() && waited.abs_diff(limit) <= JITTER).then_some(limit)
}
