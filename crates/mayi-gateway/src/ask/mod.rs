//! The one path by which the gateway asks a person: the host's dialog, the inbox, or both.

mod consult;
mod dialog;
mod not_run;
mod outage;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use mayi_core::{Digest, Outcome, Question, Silence, Stage};
use mayi_inbox::{Approved, Channel, Decider, Entry, Error, NewQuestion, Settlement, Team, Watch};

pub(crate) use self::not_run::{Listing, NotRun};
pub(crate) use self::outage::persist;
use crate::host::{Call, Caller, Carried, Seat};
use crate::{Options, Via, lock, notify};

pub(crate) struct Asker {
    options: Arc<Options>,
    caller: Caller,
    /// The questions for which a browser was opened, until they expire.
    summoned: Mutex<HashMap<String, SystemTime>>,
}

/// A question, and who waits for its answer.
pub(crate) struct Prompt<'a> {
    pub(crate) new: NewQuestion,
    pub(crate) terms: Terms,
    /// The way to the host's dialog, if there is one.
    pub(crate) seat: Option<Seat>,
    /// The calls that report progress, and return *pending* if it takes long.
    pub(crate) calls: &'a [Arc<Call>],
    /// The params of a server's own `elicitation/create`.
    pub(crate) asked: Option<&'a str>,
    /// The `_meta` of the host's reply, once that reply has decided the question.
    pub(crate) host_meta: Option<String>,
}

/// Where one question goes, and for how long.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) via: Via,
    /// How long the host's dialog may stay up.
    pub(crate) timeout: Duration,
    /// How long the question stays open.
    pub(crate) expire: Duration,
    /// Whether its call returns *pending* after a long wait on the inbox.
    pub(crate) may_pend: bool,
}

impl Prompt<'_> {
    /// Asks inside `call`. `key` names the question in a modern host's `inputRequests`.
    pub(crate) fn within<'a>(self, call: &'a Arc<Call>, key: &str) -> Prompt<'a> {
        let Self { new, terms, .. } = self;
        let (seat, calls) = (Some(call.seat(key)), std::slice::from_ref(call));
        Prompt { new, terms, seat, calls, asked: None, host_meta: None }
    }
}

pub(crate) struct Answered {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
    pub(crate) approved: Option<Approved>,
    /// Whether it was decided in the host's dialog.
    pub(crate) in_host: bool,
    pub(crate) host_meta: Option<String>,
}

impl Asker {
    pub(crate) fn new(options: Arc<Options>, caller: Caller) -> Self {
        Self { options, caller, summoned: Mutex::default() }
    }

    /// A question of this caller's on the usual terms, outside any call and with no dialog.
    pub(crate) fn prompt(
        &self,
        question: Question,
        server: String,
        host: &str,
        fingerprint: Digest,
    ) -> Prompt<'static> {
        let Options { via, timeout, expire, allow_scripts, limits, .. } = *self.options;
        let mut new = NewQuestion::new(question, server, fingerprint);
        new.caller.clone_from(&self.caller.name);
        new.person.clone_from(&self.caller.person);
        new.host = host.into();
        new.allow_scripts = allow_scripts;
        new.most_open = limits.open_questions;
        let terms = Terms { via, timeout, expire, may_pend: true };
        Prompt { new, terms, seat: None, calls: &[], asked: None, host_meta: None }
    }

    /// Asks, and waits for the outcome. The question is withdrawn when `unwanted` completes.
    ///
    /// Thousands may wait at once, so the short steps are boxed and the wait keeps no room for them.
    pub(crate) async fn ask(
        &self,
        mut prompt: Prompt<'_>,
        unwanted: impl Future<Output = ()>,
    ) -> Result<Answered, Error> {
        let (store, mut unwanted) = (&self.options.store, std::pin::pin!(unwanted));
        let Terms { via, timeout, expire, .. } = prompt.terms;
        prompt.new.host_only = via == Via::Host;
        prompt.new.lifetime = if via == Via::Host { timeout.min(expire) } else { expire };
        self.address(&mut prompt.new);
        loop {
            let (entry, carried) = Box::pin(self.open(&mut prompt)).await?;
            let settlement = tokio::select! {
                biased;
                () = &mut unwanted => None,
                settlement = self.attend(&entry, &mut prompt, carried) => Some(settlement?),
            };
            let in_host = settlement
                .as_ref()
                .and_then(|it| it.by.as_ref())
                .is_some_and(|by| by.channel == Channel::Host);
            let (outcome, approved) = match settlement {
                None => {
                    Box::pin(self.withdraw(&entry.id, entry.expires_at)).await?;
                    (Outcome::Unanswered(Silence::Withdrawn), None)
                }
                Some(settlement) => {
                    match (
                        Box::pin(store.collect(&entry.id, &prompt.new.fingerprint)).await?,
                        settlement.outcome,
                    ) {
                        (Some(taken), _) => (taken.outcome, taken.approved),
                        // An identical call took the yes or withdrew the question. This one needs its own.
                        (None, Outcome::Accepted(_) | Outcome::Unanswered(Silence::Withdrawn)) => continue,
                        (None, outcome) => (outcome, None),
                    }
                }
            };
            let host_meta = prompt.host_meta.take().filter(|_| in_host);
            return Ok(Answered { id: entry.id, outcome, approved, in_host, host_meta });
        }
    }

    /// Leaves a question in the inbox with nobody waiting for it. Returns it, and its URL.
    pub(crate) async fn post(&self, mut new: NewQuestion) -> Result<(Entry, Option<String>), Error> {
        self.address(&mut new);
        let entry = self.options.store.ask(&new).await?;
        let link = link(&self.options, &entry).await;
        self.summon(&entry, link.as_deref());
        Ok((entry, link))
    }

    fn address(&self, new: &mut NewQuestion) {
        new.notify = notify::recipients(&self.options.config.current(), new);
    }

    /// Takes a question back. If the store is away, that is done once it returns.
    pub(crate) async fn withdraw(&self, id: &str, expires: SystemTime) -> Result<(), Error> {
        match self.options.store.withdraw(id).await {
            Err(Error::Unavailable(_)) => {}
            outcome => return outcome,
        }
        let (store, id) = (self.options.store.clone(), id.to_owned());
        tokio::spawn(async move {
            let patience = expires.duration_since(SystemTime::now()).unwrap_or_default();
            if let Err(error) = persist(patience, || store.withdraw(&id)).await {
                tracing::warn!("could not withdraw question {id}: {error}");
            }
        });
        Ok(())
    }

    /// Waits until a question is settled, and leaves its outcome in the store.
    pub(crate) async fn settled(&self, id: &str) -> Result<(), Error> {
        self.settlement(id, self.options.store.watch(Some(id)).await?).await.map(drop)
    }

    async fn settlement(&self, id: &str, mut watch: Watch) -> Result<Settlement, Error> {
        loop {
            let settlement = Box::pin(self.options.store.get(id)).await?.settlement;
            match settlement {
                Some(settlement) => return Ok(settlement),
                None => watch.changed().await,
            }
        }
    }

    /// The question that a retry answers, with the host's reply; or else a new or joined one.
    async fn open(&self, prompt: &mut Prompt<'_>) -> Result<(Entry, Option<Carried>), Error> {
        let carried = prompt.calls.first().and_then(|call| call.take_carried());
        prompt.new.awaited = carried.as_ref().map(|carried| carried.question.clone());
        let mut entry = self.options.store.ask(&prompt.new).await?;
        // A clone shares its form with the original, where the store's copy would hold a second one.
        if entry.question == prompt.new.question {
            entry.question = prompt.new.question.clone();
        }
        let carried = carried.filter(|carried| carried.question == entry.id);
        Ok((entry, carried))
    }

    /// Shows the question until it is settled, here or anywhere else.
    async fn attend(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        carried: Option<Carried>,
    ) -> Result<Settlement, Error> {
        if let Some(settlement) = &entry.settlement {
            return Ok(settlement.clone());
        }
        let store = &self.options.store;
        let settled = self.settlement(&entry.id, Box::pin(store.watch(Some(&entry.id))).await?);
        let waiting: Vec<_> = prompt.calls.iter().map(|call| call.wait_for(&entry.id)).collect();
        let shown = async {
            match self.consult_host(entry, prompt, carried).await? {
                Ok(said) => {
                    prompt.host_meta = said.meta;
                    let by = Decider::new(&entry.host, Channel::Host);
                    match Box::pin(store.decide(&entry.id, said.outcome, &by)).await {
                        Ok(()) | Err(Error::Settled(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                Err(why) if entry.host_only => Box::pin(store.give_up(&entry.id, why)).await?,
                Err(_) => {
                    prompt.seat = None;
                    let link = Box::pin(link(&self.options, entry)).await;
                    self.summon(entry, link.as_deref());
                    if prompt.terms.may_pend {
                        let listing = Listing { link, has_approvers: entry.approvers.is_some() };
                        waiting.iter().for_each(|waiting| waiting.in_inbox(listing.clone()));
                    }
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            outcome = settled => outcome,
            failure = shown => failure,
        }
    }

    /// Draws a person to the inbox, once for each question.
    fn summon(&self, entry: &Entry, link: Option<&str>) {
        // Whoever gave their consent knows where the inbox is.
        if matches!(&entry.question, Question::Link(link) if link.stage != Stage::Consent) {
            return;
        }
        let mut summoned = lock(&self.summoned);
        summoned.retain(|_, expires| *expires > SystemTime::now());
        if summoned.insert(entry.id.clone(), entry.expires_at).is_some() {
            return;
        }
        tracing::info!("question {} waits for a person at {}", entry.id, link.unwrap_or("the inbox"));
        if self.options.open_browser && self.options.team.is_none() && entry.approvers.is_none() {
            let page = self.options.page.clone();
            tokio::spawn(async move {
                if let Err(error) = page.summon().await {
                    tracing::warn!("{error}");
                }
            });
        }
    }
}

/// Where a person finds a question. Approvers sign in to a team's page, which for a process on stdio is
/// another one on the same store.
pub(crate) async fn link(options: &Options, entry: &Entry) -> Option<String> {
    match &options.team {
        Some(team) => Some(team.link(&entry.id)),
        None if entry.approvers.is_some() => {
            Some(Team::announced(&options.store).await.ok()??.link(&entry.id))
        }
        None => options.page.link(&entry.id).await,
    }
}
