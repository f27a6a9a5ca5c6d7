//! Asking questions and reading them.

use mayi_core::{Digest, Question, random_id};

use super::audit::{Event, Record};
use super::db::{On, Row, query};
use super::decide::{lapse, load};
use super::team::votes;
use super::{Approvers, Entry, NewQuestion, Person, Store, clock, content, listing, outbox};
use crate::Error;

impl Store {
    /// Opens a question, or joins the live one with the same fingerprint, which may be settled already.
    pub async fn ask(&self, new: &NewQuestion) -> Result<Entry, Error> {
        let entry = self.open_or_join(new).await?;
        // After a join too: the process that opened it may have died before it told anyone.
        if !new.notify.is_empty() {
            self.0.queued.send_replace(());
        }
        Ok(entry)
    }

    async fn open_or_join(&self, new: &NewQuestion) -> Result<Entry, Error> {
        votes::check_new(new)?;
        let person = new.person.as_deref().map(Person::name_from).transpose()?;
        let (whole, abridged) = listing::stored(&new.question)?;
        let mut tx = self.begin().await?;
        votes::check_requester(&mut tx, person.as_deref()).await?;
        let fingerprint = new.fingerprint.to_string();
        if let Some(id) = &new.awaited {
            let refused = query(
                "SELECT * FROM questions WHERE id = $1 AND fingerprint = $2 AND status IN ('declined', 'cancelled')",
            );
            if let Some(row) = refused.bind(id).bind(&fingerprint).optional(&mut tx).await? {
                return Entry::from_row(&row);
            }
        }
        let (mut has_changes, mut erased_secret) = (false, false);
        while let Some(row) = live(&mut tx, &new.fingerprint).await? {
            let entry = Entry::from_row(&row)?;
            if entry.is_due() {
                lapse(&mut tx, &entry).await?;
                erased_secret |= content::holds_secret(&entry);
                has_changes = true;
            } else if (&entry.person, &entry.approvers) != (&person, &new.approvers) {
                return Err(Error::Forbidden("the same question is already waiting for other people"));
            } else {
                if has_changes {
                    self.commit(tx).await?;
                }
                return Ok(entry);
            }
        }
        let now = clock::now();
        let counted_as =
            Digest::of(&[&new.caller, new.counted_as.as_deref().unwrap_or_default()]).to_string();
        let count = query(
            "SELECT count(*) AS open FROM questions WHERE counted_as = $1 AND status = 'open' AND live_until > $2",
        );
        let open: i64 = count.bind(&counted_as).bind(now).one(&mut tx).await?.get("open")?;
        if usize::try_from(open).is_ok_and(|open| open >= new.most_open) {
            return Err(Error::TooMany(new.most_open));
        }
        let row = query(
            "INSERT INTO questions (id, fingerprint, caller, host, server, question, host_only, allow_scripts,
                                    asked_at, expires_at, live_until, status, person, approvers, excluded, binding, kind,
                                    abridged, counted_as)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $10, 'open', $11, $12, $13, $14, $15, $16, $17) RETURNING *",
        )
        .bind(random_id::<6>())
        .bind(&fingerprint)
        .bind(&new.caller)
        .bind(&new.host)
        .bind(&new.server)
        .bind(whole)
        .bind(new.host_only)
        .bind(new.allow_scripts)
        .bind(now)
        .bind(now.saturating_add(clock::span(new.lifetime)))
        .bind(person.as_ref())
        .bind(new.approvers.as_ref().map(serde_json::to_string).transpose()?)
        .bind(person.as_ref().filter(|_| new.approvers.as_ref().is_some_and(Approvers::excludes_requester)))
        .bind(binding(&new.question))
        .bind(new.question.kind())
        .bind(abridged)
        .bind(counted_as)
        .one(&mut tx)
        .await?;
        let entry = Entry::from_row(&row)?;
        content::note_key(&mut tx, &self.opened().await?.keys, &entry).await?;
        let asked = Record { detail: note(&entry.question), ..Record::about(&entry, Event::Asked) };
        tx.record(asked.with_arguments(&entry.question));
        outbox::queue(&mut tx, &entry, &new.notify).await?;
        self.commit_erasing(tx, erased_secret).await?;
        Ok(entry)
    }

    /// Whether asking with this fingerprint would join a question.
    pub async fn is_asked(&self, fingerprint: &Digest) -> Result<bool, Error> {
        self.sweep().await?;
        Ok(live(self.db().await?, fingerprint).await?.is_some())
    }

    /// One question, open or not.
    pub async fn get(&self, id: &str) -> Result<Entry, Error> {
        let entry = load(self.db().await?, id).await?;
        if !entry.is_due() {
            return Ok(entry);
        }
        self.sweep().await?;
        load(self.db().await?, id).await
    }

    /// The open questions that the inbox can decide, oldest first.
    pub async fn open(&self, most: usize) -> Result<Vec<Entry>, Error> {
        self.sweep().await?;
        let rows =
            query("SELECT * FROM questions WHERE status = 'open' AND NOT host_only ORDER BY seq LIMIT $1")
                .bind(i64::try_from(most).unwrap_or(i64::MAX))
                .all(self.db().await?)
                .await?;
        rows.iter().map(Entry::from_row).collect()
    }

    /// Settled questions, newest first, from before the [`Entry::seq`] given.
    pub async fn history(&self, before: Option<i64>, most: usize) -> Result<Vec<Entry>, Error> {
        self.sweep().await?;
        let rows =
            query("SELECT * FROM questions WHERE status <> 'open' AND seq < $1 ORDER BY seq DESC LIMIT $2")
                .bind(before.unwrap_or(i64::MAX))
                .bind(i64::try_from(most).unwrap_or(i64::MAX))
                .all(self.db().await?)
                .await?;
        rows.iter().map(Entry::from_row).collect()
    }

    /// Ends what is overdue, and returns when the next thing will be. Whoever reads does this, so expiry needs
    /// no process to be running. While another process keeps the write lock, it is left for later.
    pub(super) async fn sweep(&self) -> Result<Option<i64>, Error> {
        let db = self.db().await?;
        loop {
            let next = query("SELECT min(live_until) AS next FROM questions WHERE live_until IS NOT NULL");
            let next: Option<i64> = next.one(db).await?.get("next")?;
            if next.is_none_or(|next| next > clock::now()) {
                return Ok(next);
            }
            let Some(mut tx) = db.begin_unless_locked_out().await? else { return Ok(next) };
            let due = query("SELECT id FROM questions WHERE live_until <= $1 LIMIT 100");
            let due = due.bind(clock::now()).all(&mut tx).await?;
            let mut erased_secret = false;
            for row in due {
                let entry = load(&mut tx, &row.get::<String>("id")?).await?;
                lapse(&mut tx, &entry).await?;
                erased_secret |= content::holds_secret(&entry);
            }
            self.commit_erasing(tx, erased_secret).await?;
        }
    }
}

fn binding(question: &Question) -> Option<&String> {
    let Question::Approval(call) = question else { return None };
    Some(&call.extras.grant.as_ref()?.binding)
}

/// What the audit says of a new question.
fn note(question: &Question) -> Option<String> {
    match question {
        // A preview is a call that nobody approved, so the audit names its tool.
        Question::Approval(call) => {
            let preview = call.extras.preview.as_ref()?;
            Some(format!("{} from {}", if preview.failed { "no preview" } else { "preview" }, preview.tool))
        }
        Question::Form(asked) if asked.form.is_confirmation() => Some(asked.message.clone()),
        Question::Review(review) if review.form.is_confirmation() => Some(review.message.clone()),
        _ => None,
    }
}

pub(super) async fn live(on: impl Into<On<'_>>, fingerprint: &Digest) -> Result<Option<Row>, Error> {
    let select = query("SELECT * FROM questions WHERE fingerprint = $1 AND live_until IS NOT NULL");
    select.bind(fingerprint.to_string()).optional(on).await
}
