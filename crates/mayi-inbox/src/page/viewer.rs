//! Who is looking. Every route reads and decides through a [`Viewer`], which shows only what
//! the store says its visitor may read.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::response::Response;
use mayi_core::extras::Rider;
use mayi_core::{Digest, Outcome};

use super::api::Announcement;
use super::refusal::{Refusal, Voice};
use super::urls::Urls;
use super::view::View;
use crate::store::{Activity, Brief, CallRow, Filter, Length, Pulse, Reader, Summary};
use crate::{Channel, Decider, Entry, Error, Grant, Person, Store, Watch};

/// How long an event stream lasts when the end of the sign-in is unknown.
const RECHECK: Duration = Duration::from_secs(300);

const RECENT: Duration = Duration::from_secs(300);
const MOST_RECENT: usize = 10;

/// A signed-in person. The sign-in layer puts one in each request's extensions.
#[derive(Clone)]
pub struct Visitor {
    pub(super) name: String,
    /// What their forms must send back. Empty where the sign-in is not ours.
    pub(super) csrf: String,
    pub(super) until: Option<SystemTime>,
    pub(super) reader: Reader,
    /// The secret of a session on a team's page.
    pub(super) session: Option<String>,
    /// Whether any server takes each person's own credentials.
    pub(super) has_accounts: bool,
}

impl Visitor {
    /// Someone whose decisions the history and the audit record under `name`. They see the questions
    /// that belong to no particular person.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            csrf: String::new(),
            until: None,
            reader: Reader::Local,
            session: None,
            has_accounts: false,
        }
    }

    pub(super) fn member(person: Person, session: String) -> Self {
        let (name, csrf) = (person.name.clone(), Digest::of(&["csrf", &session]).to_string());
        Self {
            name,
            csrf,
            until: None,
            reader: Reader::Person(person),
            session: Some(session),
            has_accounts: false,
        }
    }

    /// Tells this sign-in from any other, and from itself with other groups. It is no secret.
    pub(super) fn mark(&self) -> String {
        let groups =
            if let Reader::Person(person) = &self.reader { person.groups.join("\n") } else { String::new() };
        format!("{:.16}", Digest::of(&["mark", &self.name, &self.csrf, &groups]).to_string())
    }

    /// When the sign-in ends, and their event streams with it. Without this, a stream ends after five
    /// minutes, so that its tab passes the sign-in again.
    #[must_use]
    pub fn until(self, end: SystemTime) -> Self {
        Self { until: Some(end), ..self }
    }
}

impl std::fmt::Debug for Visitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Visitor").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A run of open questions.
pub(super) struct Page {
    pub(super) entries: Vec<Entry>,
    pub(super) after: i64,
    /// The `after` of the next page, if there is one.
    pub(super) next: Option<i64>,
}

/// What the list of waiting questions shows.
pub(super) struct Waiting {
    pub(super) page: Page,
    /// Of all the questions on this page, with spaces between.
    pub(super) ids: String,
    /// The yeses that can still be taken back.
    pub(super) unused: Vec<Entry>,
    /// The questions that wait for others, and that this visitor may follow.
    pub(super) followed: Vec<Entry>,
    /// The calls that were blocked a moment ago, or failed after a yes.
    pub(super) troubles: Vec<CallRow>,
}

/// The inbox as one visitor has it.
pub(super) struct Viewer {
    store: Store,
    visitor: Visitor,
    pub(super) urls: Urls,
    voice: Voice,
    /// When this request's event stream must end.
    pub(super) until: SystemTime,
}

impl FromRequestParts<Store> for Viewer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, store: &Store) -> Result<Self, Response> {
        let (urls, voice, now) = (Urls::of(parts).await, Voice::of(&parts.uri), SystemTime::now());
        let visitor = parts.extensions.get::<Visitor>().filter(|it| it.until.is_none_or(|end| now < end));
        let Some(visitor) = visitor.cloned() else { return Err(Refusal::signed_out().tell(voice, &urls)) };
        let until = visitor.until.unwrap_or(now + RECHECK);
        Ok(Self { store: store.clone(), visitor, urls, voice, until })
    }
}

impl Viewer {
    /// The oldest `most` open questions after the [`Entry::seq`] given.
    pub(super) async fn open(&self, after: i64, most: usize) -> Result<Page, Error> {
        let pulse = self.pulse().await?;
        let (ids, next) = page_of(&pulse, after, most);
        Ok(Page { entries: self.open_entries(&ids, Length::Whole).await?, after, next })
    }

    async fn open_entries(&self, ids: &[&str], length: Length) -> Result<Vec<Entry>, Error> {
        let mut entries = self.store.entries(ids, length).await?;
        entries.retain(|entry| entry.settlement.is_none());
        Ok(entries)
    }

    pub(super) async fn pulse(&self) -> Result<Arc<Pulse>, Error> {
        self.store.pulse(&self.visitor.reader).await
    }

    /// The event of this name about a question that a [`Viewer::pulse`] has listed.
    pub(super) fn announcement(&self, name: &'static str, brief: &Brief) -> Arc<Announcement> {
        self.store.announcements().of(&self.store, name, brief)
    }

    /// A page of the open questions. Only those that are not `known` to the tab are read.
    pub(super) async fn waiting(&self, after: i64, most: usize, known: &[&str]) -> Result<Waiting, Error> {
        let pulse = self.pulse().await?;
        let (ids, next) = page_of(&pulse, after, most);
        let wanted: Vec<_> = ids.iter().copied().filter(|id| !known.contains(id)).collect();
        let entries = self.open_entries(&wanted, Length::Abridged).await?;

        let mut unused =
            self.store.entries(&newest(&pulse.uncollected, MOST_RECENT), Length::Abridged).await?;
        unused.retain(|entry| entry.has_unused_yes());
        let troubles = self.store.troubles(&self.visitor.reader, RECENT, MOST_RECENT).await?;
        let followed = self.store.entries(&newest(&pulse.followed, most), Length::Abridged).await?;
        Ok(Waiting { page: Page { entries, after, next }, ids: ids.join(" "), unused, followed, troubles })
    }

    pub(super) async fn history(
        &self,
        filter: &Filter,
        before: Option<i64>,
        (most, length): (usize, Length),
    ) -> Result<(Vec<Entry>, Summary), Error> {
        let (store, reader) = (&self.store, &self.visitor.reader);
        let mut entries = store.search(reader, filter, before, (most, length)).await?;
        for entry in &mut entries {
            store.add_answer(entry).await?;
            self.mask_for_an_auditor(entry);
        }
        Ok((entries, store.summarize(reader, filter).await?))
    }

    /// Another's question looks like none at all.
    pub(super) async fn get(&self, id: &str) -> Result<Entry, Error> {
        let entry = self.store.get(id).await?;
        if self.visitor.reader.may_act_on(&entry) { Ok(entry) } else { Err(Error::Unknown(id.into())) }
    }

    /// A question that the visitor may not be able to decide, with what was sent if it is a review.
    pub(super) async fn read(&self, id: &str) -> Result<Entry, Error> {
        let mut entry = self.store.get(id).await?;
        if !self.visitor.reader.may_read(&entry) {
            return Err(Error::Unknown(id.into()));
        }
        self.store.add_answer(&mut entry).await?;
        self.mask_for_an_auditor(&mut entry);
        Ok(entry)
    }

    /// They read what the audit would keep: no secret argument, and no link that signs somebody in.
    fn mask_for_an_auditor(&self, entry: &mut Entry) {
        let reader = &self.visitor.reader;
        if !reader.may_act_on(entry) && reader.person() != entry.person.as_deref() {
            (entry.question, entry.sent) = (entry.question.masked(), None);
        }
    }

    /// Whether the sign-in still stands as it was. For a stream, which outlives its request's check.
    pub(super) async fn is_current(&self) -> Result<bool, Error> {
        let (Some(session), Reader::Person(before)) = (&self.visitor.session, &self.visitor.reader) else {
            return Ok(true);
        };
        Ok(self.store.member(session).await?.is_some_and(|(now, _)| now.groups == before.groups))
    }

    pub(super) async fn watch(&self) -> Result<Watch, Error> {
        self.store.watch(None).await
    }

    /// Takes an entry from [`Viewer::get`]. Returns whether that settled it: it may need more approvals.
    pub(super) async fn decide(&self, entry: &Entry, outcome: Outcome) -> Result<bool, Error> {
        self.store.decide(&entry.id, outcome, &self.decider()).await?;
        Ok(entry.approvers.is_none() || self.store.get(&entry.id).await?.settlement.is_some())
    }

    fn decider(&self) -> Decider {
        let person = self.visitor.reader.person();
        person.map_or_else(|| Decider::new(&self.visitor.name, Channel::Page), Decider::signed_in)
    }

    /// Digests are compared, so the time taken says nothing about the token.
    pub(super) fn owns(&self, csrf: &str) -> bool {
        Digest::of(&[csrf]) == Digest::of(&[&self.visitor.csrf])
    }

    pub(super) async fn approve_with(
        &self,
        entry: &Entry,
        rider: Rider,
        scope: Option<&str>,
    ) -> Result<(), Error> {
        self.store.approve_with_scope(&entry.id, rider, scope, &self.decider()).await
    }

    pub(super) async fn activity(
        &self,
        period: (SystemTime, Duration, usize),
        before: Option<i64>,
        most: usize,
    ) -> Result<Activity, Error> {
        self.store.activity(&self.visitor.reader, period, before, most).await
    }

    /// A grant is for whoever may see the question on whose card it was given.
    pub(super) async fn grants(&self) -> Result<Vec<Grant>, Error> {
        let mut grants = self.store.grants().await?;
        let ids: Vec<_> = grants.iter().map(|grant| grant.id.as_str()).collect();
        let entries = self.store.entries(&ids, Length::Abridged).await?;
        let theirs: HashSet<_> = entries
            .iter()
            .filter(|entry| self.visitor.reader.may_read(entry))
            .map(|entry| &entry.id)
            .collect();
        grants.retain(|grant| theirs.contains(&grant.id));
        Ok(grants)
    }

    pub(super) async fn revoke(&self, id: &str) -> Result<(), Error> {
        match self.get(id).await {
            Err(Error::Unknown(_)) => Err(Error::NoGrant(id.into())),
            Err(error) => Err(error),
            Ok(_) => self.store.revoke_grant(id, &self.decider()).await,
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        View { urls: &self.urls, visitor: &self.visitor }
    }

    pub(super) fn refuse(&self, refusal: Refusal) -> Response {
        refusal.tell(self.voice, &self.urls)
    }

    pub(super) fn fail(&self) -> impl FnOnce(Error) -> Response {
        |error| self.refuse(Refusal::of(&error))
    }
}

/// The ids of the oldest `most` open questions after a place, and the place after which the next page starts.
fn page_of(pulse: &Pulse, after: i64, most: usize) -> (Vec<&str>, Option<i64>) {
    let later = &pulse.open[pulse.open.partition_point(|brief| brief.seq <= after)..];
    let next = later.get(most - 1).filter(|_| later.len() > most).map(|brief| brief.seq);
    (later.iter().take(most).map(|brief| brief.id.as_str()).collect(), next)
}

fn newest(briefs: &[Arc<Brief>], most: usize) -> Vec<&str> {
    briefs.iter().rev().take(most).map(|brief| brief.id.as_str()).collect()
}
