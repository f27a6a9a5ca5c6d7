//! The one path by which the gateway asks a person: the host's dialog, the inbox, or both.

mod confirmation;
mod consult;
mod dialog;
mod not_run;
mod outage;
mod screen;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use mayi_core::{Digest, Outcome, Question, Silence, Stage};
use mayi_inbox::{Approved, Channel, Decider, Entry, Error, NewQuestion, Settlement, Team, Watch};
use tokio_util::sync::CancellationToken;

pub(crate) use self::confirmation::Confirmation;
use self::consult::Said;
use self::dialog::{Dialog, Unshown};
pub(crate) use self::not_run::{Listing, NotRun};
pub(crate) use self::outage::persist;
pub(crate) use self::screen::TerminalSize;
use crate::host::{Call, Caller, Carried, Seat, Waiting};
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
    pub(crate) purpose: Purpose<'a>,
    /// Has fired if the question is unwanted because its server stopped waiting.
    pub(crate) server_gave_up: Option<&'a CancellationToken>,
    /// The `_meta` of the host's reply, once that reply has decided the question.
    pub(crate) host_meta: Option<String>,
}

/// What a question is for, which decides how far the host is trusted with it.
pub(crate) enum Purpose<'a> {
    /// The gate asks whether a call may run.
    Gate,
    /// mayi asks for another kind of yes. For a form, this tells which answers are a no.
    Confirmation(Option<Confirmation>),
    /// mayi asks for values.
    Data,
    /// A server asks, with these params of `elicitation/create`.
    Relayed(&'a str),
}

impl Purpose<'_> {
    /// For a form of mayi's own. The fields named in `data` give no consent.
    pub(crate) fn of_form(form: &mayi_core::form::Form, data: &[String]) -> Self {
        Confirmation::of(form, data).map_or(Self::Data, |it| Self::Confirmation(Some(it)))
    }

    /// The no that `outcome` amounts to, if it is one.
    pub(crate) fn refusal_in(&self, outcome: &Outcome) -> Option<Outcome> {
        match (outcome, self) {
            (Outcome::Declined(_) | Outcome::Cancelled, _) => Some(outcome.clone()),
            (Outcome::Accepted(answer), Self::Confirmation(Some(it))) if it.is_refused_by(answer) => {
                Some(Outcome::Declined(None))
            }
            _ => None,
        }
    }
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
}

impl Prompt<'_> {
    /// Asks inside `call`. `key` names the question in a modern host's `inputRequests`.
    pub(crate) fn within<'a>(self, call: &'a Arc<Call>, key: &str, purpose: Purpose<'a>) -> Prompt<'a> {
        let Self { new, terms, .. } = self;
        let (seat, calls) = (Some(call.seat(key)), std::slice::from_ref(call));
        Prompt { new, terms, seat, calls, purpose, server_gave_up: None, host_meta: None }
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
        Prompt {
            new,
            terms,
            seat: None,
            calls: &[],
            purpose: Purpose::Data,
            server_gave_up: None,
            host_meta: None,
        }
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
        prompt.calls.iter().for_each(|call| call.note_question());
        loop {
            let (entry, carried) = Box::pin(self.open(&mut prompt)).await?;
            let settlement = tokio::select! {
                biased;
                () = &mut unwanted => None,
                settlement = self.attend_until_collectable(&entry, &mut prompt, carried) => Some(settlement?),
            };
            let in_host = settlement
                .as_ref()
                .and_then(|it| it.by.as_ref())
                .is_some_and(|by| by.channel == Channel::Host);
            let (outcome, approved) = match settlement {
                None if prompt.server_gave_up.is_some_and(CancellationToken::is_cancelled) => {
                    Box::pin(self.note_server_gave_up(&entry)).await?;
                    (Outcome::Unanswered(Silence::ServerGaveUp), None)
                }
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

    /// Ends a question in words that tell the person why it went.
    async fn note_server_gave_up(&self, entry: &Entry) -> Result<(), Error> {
        let server = mayi_core::text::visible_line(&entry.server);
        tracing::warn!("{server} stopped waiting for the answer to question {}", entry.id);
        if let Err(error) = self.options.store.give_up(&entry.id, Silence::ServerGaveUp).await {
            tracing::warn!("could not record why question {} ended: {error}", entry.id);
        }
        self.withdraw(&entry.id, entry.expires_at).await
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
        // The yes came from elsewhere while a dialog that cannot be withdrawn was still up.
        if entry.has_unused_yes()
            && let Some(reply) = carried.as_ref().and_then(|carried| carried.reply.as_ref())
            && let Some(no) = self.refusal_in_reply(&entry, prompt, &reply.body)
        {
            self.record(&entry, prompt, Said { outcome: no, meta: None }).await?;
            entry = self.options.store.get(&entry.id).await?;
        }
        let carried = carried.filter(|carried| carried.question == entry.id);
        Ok((entry, carried))
    }

    /// The no in the host's reply to an earlier dialog, even if today's terms would show none.
    fn refusal_in_reply(
        &self,
        entry: &Entry,
        prompt: &Prompt<'_>,
        reply: &Result<String, String>,
    ) -> Option<Outcome> {
        let dialog = match self.dialog(entry, prompt) {
            Ok(dialog) => dialog,
            Err(_) => Dialog::notice(entry, None, &prompt.seat.as_ref()?.profile),
        };
        prompt.purpose.refusal_in(&dialog.read(reply).ok()?)
    }

    /// Records what a person said in the host's dialog.
    async fn record(&self, entry: &Entry, prompt: &mut Prompt<'_>, said: Said) -> Result<(), Error> {
        let (store, by) = (&self.options.store, Decider::new(&entry.host, Channel::Host));
        let refusal = prompt.purpose.refusal_in(&said.outcome);
        prompt.host_meta = said.meta;
        let mut decided = store.decide(&entry.id, said.outcome, &by).await;
        // An unticked box is an answer to the store, and only a plain no can stop a yes that came first.
        if let (Err(Error::Settled(_)), Some(no)) = (&decided, refusal) {
            decided = store.decide(&entry.id, no, &by).await;
        }
        match decided {
            Err(Error::Settled(_)) => Ok(()),
            decided => decided,
        }
    }

    /// A late yes runs nothing by itself, so its outcome stays in the store while no request waits for it.
    /// Only a server's own call, which is under way already, goes on without one.
    async fn attend_until_collectable(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        carried: Option<Carried>,
    ) -> Result<Settlement, Error> {
        let settlement = self.attend(entry, prompt, carried).await?;
        if let ([call], false) = (prompt.calls, matches!(prompt.purpose, Purpose::Relayed(_))) {
            call.until_attended().await;
        }
        Ok(settlement)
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
            self.show(entry, prompt, carried, &waiting).await?;
            std::future::pending().await
        };
        tokio::select! {
            outcome = settled => outcome,
            failure = shown => failure,
        }
    }

    /// Tries the host's dialog, and falls back on the inbox.
    async fn show(
        &self,
        entry: &Entry,
        prompt: &mut Prompt<'_>,
        carried: Option<Carried>,
        waiting: &[Waiting<'_>],
    ) -> Result<(), Error> {
        let shown = self.dialog(entry, prompt);
        let is_too_long = shown.as_ref().is_err_and(|why| *why == Unshown::TooLong);
        let needs_notice = prompt.seat.as_ref().filter(|seat| seat.profile.facts().dialog.hides_progress);
        let dialog = match (shown, needs_notice) {
            (Ok(dialog), _) => Some(dialog),
            (Err(_), Some(seat)) if is_too_long && !entry.host_only => {
                let host = seat.profile.clone();
                let link = Box::pin(self.list(entry, prompt.terms, true, waiting)).await;
                Some(Dialog::notice(entry, link.as_deref(), &host))
            }
            (Err(_), _) => None,
        };
        let mut silence = Silence::HostFailed;
        if let Some(dialog) = dialog {
            waiting.iter().for_each(|waiting| waiting.set_dialog(true));
            match self.consult_host(entry, prompt, &dialog, carried).await? {
                Ok(said) => return Box::pin(self.record(entry, prompt, said)).await,
                Err(why) => silence = why,
            }
        }
        if entry.host_only {
            return Box::pin(self.options.store.give_up(&entry.id, silence)).await;
        }
        prompt.seat = None;
        Box::pin(self.list(entry, prompt.terms, is_too_long, waiting)).await;
        waiting.iter().for_each(|waiting| waiting.set_dialog(false));
        Ok(())
    }

    /// Points the person and the waiting calls to the inbox. Returns the question's link.
    async fn list(
        &self,
        entry: &Entry,
        terms: Terms,
        is_too_long: bool,
        waiting: &[Waiting<'_>],
    ) -> Option<String> {
        let link = link(&self.options, entry).await;
        self.summon(entry, link.as_deref());
        let listing = Listing { link: link.clone(), has_approvers: entry.approvers.is_some(), is_too_long };
        waiting.iter().for_each(|waiting| waiting.in_inbox(listing.clone(), terms.may_pend));
        link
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
