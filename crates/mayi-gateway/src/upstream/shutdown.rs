use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How the servers of one connection are ended.
#[derive(Clone, Default)]
pub(crate) struct Shutdown {
    /// Closes their input.
    pub(crate) closing: CancellationToken,
    /// Stops them at once.
    pub(crate) hurry: CancellationToken,
    /// Holds one task for each, until it has ended.
    pub(crate) running: TaskTracker,
}

impl Shutdown {
    /// A shutdown that can also be set off alone.
    pub(crate) fn child(&self) -> Self {
        Self {
            closing: self.closing.child_token(),
            hurry: self.hurry.child_token(),
            running: self.running.clone(),
        }
    }
}
