//! Telling a person at once that the rules will not take their yes. The gate still has the last word.

use std::sync::{Arc, PoisonError};

use mayi_core::json::Exact;

use super::{Channel, Decider, Entry, Store};
use crate::Error;

/// What today's rules have against a yes to a question, with these edited arguments and through this channel.
#[doc(hidden)]
pub type Vetter = Arc<dyn Fn(&Entry, Option<&Exact>, Channel) -> Option<Objection> + Send + Sync>;

#[doc(hidden)]
#[derive(Debug)]
pub enum Objection {
    /// With the reason.
    EditDenied(String),
    ApproversChanged,
    PhoneForbidden,
}

impl Store {
    #[doc(hidden)]
    pub fn vet_with(&self, vetter: Vetter) {
        *self.0.vetter.write().unwrap_or_else(PoisonError::into_inner) = Some(vetter);
    }

    pub(super) fn vet(&self, entry: &Entry, edited: Option<&Exact>, by: &Decider) -> Result<(), Error> {
        let vetter = self.0.vetter.read().unwrap_or_else(PoisonError::into_inner).clone();
        // The process that showed a host's dialog judges its answer by itself.
        let vetter = vetter.filter(|_| by.channel != Channel::Host);
        match vetter.and_then(|vetter| vetter(entry, edited, by.channel)) {
            None => Ok(()),
            Some(Objection::EditDenied(why)) => Err(Error::BadEdit(vec![(String::new(), why)])),
            Some(Objection::ApproversChanged) => Err(Error::Forbidden(
                "who must approve this call has changed, so a yes here no longer counts. The agent's next try asks anew",
            )),
            Some(Objection::PhoneForbidden) => Err(Error::Forbidden("a rule keeps this call to the inbox")),
        }
    }
}
