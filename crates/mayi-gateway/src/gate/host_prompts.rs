//! A server's calls about which the host asks in its own permission prompt, before it makes them.
//!
//! The host reports no yes. It makes the call, and the call names the use of the tool that was asked about.
//! That counts as a yes only if a hook saw the prompt go up, long enough ago for a person to have answered.

use std::sync::Arc;
use std::time::Duration;

use mayi_core::{Content, Digest, Outcome};
use mayi_inbox::{Channel, Decider, Error};
use tokio::time::Instant;

use super::Gate;
use super::foresight::Foreseen;
use crate::ask::Prompt;
use crate::call::{Call, PromptAnswer};
use crate::config::Via;
use crate::context::Expiring;

/// The key in a call's `_meta` under which Claude Code repeats the id that its hooks were given.
const USE_ID: &str = "claudecode/toolUseId";
/// A prompt has no time limit, and a person may be away for days.
const LONGEST_PROMPT: Duration = Duration::from_secs(14 * 86_400);

/// By the call's fingerprint.
pub(super) type HostPrompts = Expiring<Digest, HostPrompt>;

#[derive(Clone)]
pub(super) enum HostPrompt {
    /// The host was told to ask.
    Due {
        use_id: String,
        foreseen: Arc<Foreseen>,
    },
    Shown(Shown),
}

#[derive(Clone)]
pub(super) struct Shown {
    /// `None` once a hook has closed the prompt, so that the call is no sign of a yes there.
    use_id: Option<String>,
    since: Instant,
    question: String,
    fingerprint: Digest,
}

impl Gate {
    /// The host will ask about `call`, which it knows as `use_id`.
    pub(crate) fn expect_prompt(&self, call: &Call, use_id: String, foreseen: Foreseen) {
        let due = HostPrompt::Due { use_id, foreseen: Arc::new(foreseen) };
        self.host_prompts.insert(call.fingerprint(), due, self.context.settings.expire);
    }

    /// The prompt is up, so its question goes into the inbox too. Returns its id, unless the prompt is not mayi's.
    pub(crate) async fn open_beside_prompt(&self, call: &Call) -> Result<Option<String>, Error> {
        let (use_id, foreseen) = match self.host_prompts.get(&call.fingerprint()) {
            None => return Ok(None),
            Some(HostPrompt::Shown(shown)) => return Ok(Some(shown.question)),
            Some(HostPrompt::Due { use_id, foreseen }) => (use_id, foreseen),
        };
        let (since, new) = (Instant::now(), &foreseen.new);
        let fingerprint = new.fingerprint;
        let mut prompt =
            Prompt::new(&self.host, new.question.clone(), new.server.clone(), &new.host, fingerprint);
        prompt.terms = foreseen.terms;
        let entry = prompt.open_early().await?;
        let shown = Shown { use_id: Some(use_id), since, question: entry.id.clone(), fingerprint };
        self.host_prompts.insert(call.fingerprint(), HostPrompt::Shown(shown), LONGEST_PROMPT);

        let (host, id) = (self.host.clone(), entry.id.clone());
        self.host.tasks.spawn(async move {
            if host.gone.run_until_cancelled(host.context.settled(&id)).await.is_none()
                && let Err(error) = host.context.withdraw(&id, entry.expires_at).await
            {
                tracing::warn!("could not withdraw question {id}: {error}");
            }
        });
        Ok(Some(entry.id))
    }

    /// Waits for the outcome that a hook must tell the host, and names its question. There is none if the
    /// host's own word decided.
    pub(crate) async fn outcome_for_prompt(&self, call: &Call) -> Result<Option<(String, Outcome)>, Error> {
        let Some(shown) = self.shown(call) else { return Ok(None) };
        let settlement = self.context.settled(&shown.question).await?;
        if settlement.by.is_some_and(|by| by.channel == Channel::Host) || self.shown(call).is_none() {
            return Ok(None);
        }
        if matches!(settlement.outcome, Outcome::Accepted(_)) {
            let closed = HostPrompt::Shown(Shown { use_id: None, ..shown.clone() });
            self.host_prompts.insert(call.fingerprint(), closed, self.context.settings.expire);
        } else {
            // No call will come for this outcome, and it must not meet a later one.
            self.context.store.collect(&shown.question, &shown.fingerprint).await?;
        }
        Ok(Some((shown.question, settlement.outcome)))
    }

    /// A person said no in the prompt.
    pub(crate) async fn refused_in_prompt(&self, call: &Call) -> Result<(), Error> {
        let Some(shown) = self.shown(call) else { return Ok(()) };
        let by = Decider::new(call.profile().name(), Channel::Host);
        match self.context.store.decide(&shown.question, Outcome::Declined(None), &by).await {
            Ok(()) | Err(Error::Settled(_)) => {}
            Err(error) => return Err(error),
        }
        self.context.store.collect(&shown.question, &shown.fingerprint).await.map(drop)
    }

    /// The prompt has gone. A question that its call has taken over stays.
    pub(crate) async fn prompt_has_gone(&self, call: &Call) -> Result<(), Error> {
        let Some(shown) = self.shown(call) else { return Ok(()) };
        self.host_prompts.remove(&call.fingerprint());
        self.context.store.withdraw(&shown.question).await
    }

    /// Gives a call that has come the yes that a person said in the prompt, if they did.
    pub(super) async fn claim_prompt(&self, call: &Call, fingerprint: &Digest, via: Via) {
        let Some(shown) = self.shown(call) else { return };
        self.host_prompts.remove(&call.fingerprint());
        let use_id = call.request.body().child("_meta").read::<String>(USE_ID);
        if use_id.is_none() || use_id != shown.use_id {
            return;
        }
        let (store, took) = (&self.context.store, shown.since.elapsed());
        let noted = if shown.fingerprint != *fingerprint {
            // The terms or the warning are no longer those that the prompt showed.
            store.withdraw(&shown.question).await
        } else if via == Via::Auto && took < self.context.settings.reflex {
            let note = format!("its prompt was answered in {} ms, faster than a person", took.as_millis());
            store.note_host_ignored(&shown.question, &note).await
        } else {
            let outcome = Outcome::Accepted(Content::new());
            return call.bring_prompt_answer(PromptAnswer { outcome, question: Some(shown.question) });
        };
        if let Err(error) = noted {
            tracing::warn!("could not record that the host's prompt did not count: {error}");
        }
    }

    fn shown(&self, call: &Call) -> Option<Shown> {
        match self.host_prompts.get(&call.fingerprint())? {
            HostPrompt::Due { .. } => None,
            HostPrompt::Shown(shown) => Some(shown),
        }
    }
}
