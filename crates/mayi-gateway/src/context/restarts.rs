//! The servers that fail to start. Each session has its own copy of a server, and while it is broken they
//! take turns to try it.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use mayi_core::Digest;
use tokio::time::Instant;

use crate::sync::lock;

const BETWEEN_TRIES: Duration = Duration::from_secs(1);
/// Longer than any session pauses between its own tries.
const REMEMBERED: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Restarts(Mutex<HashMap<Digest, Failing>>);

struct Failing {
    why: String,
    last_try: Instant,
    /// The connection that made it.
    by: String,
}

impl Restarts {
    /// Lets a connection start a server, or says why that has just failed for another.
    pub(crate) fn may_try(&self, server: &Digest, connection: &str) -> Result<(), String> {
        let mut all = lock(&self.0);
        let Some(failing) = all.get_mut(server) else { return Ok(()) };
        if failing.by != connection && failing.last_try.elapsed() < BETWEEN_TRIES {
            return Err(failing.why.clone());
        }
        (failing.last_try, failing.by) = (Instant::now(), connection.into());
        Ok(())
    }

    pub(crate) fn note_failure(&self, server: Digest, connection: &str, why: &str) {
        let mut all = lock(&self.0);
        all.retain(|_, failing| failing.last_try.elapsed() < REMEMBERED);
        all.insert(server, Failing { why: why.into(), last_try: Instant::now(), by: connection.into() });
    }

    pub(crate) fn note_success(&self, server: &Digest) {
        lock(&self.0).remove(server);
    }
}
