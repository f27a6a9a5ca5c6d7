//! The one path by which the gateway asks a person: the host's dialog, the inbox, or both.

mod consult;
mod dialog;
mod not_run;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use mayi_core::{Digest, Outcome, Question, Silence, Stage};
use mayi_inbox::{Approved, Channel, Decider, Entry, Error, NewQuestion, Settlement};

pub(crate) use self::not_run::NotRun;
use crate::host::{Call, Carried, Reply, Seat};
use crate::{Options, Via, lock};

pub(crate) struct Asker {
    options: Arc<Options>,
    /// The questions for which a browser was opened, until they expire.
    summoned: Mutex<HashMap<String, SystemTime>>,
}

/// A question, and who waits for its answer.
pub(crate) struct Prompt<'a> {
    pub(crate) new: NewQuestion,
    /// The way to the host's dialog, if there is one.
    pub(crate) seat: Option<Seat>,
    /// The calls that report progress, and return *pending* if it takes long.
    pub(crate) calls: &'a [Arc<Call>],
    /// The params of a server's own `elicitation/create`.
    pub(crate) asked: Option<&'a str>,
    /// The `_meta` of the host's reply, once that reply has decided the question.
    pub(crate) host_meta: Option<String>,
}

impl<'a> Prompt<'a> {
    pub(crate) fn new(new: NewQuestion, seat: Option<Seat>, calls: &'a [Arc<Call>]) -> Self {
        Self { new, seat, calls, asked: None, host_meta: None }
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
    pub(crate) fn new(options: Arc<Options>) -> Self {
        Self { options, summoned: Mutex::default() }
    }

    /// A question under this gateway's settings.
    pub(crate) fn question(
        &self,
        question: Question,
        server: String,
        host: &str,
        fingerprint: Digest,
    ) -> NewQuestion {
        let options = &self.options;
        let mut new = NewQuestion::new(question, server, fingerprint);
        new.host = host.into();
        new.host_only = options.via == Via::Host;
        new.lifetime = if new.host_only { options.timeout.min(options.expire) } else { options.expire };
        new.allow_scripts = options.allow_scripts;
        new.most_open = options.limits.open_questions;
        new
    }

    /// Asks, and waits for the outcome. The question is withdrawn when `unwanted` completes.
    pub(crate) async fn ask(
        &self,
        mut prompt: Prompt<'_>,
        unwanted: impl Future<Output = ()>,
    ) -> Result<Answered, Error> {
        let (store, mut unwanted) = (&self.options.store, std::pin::pin!(unwanted));
        loop {
            let (entry, reply) = self.open(&prompt).await?;
            let settlement = tokio::select! {
                biased;
                () = &mut unwanted => None,
                settlement = self.attend(&entry, &mut prompt, reply) => Some(settlement?),
            };
            let in_host = settlement
                .as_ref()
                .and_then(|it| it.by.as_ref())
                .is_some_and(|by| by.channel == Channel::Host);
            let (outcome, approved) = match settlement {
                None => {
                    store.withdraw(&entry.id).await?;
                    (Outcome::Unanswered(Silence::Withdrawn), None)
                }
                Some(settlement) => {
                    match (store.collect(&entry.id, &prompt.new.fingerprint).await?, settlement.outcome) {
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

    /// The question that a retry answers, with the host's reply; or else a new or joined one.
    async fn open(&self, prompt: &Prompt<'_>) -> Result<(Entry, Option<Reply>), Error> {
        let entry = self.options.store.ask(&prompt.new).await?;
        let carried = prompt.calls.first().and_then(|call| call.take_carried());
        let reply = carried.and_then(|Carried { question, reply }| reply.filter(|_| question == entry.id));
        Ok((entry, reply))
    }

    /// Shows the question until it is settled, here or anywhere else.
    async fn attend(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        reply: Option<Reply>,
    ) -> Result<Settlement, Error> {
        if let Some(settlement) = &entry.settlement {
            return Ok(settlement.clone());
        }
        let store = &self.options.store;
        let mut watch = store.watch(Some(&entry.id)).await?;
        let settled = async {
            loop {
                match store.get(&entry.id).await?.settlement {
                    Some(settlement) => return Ok(settlement),
                    None => watch.changed().await,
                }
            }
        };
        let waiting: Vec<_> = prompt.calls.iter().map(|call| call.wait_for(&entry.id)).collect();
        let shown = async {
            match self.consult_host(entry, prompt, reply).await? {
                Ok(said) => {
                    prompt.host_meta = said.meta;
                    match store
                        .decide(&entry.id, said.outcome, &Decider::new(&entry.host, Channel::Host))
                        .await
                    {
                        Ok(()) | Err(Error::Settled(_)) => {}
                        Err(error) => return Err(error),
                    }
                }
                Err(why) if entry.host_only => store.give_up(&entry.id, why).await?,
                Err(_) => {
                    prompt.seat = None;
                    let link = self.options.page.link(&entry.id).await;
                    self.summon(entry, link.as_deref());
                    waiting.iter().for_each(|waiting| waiting.in_inbox(link.clone()));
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
        if self.options.open_browser {
            let page = self.options.page.clone();
            tokio::spawn(async move {
                if let Err(error) = page.summon().await {
                    tracing::warn!("{error}");
                }
            });
        }
    }
}
