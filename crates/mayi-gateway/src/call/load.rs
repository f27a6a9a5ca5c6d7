//! What a connection's calls hold. A server that answers nothing must not make them pile up without end.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Call;
use crate::wire::Message;
use crate::wire::protocol::INTERNAL_ERROR;

/// Counted for each call besides its request, so that small ones are bounded too.
const OVERHEAD: usize = 2 << 10;

#[derive(Default)]
pub(super) struct Load(AtomicUsize);

/// One call's part of the load, until it is dropped.
pub(super) struct Share<'a> {
    load: &'a Load,
    bytes: usize,
}

impl Load {
    #[cfg(feature = "simulation")]
    pub(super) fn bytes(&self) -> usize {
        self.0.load(Ordering::Relaxed)
    }

    /// Counts a new call, or refuses it. One that is alone always fits.
    pub(super) fn admit(&self, call: &Call) -> Result<Share<'_>, Message> {
        let (bytes, most) =
            (call.request.text().len() + OVERHEAD, call.host.context.settings.limits.in_flight_bytes);
        let others = self.0.fetch_add(bytes, Ordering::Relaxed);
        let share = Share { load: self, bytes };
        if others > 0 && others + bytes > most {
            let why = format!(
                "the requests in flight would hold more than {most} bytes (limit in-flight-bytes); \
                 this one was not sent, so try it again when some have ended"
            );
            return Err(call.error(INTERNAL_ERROR, why));
        }
        Ok(share)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.load.0.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}
