//! The host's dialog: showing it, and judging whether a person spoke through it.

use mayi_core::extras::{Rider, Span};
use mayi_core::json::Object;
use mayi_core::{Outcome, Silence};
use mayi_inbox::{Channel, Decider, Entry, Error};

use super::dialog::{Dialog, Fault, Unshown};
use super::{Prompt, Purpose};
use crate::call::{Attempt, Carried, HostResponse};
use crate::config::Via;

/// Dialogs for one form, if its answers keep being invalid.
const MOST_TRIES: usize = 3;
/// What `mayi call` calls itself. Its answers are typed at a terminal, or were written into a file beforehand.
const MAYI_CALL: &str = "mayi";

/// What a person said in the host's dialog.
pub(super) struct Said {
    pub(super) outcome: Outcome,
    /// The reply's `_meta`, which is the server's business.
    pub(super) meta: Option<String>,
    /// Whether they chose to allow calls like this one from now on.
    pub(super) grants: bool,
}

impl Said {
    pub(super) fn only(outcome: Outcome) -> Self {
        Self { outcome, meta: None, grants: false }
    }
}

impl<'a> Prompt<'a> {
    /// The dialog in which the host can put this question.
    pub(super) fn dialog(&self, entry: &Entry) -> Result<Dialog<'a>, Unshown> {
        let channel =
            self.channel.as_ref().filter(|_| self.terms.via != Via::Inbox).ok_or(Unshown::Unsuited)?;
        let size = (self.context.terminal_size)();
        Dialog::of(entry, &self.purpose, &channel.profile, size, &self.context.settings.limits)
    }

    /// What a person said in the host's dialog, or why nobody did. `carried` is a response that came already.
    pub(super) async fn consult_host(
        &mut self,
        entry: &Entry,
        dialog: &Dialog<'_>,
        carried: Option<Carried>,
    ) -> Result<Result<Said, Silence>, Error> {
        let mut faults = carried.as_ref().map_or(0, |carried| carried.attempt.faults);
        let mut carried = carried.and_then(|carried| carried.response);
        let mut last = None;
        loop {
            let response = match carried.take() {
                // A yes can be too late, and a no cannot.
                Some(response)
                    if response.took > self.terms.timeout && self.refusal(dialog, &response).is_none() =>
                {
                    None
                }
                Some(response) => Some(response),
                None => {
                    let attempt = Attempt { question: entry.id.clone(), faults };
                    self.request_dialog(&dialog.params(last.as_ref()), attempt).await
                }
            };
            let fault = match self.judge(entry, dialog, response) {
                Ok(said) => return Ok(Ok(said)),
                Err(fault) => fault,
            };
            Box::pin(self.context.store.note_host_ignored(&entry.id, &fault.note)).await?;
            faults += 1;
            if faults >= MOST_TRIES || !dialog.can_mend(&fault) {
                return Ok(Err(fault.why));
            }
            last = Some(fault);
        }
    }

    /// `None` if the dialog timed out.
    async fn request_dialog(&mut self, params: &str, attempt: Attempt) -> Option<HostResponse> {
        let channel = self.channel.as_mut()?;
        // A modal dialog would stay up all the same, and a person's answer in it would go nowhere.
        let has_no_time_limit = channel.is_timed_by_its_call() || channel.profile.facts().dialog.is_modal;
        let response = channel.request("elicitation/create", params, Some(attempt));
        if has_no_time_limit {
            Some(response.await)
        } else {
            tokio::time::timeout(self.terms.timeout, response).await.ok()
        }
    }

    fn judge(
        &self,
        entry: &Entry,
        dialog: &Dialog<'_>,
        response: Option<HostResponse>,
    ) -> Result<Said, Fault> {
        let response = response.ok_or_else(|| Fault::new(Silence::Timeout, "the dialog timed out"))?;
        let outcome = dialog.read(&response.body)?;
        let counts_at_any_speed = match self.purpose {
            // An agent with a shell can write a file of answers too.
            Purpose::Gate => false,
            Purpose::Confirmation(_) => entry.host == MAYI_CALL,
            // A valid answer to a server counts as it would without mayi.
            Purpose::Relayed(_) | Purpose::Data => {
                entry.host == MAYI_CALL || matches!(outcome, Outcome::Accepted(_))
            }
        };
        if self.is_reflex(&response) && !counts_at_any_speed {
            let note = format!("it replied in {} ms, faster than a person", response.took.as_millis());
            return Err(Fault::new(Silence::HostFailed, note));
        }
        let is_yes = matches!(outcome, Outcome::Accepted(_));
        let grants = is_yes && response.body.as_ref().is_ok_and(|body| dialog.grants(body));
        let meta = response.body.ok().and_then(|body| Some(Object::parse(&body).ok()?.get("_meta")?.into()));
        Ok(Said { outcome, meta, grants })
    }

    /// Whether it came too fast to be taken for a person's.
    fn is_reflex(&self, response: &HostResponse) -> bool {
        self.terms.via == Via::Auto && response.took < self.context.settings.reflex
    }

    fn refusal(&self, dialog: &Dialog<'_>, response: &HostResponse) -> Option<Outcome> {
        self.purpose.refusal_in(&dialog.read(&response.body).ok()?)
    }

    /// A person's no in the host's response to an earlier dialog, even if today's terms would show none.
    pub(super) fn refusal_in_response(&self, entry: &Entry, response: &HostResponse) -> Option<Outcome> {
        if self.is_reflex(response) && entry.host != MAYI_CALL {
            return None;
        }
        let dialog = match self.dialog(entry) {
            Ok(dialog) => dialog,
            Err(_) => Dialog::notice(entry, None, &self.channel.as_ref()?.profile),
        };
        self.refusal(&dialog, response)
    }

    /// Records what a person said in the host's dialog.
    pub(super) async fn record(&mut self, entry: &Entry, said: Said) -> Result<(), Error> {
        let store = &self.context.store;
        let by = Decider::new(&entry.host, Channel::Host);
        let refusal = self.purpose.refusal_in(&said.outcome);
        self.host_meta = said.meta;
        let mut decided = if said.grants {
            store.approve_with(&entry.id, Rider::Grant(Span::Always), &by).await
        } else {
            store.decide(&entry.id, said.outcome, &by).await
        };
        // An unticked box is an answer to the store, and only a plain no can stop a yes that came first.
        if let (Err(Error::Settled(_)), Some(no)) = (&decided, refusal) {
            decided = store.decide(&entry.id, no, &by).await;
        }
        match decided {
            Err(Error::Settled(_)) => Ok(()),
            decided => decided,
        }
    }
}
