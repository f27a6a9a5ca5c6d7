//! What happens when the process is about to run out of file descriptors: whatever is idle makes way.

use std::time::Duration;

use axum::http::StatusCode;
use mayi_inbox::serving::has_descriptors;
use tokio::time::sleep;

use super::Node;
use super::refusal::Refusal;

/// Left for the store, and for the requests of the sessions that there are.
const SPARE: usize = 24;
/// While it starts, a server's process takes two pipes and a handle.
const FOR_EACH_SERVER: usize = 5;
/// An ended session has its servers until they have exited.
const LOOKS: usize = 120;
const PAUSE: Duration = Duration::from_millis(25);
const LOOKS_BETWEEN_ENDINGS: usize = 20;
const ENDED_AT_ONCE: usize = 8;

/// Returns once there are enough descriptors for one more session.
pub(super) async fn make_way(node: &Node) -> Result<(), Refusal> {
    let needed = SPARE + FOR_EACH_SERVER * node.context.config.current().servers.len().max(1);
    for look in 0..LOOKS {
        if has_descriptors(needed) {
            return Ok(());
        }
        node.server.close_idle();
        // Connections get the first pause, since it costs their hosts nothing to lose one.
        if look % LOOKS_BETWEEN_ENDINGS == 1 && !node.sessions.end_idlest(ENDED_AT_ONCE) && look > 1 {
            break;
        }
        sleep(PAUSE).await;
    }
    let why = "this server is out of file descriptors, and all its sessions are busy; raise its limit on open files";
    Err(Refusal::for_now(StatusCode::SERVICE_UNAVAILABLE, why, 5))
}
