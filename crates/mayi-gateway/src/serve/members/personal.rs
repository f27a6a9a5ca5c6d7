//! A server behind the hub that takes the person's own credentials: asking for them, and following their changes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mayi_core::{Digest, Link, Outcome, Question};
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use crate::ask::{Prompt, Purpose};
use crate::call::{Call, Host, InboxNote, NotRun};
use crate::config::Named;
use crate::context::accounts::Account;
use crate::sync::lock;
use crate::wire::Message;
use crate::wire::protocol::{INTERNAL_ERROR, may_ask};

/// How soon a change on the page reaches a host that makes no call.
const LOOK_EVERY: Duration = Duration::from_secs(3);
/// The same, while a call waits for it.
const LOOK_FOR_A_CALL: Duration = Duration::from_millis(500);
const START_TIME: Duration = Duration::from_secs(45);

pub(crate) struct PersonalAccess {
    pub(super) account: Account,
    /// The id of the credentials that the server is being started with.
    starting: Mutex<Option<String>>,
    /// The same, once that start has succeeded or failed.
    tried: watch::Sender<Option<String>>,
    /// A call has seen other credentials.
    changed: Notify,
}

impl PersonalAccess {
    pub(super) fn of(host: &Host, named: &Named) -> Option<Self> {
        let person = host.caller.person.as_ref().filter(|_| named.personal.is_some())?.to_ascii_lowercase();
        Some(Self {
            account: Account { store: host.context.store.clone(), person, named: named.clone() },
            starting: Mutex::default(),
            tried: watch::Sender::default(),
            changed: Notify::new(),
        })
    }

    pub(super) fn begin_with(&self, credentials: Option<String>) {
        *lock(&self.starting) = credentials;
    }

    pub(super) fn note_tried(&self) {
        self.tried.send_replace(lock(&self.starting).clone());
    }

    /// Completes when the store has other credentials than those with this id.
    pub(super) async fn changes_from(&self, id: Option<&str>) {
        loop {
            let _ = timeout(LOOK_EVERY, self.changed.notified()).await;
            if self.account.credentials().await.is_ok_and(|now| now.as_ref().map(|it| it.id.as_str()) != id) {
                return;
            }
        }
    }

    /// Returns once the server has been started with the person's present credentials. It asks for them if
    /// there are none.
    pub(super) async fn connect(&self, call: &Arc<Call>) -> Result<(), Message> {
        let id = match self.credentials(call).await? {
            Some(id) => id,
            None => self.ask(call).await?,
        };
        let mut tried = self.tried.subscribe();
        if tried.borrow().as_ref() != Some(&id) {
            self.changed.notify_one();
        }
        let started = timeout(START_TIME, tried.wait_for(|it| it.as_ref() == Some(&id))).await;
        started.map(drop).map_err(|_| call.error(INTERNAL_ERROR, "mayi: the server is still starting"))
    }

    async fn credentials(&self, call: &Call) -> Result<Option<String>, Message> {
        let found = self.account.credentials().await.map_err(|error| NotRun::failed(&error).respond(call))?;
        Ok(found.map(|it| it.id))
    }

    async fn connected(&self, call: &Call) -> Result<String, Message> {
        loop {
            sleep(LOOK_FOR_A_CALL).await;
            if let Some(id) = self.credentials(call).await? {
                return Ok(id);
            }
        }
    }

    /// The link leads to mayi's own page, where whoever opens it can connect only their own account.
    async fn ask(&self, call: &Arc<Call>) -> Result<String, Message> {
        let (host, server) = (&call.host, &self.account.named.name);
        let url = host.context.team.as_ref().map(|team| team.account_link(server));
        let message = format!("Connect your own account at {server}, so that your agent can use it as you.");
        let link = url.filter(|_| may_ask(call.method())).and_then(|url| Link::new(message, url).ok());
        let Some(link) = link else {
            return Err(call.error(
                INTERNAL_ERROR,
                format!("mayi: the user has not connected their account at {server}"),
            ));
        };
        let fingerprint = Digest::of(&[
            "account",
            &host.caller.name,
            &self.account.person,
            server,
            &call.fingerprint().to_string(),
        ]);
        let note = InboxNote { link: Some(link.url.clone()), votes: None, is_too_long: false };
        let prompt = Prompt::new(
            host,
            Question::Link(link),
            host.context.settings.own_name().into(),
            call.profile().name(),
            fingerprint,
        );
        // The step after the consent is in no store, so the call must go on between its requests.
        call.hold();
        let unwanted = async {
            call.cancelled.run_until_cancelled(host.gone.run_until_cancelled(self.connected(call))).await;
        };
        let answered = prompt.within(call, "account", Purpose::Data).ask(unwanted).await;
        let answered = answered.map_err(|error| NotRun::failed(&error).respond(call))?;
        if let Some(id) = self.credentials(call).await? {
            return Ok(id);
        }
        if !matches!(answered.outcome, Outcome::Accepted(_)) {
            return Err(NotRun::stopped(answered.id, &answered.outcome).respond(call));
        }
        let waiting = call.wait_for(&answered.id);
        waiting.in_inbox(note, true);
        let connecting = timeout(host.context.settings.expire, self.connected(call));
        match call.cancelled.run_until_cancelled(host.gone.run_until_cancelled(connecting)).await.flatten() {
            Some(Ok(connected)) => connected,
            Some(Err(_)) => Err(NotRun::missed(answered.id.clone(), &answered.outcome).respond(call)),
            None => Err(call.cancelled_response()),
        }
    }
}
