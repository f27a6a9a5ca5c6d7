//! The time of day. Waits go by tokio's clock, which a test can pause; this one it replaces.

use std::time::{Duration, SystemTime};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock(pub(crate) fn() -> SystemTime);

impl Clock {
    pub(crate) fn system() -> Self {
        Self(SystemTime::now)
    }

    pub(crate) fn now(self) -> SystemTime {
        (self.0)()
    }

    /// Zero for a time that has not come.
    pub(crate) fn since(self, time: SystemTime) -> Duration {
        self.now().duration_since(time).unwrap_or_default()
    }

    /// Zero for a time that has passed.
    pub(crate) fn until(self, time: SystemTime) -> Duration {
        time.duration_since(self.now()).unwrap_or_default()
    }
}
