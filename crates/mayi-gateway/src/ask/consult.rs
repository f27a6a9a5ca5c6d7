//! The host's dialog: showing it, and judging whether a person spoke through it.

use mayi_core::json::Object;
use mayi_core::{Outcome, Silence};
use mayi_inbox::{Entry, Error};

use super::dialog::{Dialog, Fault, Unshown};
use super::{Asker, Prompt, Purpose};
use crate::Via;
use crate::host::{Carried, Reply};

/// Dialogs for one form, if its answers keep being invalid.
const MOST_TRIES: usize = 3;
/// What `mayi call` calls itself. Its answers are typed at a terminal, or were written into a file beforehand.
const MAYI_CALL: &str = "mayi";

/// What a person said in the host's dialog.
pub(super) struct Said {
    pub(super) outcome: Outcome,
    /// The reply's `_meta`, which is the server's business.
    pub(super) meta: Option<String>,
}

impl Asker {
    /// The dialog in which the host can put this question.
    pub(super) fn dialog<'a>(&self, entry: &Entry, prompt: &Prompt<'a>) -> Result<Dialog<'a>, Unshown> {
        let seat =
            prompt.seat.as_ref().filter(|_| prompt.terms.via != Via::Inbox).ok_or(Unshown::Unsuited)?;
        Dialog::of(
            entry,
            &prompt.purpose,
            &seat.profile,
            (self.options.terminal_size)(),
            &self.options.limits,
        )
    }

    /// What a person said in the host's dialog, or why nobody did. `carried` is a reply that came already.
    pub(super) async fn consult_host(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        dialog: &Dialog<'_>,
        carried: Option<Carried>,
    ) -> Result<Result<Said, Silence>, Error> {
        let (mut carried, mut tries) = carried.map_or((None, 0), |carried| (carried.reply, carried.faults));
        let mut last = None;
        loop {
            let reply = match carried.take() {
                // A yes can be too late, and a no cannot.
                Some(reply) if reply.took > prompt.terms.timeout && !says_no(dialog, &reply, prompt) => None,
                Some(reply) => Some(reply),
                None => show(prompt, &dialog.params(last.as_ref()), (&entry.id, tries)).await,
            };
            let fault = match self.judge(entry, prompt, dialog, reply) {
                Ok(said) => return Ok(Ok(said)),
                Err(fault) => fault,
            };
            Box::pin(self.options.store.note_host_ignored(&entry.id, &fault.note)).await?;
            tries += 1;
            if tries >= MOST_TRIES || !dialog.can_mend(&fault) {
                return Ok(Err(fault.why));
            }
            last = Some(fault);
        }
    }

    fn judge(
        &self,
        entry: &Entry,
        prompt: &Prompt<'_>,
        dialog: &Dialog<'_>,
        reply: Option<Reply>,
    ) -> Result<Said, Fault> {
        let reply = reply.ok_or_else(|| Fault::new(Silence::Timeout, "the dialog timed out"))?;
        let outcome = dialog.read(&reply.body)?;
        let counts_at_any_speed = match prompt.purpose {
            // An agent with a shell can write a file of answers too.
            Purpose::Gate => false,
            Purpose::Confirmation(_) => entry.host == MAYI_CALL,
            // A valid answer to a server counts as it would without mayi.
            Purpose::Relayed(_) | Purpose::Data => {
                entry.host == MAYI_CALL || matches!(outcome, Outcome::Accepted(_))
            }
        };
        if prompt.terms.via == Via::Auto && reply.took < self.options.reflex && !counts_at_any_speed {
            let note = format!("it replied in {} ms, faster than a person", reply.took.as_millis());
            return Err(Fault::new(Silence::HostFailed, note));
        }
        let meta = reply.body.ok().and_then(|body| Some(Object::parse(&body).ok()?.get("_meta")?.into()));
        Ok(Said { outcome, meta })
    }
}

/// `None` if the dialog timed out.
async fn show(prompt: &mut Prompt<'_>, params: &str, question: (&str, usize)) -> Option<Reply> {
    let seat = prompt.seat.as_mut()?;
    // A modal dialog would stay up all the same, and a person's answer in it would go nowhere.
    let has_no_time_limit = seat.is_timed_by_its_call() || seat.profile.facts().dialog.is_modal;
    let reply = seat.put("elicitation/create", params, Some(question));
    if has_no_time_limit {
        Some(reply.await)
    } else {
        tokio::time::timeout(prompt.terms.timeout, reply).await.ok()
    }
}

fn says_no(dialog: &Dialog<'_>, reply: &Reply, prompt: &Prompt<'_>) -> bool {
    dialog.read(&reply.body).is_ok_and(|outcome| prompt.purpose.refusal_in(&outcome).is_some())
}
