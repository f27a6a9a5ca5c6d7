//! A call's work, as its driver holds it.

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use crate::wire::Message;

pub(super) struct Work<'a> {
    stage: Stage<'a>,
    /// Fires when the work ends, in either way.
    ended: &'a CancellationToken,
}

enum Stage<'a> {
    Running(BoxFuture<'a, Message>),
    Finished(Message),
    /// It was dropped, or its response was taken.
    Over,
}

impl<'a> Work<'a> {
    pub(super) fn new(future: BoxFuture<'a, Message>, ended: &'a CancellationToken) -> Self {
        Self { stage: Stage::Running(future), ended }
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running(_))
    }

    /// Runs it to its end, if it is running. Safe to cancel.
    pub(super) async fn run(&mut self) {
        if let Stage::Running(future) = &mut self.stage {
            self.stage = Stage::Finished(future.await);
            self.ended.cancel();
        }
    }

    /// Keeps it going during `other`: it may have the connection to the store that `other` waits for.
    pub(super) async fn run_beside<T>(&mut self, other: impl Future<Output = T>) -> T {
        let working = async {
            self.run().await;
            std::future::pending().await
        };
        tokio::select! {
            biased;
            output = other => output,
            never = working => never,
        }
    }

    pub(super) fn take_response(&mut self) -> Option<Message> {
        match std::mem::replace(&mut self.stage, Stage::Over) {
            Stage::Finished(response) => Some(response),
            other => {
                self.stage = other;
                None
            }
        }
    }

    /// Drops it where it is. A question that it waits for stays open in the store.
    pub(super) fn stop(&mut self) {
        self.stage = Stage::Over;
        self.ended.cancel();
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        self.ended.cancel();
    }
}
