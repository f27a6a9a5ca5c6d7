//! The host's dialog: showing it, and judging whether a person spoke through it.

use mayi_core::json::Object;
use mayi_core::{Outcome, Question, Silence};
use mayi_inbox::{Entry, Error};

use super::dialog::{Dialog, Fault};
use super::{Asker, Prompt, Terms};
use crate::Via;
use crate::host::{Carried, Reply, Seat};

/// Dialogs for one form, if its answers keep being invalid.
const MOST_TRIES: usize = 3;

/// What a person said in the host's dialog.
pub(super) struct Said {
    pub(super) outcome: Outcome,
    /// The reply's `_meta`, which is the server's business.
    pub(super) meta: Option<String>,
}

impl Asker {
    /// What a person said in the host's dialog, or why nobody did. `carried` is a reply that came already.
    pub(super) async fn consult_host(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        carried: Option<Carried>,
    ) -> Result<Result<Said, Silence>, Error> {
        let (options, terms) = (&self.options, prompt.terms);
        let Some(seat) = prompt.seat.as_mut().filter(|_| terms.via != Via::Inbox) else {
            return Ok(Err(Silence::HostFailed));
        };
        let Some(dialog) = Dialog::of(entry, prompt.asked, &seat.profile, &options.limits) else {
            return Ok(Err(Silence::HostFailed));
        };
        let (mut carried, mut tries) = carried.map_or((None, 0), |carried| (carried.reply, carried.faults));
        let mut last = None;
        loop {
            let reply = match carried.take() {
                Some(reply) => Some(reply).filter(|reply| reply.took <= terms.timeout),
                None => self.show(seat, &dialog.params(last.as_ref()), (&entry.id, tries), terms).await,
            };
            let fault = match self.judge(entry, &dialog, reply, terms.via) {
                Ok(said) => return Ok(Ok(said)),
                Err(fault) => fault,
            };
            Box::pin(options.store.note_host_ignored(&entry.id, &fault.note)).await?;
            tries += 1;
            if tries >= MOST_TRIES || !dialog.can_mend(&fault) {
                return Ok(Err(fault.why));
            }
            last = Some(fault);
        }
    }

    /// `None` if the dialog timed out.
    async fn show(
        &self,
        seat: &mut Seat,
        params: &str,
        question: (&str, usize),
        terms: Terms,
    ) -> Option<Reply> {
        let is_timed = seat.is_timed_by_its_call();
        let reply = seat.put("elicitation/create", params, Some(question));
        if is_timed { Some(reply.await) } else { tokio::time::timeout(terms.timeout, reply).await.ok() }
    }

    fn judge(
        &self,
        entry: &Entry,
        dialog: &Dialog<'_>,
        reply: Option<Reply>,
        via: Via,
    ) -> Result<Said, Fault> {
        let reply = reply.ok_or_else(|| Fault::new(Silence::Timeout, "the dialog timed out"))?;
        let outcome = dialog.read(&reply.body)?;
        // A valid answer to a server counts at any speed, as it would without mayi.
        let is_answer =
            matches!(outcome, Outcome::Accepted(_)) && !matches!(entry.question, Question::Approval(_));
        if via == Via::Auto && reply.took < self.options.reflex && !is_answer {
            let note = format!("it replied in {} ms, faster than a person", reply.took.as_millis());
            return Err(Fault::new(Silence::HostFailed, note));
        }
        let meta = reply.body.ok().and_then(|body| Some(Object::parse(&body).ok()?.get("_meta")?.into()));
        Ok(Said { outcome, meta })
    }
}
