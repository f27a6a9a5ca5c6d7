//! The one path by which the gateway asks a person: the host's dialog, the inbox, or both.

mod dialog;
mod not_run;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use mayi_core::{Digest, Outcome, Question, Silence};
use mayi_inbox::{Approved, Channel, Decider, Entry, Error, NewQuestion};

use self::dialog::Dialog;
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
}

pub(crate) struct Answered {
    pub(crate) id: String,
    pub(crate) outcome: Outcome,
    pub(crate) approved: Option<Approved>,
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
            let outcome = tokio::select! {
                biased;
                () = &mut unwanted => None,
                outcome = self.attend(&entry, &mut prompt, reply) => Some(outcome?),
            };
            let Some(outcome) = outcome else {
                store.withdraw(&entry.id).await?;
                return Ok(Answered {
                    id: entry.id,
                    outcome: Outcome::Unanswered(Silence::Withdrawn),
                    approved: None,
                });
            };
            match (store.collect(&entry.id, &prompt.new.fingerprint).await?, outcome) {
                (Some(taken), _) => {
                    return Ok(Answered { id: entry.id, outcome: taken.outcome, approved: taken.approved });
                }
                // An identical call took the yes or withdrew the question. This one needs its own.
                (None, Outcome::Accepted(_) | Outcome::Unanswered(Silence::Withdrawn)) => {}
                (None, outcome) => return Ok(Answered { id: entry.id, outcome, approved: None }),
            }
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
    ) -> Result<Outcome, Error> {
        if let Some(settlement) = &entry.settlement {
            return Ok(settlement.outcome.clone());
        }
        let store = &self.options.store;
        let mut watch = store.watch(Some(&entry.id)).await?;
        let settled = async {
            loop {
                match store.get(&entry.id).await?.settlement {
                    Some(settlement) => return Ok(settlement.outcome),
                    None => watch.changed().await,
                }
            }
        };
        let waiting: Vec<_> = prompt.calls.iter().map(|call| call.wait_for(&entry.id)).collect();
        let shown = async {
            match self.consult_host(entry, prompt.seat.as_mut(), reply).await? {
                Ok(outcome) => {
                    match store.decide(&entry.id, outcome, &Decider::new(&entry.host, Channel::Host)).await {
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

    /// What a person said in the host's dialog, or why nobody did.
    async fn consult_host(
        &self,
        entry: &Entry,
        seat: Option<&mut Seat>,
        carried: Option<Reply>,
    ) -> Result<Result<Outcome, Silence>, Error> {
        let options = &self.options;
        let Some(seat) = seat.filter(|_| options.via != Via::Inbox) else {
            return Ok(Err(Silence::HostFailed));
        };
        let Some(dialog) = Dialog::of(entry, &seat.profile, &options.limits) else {
            return Ok(Err(Silence::HostFailed));
        };
        let reply = match carried {
            Some(reply) => Some(reply).filter(|reply| reply.took <= options.timeout),
            None => {
                let params = dialog.params().to_string();
                let reply = seat.put("elicitation/create", &params, Some(&entry.id));
                tokio::time::timeout(options.timeout, reply).await.ok()
            }
        };
        let (why, note) = match reply.map(|reply| (dialog.read(&reply.body), reply.took)) {
            None => (Silence::Timeout, "the dialog timed out".into()),
            Some((Ok(_), took)) if options.via == Via::Auto && took < options.reflex => {
                (Silence::HostFailed, format!("it replied in {} ms, faster than a person", took.as_millis()))
            }
            Some((Ok(outcome), _)) => return Ok(Ok(outcome)),
            Some((Err(fault), _)) => fault,
        };
        options.store.note_host_ignored(&entry.id, &note).await?;
        Ok(Err(why))
    }

    /// Draws a person to the inbox, once for each question.
    fn summon(&self, entry: &Entry, link: Option<&str>) {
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
                    tracing::warn!("could not open the inbox in a browser: {error}");
                }
            });
        }
    }
}
