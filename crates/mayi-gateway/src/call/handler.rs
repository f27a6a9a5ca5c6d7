//! What does the work of calls.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::Call;
use crate::wire::Message;

pub(crate) trait Handler: Send + Sync {
    /// Does a call's work, and returns its response in the host's era.
    ///
    /// The future may be dropped while it waits for a person, unless the call is held. The identical call then
    /// starts it again, and it must find its question in the store.
    fn serve(self: Arc<Self>, call: Arc<Call>) -> BoxFuture<'static, Message>;

    /// Whether a server has fallen behind in reading what it is sent.
    fn is_behind(&self) -> bool {
        false
    }

    /// Removes what the store has of a call that was dropped and will not be made again.
    fn abandon<'a>(&'a self, _call: &'a Call) -> BoxFuture<'a, Result<(), mayi_inbox::Error>> {
        Box::pin(async { Ok(()) })
    }

    /// Offers to go on with a call in the background, when it would else return *pending*.
    fn background(self: Arc<Self>, _call: &Call) -> Option<Box<dyn Background>> {
        None
    }
}

/// Waits for a call in the host's place.
pub(crate) trait Background: Send {
    /// Takes the call on. Returns the response that tells the host so, or `None` if it could not.
    fn begin<'a>(&'a mut self, call: &'a Call) -> BoxFuture<'a, Option<Message>>;

    /// Runs beside the call's work. Completes when that waits for a person and can be dropped.
    fn watch<'a>(&'a mut self, call: &'a Call) -> BoxFuture<'a, ()>;

    /// Takes the call's response, or `None` if its work was dropped.
    fn end<'a>(self: Box<Self>, call: &'a Call, response: Option<Message>) -> BoxFuture<'a, ()>;
}
