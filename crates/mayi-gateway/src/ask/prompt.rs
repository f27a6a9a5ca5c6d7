//! A question's way through the store: opened or joined, waited for, and collected once.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mayi_core::text::visible_line;
use mayi_core::{Digest, Outcome, Question, Silence};
use mayi_inbox::{Approved, Channel, Entry, Error, NewQuestion, Settlement};
use tokio_util::sync::CancellationToken;

use super::Purpose;
use super::consult::Said;
use crate::call::{Call, Carried, Host, HostChannel};
use crate::config::Via;
use crate::context::{Context, notify};

/// A question, and who waits for its answer.
pub(crate) struct Prompt<'a> {
    pub(super) context: &'a Context,
    pub(crate) new: NewQuestion,
    pub(crate) terms: Terms,
    /// The way to the host's dialog, if there is one.
    pub(crate) channel: Option<HostChannel>,
    /// The calls that report progress, and return *pending* if it takes long.
    pub(crate) calls: &'a [Arc<Call>],
    pub(crate) purpose: Purpose<'a>,
    /// Has fired if the question is unwanted because its server stopped waiting.
    pub(crate) server_gave_up: Option<&'a CancellationToken>,
    /// The `_meta` of the host's response, once that has decided the question.
    pub(super) host_meta: Option<String>,
}

/// Where one question goes, and for how long.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) via: Via,
    /// How long the host's dialog may stay up.
    pub(crate) timeout: Duration,
    /// How long the question stays open.
    pub(crate) expire: Duration,
    /// Whether its call returns *pending* after `--wait`. If not, it does so only when the host would give up.
    pub(crate) may_pend: bool,
    /// Whether the host shows it in a permission prompt of its own. Nobody is then drawn to the inbox.
    pub(crate) has_host_prompt: bool,
    /// Whether a receiver's buttons may decide it.
    pub(crate) allows_phone: bool,
}

pub(crate) struct Answered {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
    pub(crate) approved: Option<Approved>,
    /// Whether it was decided in the host's dialog.
    pub(crate) in_host: bool,
    pub(crate) host_meta: Option<String>,
}

impl<'a> Prompt<'a> {
    /// A question of this host's caller on the usual terms, outside any call and with no dialog.
    pub(crate) fn new(
        host: &'a Host,
        question: Question,
        server: String,
        host_name: &str,
        fingerprint: Digest,
    ) -> Self {
        let settings = &host.context.settings;
        let mut new = NewQuestion::new(question, server, fingerprint);
        new.caller.clone_from(&host.caller.name);
        new.person.clone_from(&host.caller.person);
        new.host = host_name.into();
        new.allow_scripts = settings.allow_scripts;
        new.most_open = settings.limits.open_questions;
        new.counted_as = host.counted_as();
        Self {
            context: &host.context,
            new,
            terms: Terms {
                via: settings.via,
                timeout: settings.timeout,
                expire: settings.expire,
                may_pend: true,
                has_host_prompt: false,
                allows_phone: true,
            },
            channel: None,
            calls: &[],
            purpose: Purpose::Data,
            server_gave_up: None,
            host_meta: None,
        }
    }

    /// Asks inside `call`. `key` names the question in a modern host's `inputRequests`.
    pub(crate) fn within(self, call: &'a Arc<Call>, key: &str, purpose: Purpose<'a>) -> Self {
        Self { channel: Some(call.channel(key)), calls: std::slice::from_ref(call), purpose, ..self }
    }

    /// Asks, and waits for the outcome. The question is withdrawn when `unwanted` completes.
    ///
    /// Thousands may wait at once, so the short steps are boxed and the wait keeps no room for them.
    pub(crate) async fn ask(mut self, unwanted: impl Future<Output = ()>) -> Result<Answered, Error> {
        let mut unwanted = pin!(unwanted);
        self.apply_terms();
        self.calls.iter().for_each(|call| call.note_question());
        loop {
            let (entry, carried) = Box::pin(self.open()).await?;
            let settlement = tokio::select! {
                biased;
                () = &mut unwanted => None,
                settlement = self.attend_until_collectable(&entry, carried) => Some(settlement?),
            };
            let Some(settlement) = settlement else {
                let outcome = Outcome::Unanswered(Box::pin(self.take_back(&entry)).await?);
                return Ok(Answered {
                    id: entry.id,
                    outcome,
                    approved: None,
                    in_host: false,
                    host_meta: None,
                });
            };
            let in_host = settlement.by.is_some_and(|by| by.channel == Channel::Host);
            let collected = Box::pin(self.context.store.collect(&entry.id, &self.new.fingerprint)).await?;
            let (outcome, approved) = match (collected, settlement.outcome) {
                (Some(taken), _) => (taken.outcome, taken.approved),
                // An identical call took the yes or withdrew the question. This one needs its own.
                (None, Outcome::Accepted(_) | Outcome::Unanswered(Silence::Withdrawn)) => continue,
                (None, outcome) => (outcome, None),
            };
            let host_meta = self.host_meta.take().filter(|_| in_host);
            return Ok(Answered { id: entry.id, outcome, approved, in_host, host_meta });
        }
    }

    /// Leaves the question in the inbox with nobody waiting for it. Returns it, and its URL.
    pub(crate) async fn post(mut self, lifetime: Duration) -> Result<(Entry, Option<String>), Error> {
        self.new.lifetime = lifetime;
        self.address();
        let entry = self.context.store.ask(&self.new).await?;
        let link = self.context.link(&entry).await;
        self.context.summon(&entry, link.as_deref());
        Ok((entry, link))
    }

    /// Opens the question beside the host's own prompt, before its call has come. That call will join it.
    pub(crate) async fn open_early(mut self) -> Result<Entry, Error> {
        self.apply_terms();
        self.context.store.ask(&self.new).await
    }

    fn apply_terms(&mut self) {
        let Terms { via, timeout, expire, .. } = self.terms;
        self.new.host_only = via == Via::Host;
        self.new.lifetime = if via == Via::Host { timeout.min(expire) } else { expire };
        self.address();
    }

    fn address(&mut self) {
        self.new.notify =
            notify::recipients(&self.context.config.current(), &self.new, self.terms.allows_phone);
    }

    /// Ends a question that nobody wants any more, in words that tell the person why it went.
    async fn take_back(&self, entry: &Entry) -> Result<Silence, Error> {
        let mut why = Silence::Withdrawn;
        if self.server_gave_up.is_some_and(CancellationToken::is_cancelled) {
            why = Silence::ServerGaveUp;
            let server = visible_line(&entry.server);
            tracing::warn!("{server} stopped waiting for the answer to question {}", entry.id);
            if let Err(error) = self.context.store.give_up(&entry.id, why).await {
                tracing::warn!("could not record why question {} ended: {error}", entry.id);
            }
        }
        self.context.withdraw(&entry.id, entry.expires_at).await?;
        Ok(why)
    }

    /// The question that a retry answers, with the host's response; or else a new or joined one.
    async fn open(&mut self) -> Result<(Entry, Option<Carried>), Error> {
        let carried = self.calls.first().and_then(|call| call.take_carried());
        self.new.awaited = carried.as_ref().map(|carried| carried.attempt.question.clone());
        let prompt_answer = self.calls.first().and_then(|call| call.take_prompt_answer());
        if let Some(answer) = &prompt_answer {
            self.new.awaited.clone_from(&answer.question);
        }
        let mut entry = self.context.store.ask(&self.new).await?;
        if let Some(answer) = prompt_answer.filter(|_| entry.approvers.is_none()) {
            self.record(&entry, Said::only(answer.outcome)).await?;
            entry = self.context.store.get(&entry.id).await?;
        }
        // A clone shares its form with the original, where the store's copy would hold a second one.
        if entry.question == self.new.question {
            entry.question = self.new.question.clone();
        }
        // The yes came from elsewhere while a dialog that cannot be withdrawn was still up.
        if entry.has_unused_yes()
            && let Some(response) = carried.as_ref().and_then(|carried| carried.response.as_ref())
            && let Some(no) = self.refusal_in_response(&entry, response)
        {
            self.record(&entry, Said::only(no)).await?;
            entry = self.context.store.get(&entry.id).await?;
        }
        let carried = carried.filter(|carried| carried.attempt.question == entry.id);
        Ok((entry, carried))
    }

    /// A late yes runs nothing by itself, so its outcome stays in the store while no request waits for it.
    /// Only a server's own call, which is under way already, goes on without one.
    async fn attend_until_collectable(
        &mut self,
        entry: &Entry,
        carried: Option<Carried>,
    ) -> Result<Settlement, Error> {
        let settlement = self.attend(entry, carried).await?;
        if let [call] = self.calls
            && !matches!(self.purpose, Purpose::Relayed(_))
        {
            call.until_attended().await;
        }
        Ok(settlement)
    }
}
