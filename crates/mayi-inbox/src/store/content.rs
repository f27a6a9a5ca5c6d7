//! The answer to a form: checked on its way in, sealed while it waits, and erased when it is over.

use std::time::SystemTime;

use mayi_core::seal::Keyring;
use mayi_core::{Content, Digest, Outcome, Question, Stage};

use super::db::{On, query};
use super::keys::Keys;
use super::{Entry, Store, Tx, clock};
use crate::Error;

/// The outcome as it may be recorded. Only a form's accept has content, and that content fits the form.
pub(super) fn checked(question: &Question, outcome: Outcome) -> Result<Outcome, Error> {
    if let (Some(form), Outcome::Accepted(content)) = (question.form(), &outcome) {
        return Ok(Outcome::Accepted(form.check(content).map_err(Error::Invalid)?));
    }
    Ok(match (question, outcome) {
        (Question::Display(_), Outcome::Accepted(_) | Outcome::Declined(_)) => Outcome::Cancelled,
        (Question::Link(link), Outcome::Accepted(_)) if link.stage == Stage::Waiting => {
            return Err(Error::Forbidden("the server is waiting by itself, so there is nothing to accept"));
        }
        (_, Outcome::Accepted(_)) => Outcome::Accepted(Content::new()),
        (_, other) => other,
    })
}

/// The label of the answer to a confirmation. Unlike a form's values, that is kept: it is a decision.
pub(super) fn plain_answer(question: &Question, answer: &Content) -> Option<String> {
    let answers = question.form().filter(|form| form.is_confirmation())?.plain_answers()?;
    answers.into_iter().find(|it| it.content == *answer).map(|it| it.label)
}

/// Notes that the asker of a new form was given a key which other processes on its folder may lack.
pub(super) async fn note_key(tx: &mut Tx, keys: &Keys, entry: &Entry) -> Result<(), Error> {
    if keys.common.is_some() && matches!(entry.question, Question::Form(_)) {
        let update = query("UPDATE questions SET key_proof = $2 WHERE id = $1");
        update.bind(&entry.id).bind(keys.proof()).execute(tx).await?;
    }
    Ok(())
}

/// Stores the answer to a question that has just been settled, for as long as its outcome waits.
pub(super) async fn keep(tx: &mut Tx, keys: &Keys, entry: &Entry, content: &Content) -> Result<(), Error> {
    let select = query("SELECT live_until, key_proof FROM questions WHERE id = $1").bind(&entry.id);
    let row = select.one(&mut *tx).await?;
    // The asker must be able to open it.
    let same_keys = row.get::<Option<String>>("key_proof")?.is_some_and(|proof| keys.opens(&proof));
    let key = keys.common.as_ref().filter(|_| !same_keys).unwrap_or(&keys.all);
    let sealed =
        key.seal(&serde_json::to_vec(content)?, &binding(entry), clock::time(row.get("live_until")?));
    let update = query("UPDATE questions SET content = $2 WHERE id = $1");
    update.bind(&entry.id).bind(sealed).execute(&mut *tx).await?;
    Ok(())
}

/// The stored answer, or `None` if this key cannot open it.
pub(super) async fn read(
    on: impl Into<On<'_>>,
    key: &Keyring,
    entry: &Entry,
    now: SystemTime,
) -> Result<Option<Content>, Error> {
    let select = query("SELECT content FROM questions WHERE id = $1").bind(&entry.id);
    let sealed: Option<String> = select.one(on).await?.get("content")?;
    let plain = sealed.and_then(|sealed| key.open(&sealed, &binding(entry), now).ok());
    Ok(plain.and_then(|plain| serde_json::from_slice(&plain).ok()))
}

pub(super) fn unreadable(id: &str) -> Error {
    Error::Database(format!("the answer to question {id} cannot be unsealed: it or the key was changed"))
}

/// An answer copied to another question's row does not open there.
fn binding(entry: &Entry) -> Digest {
    Digest::of(&["answer", &entry.id, &entry.fingerprint])
}

/// Whether a person gave a secret for it that the store still holds.
pub(super) fn holds_secret(entry: &Entry) -> bool {
    let asks = matches!(&entry.question, Question::Form(asked) if asked.form.secret_field().is_some());
    asks && entry.is_accepted() && entry.is_live()
}

impl Store {
    /// Commits a change that may have erased a secret. Its sealed copy would linger in the write-ahead
    /// log, with the key in the same folder, so the log is emptied too.
    pub(super) async fn commit_erasing(&self, tx: Tx, erased_secret: bool) -> Result<(), Error> {
        self.commit(tx).await?;
        if erased_secret {
            let emptied = self.db().await?.scrub().await;
            // The change stands, so its caller must still get the answer.
            if let Err(error) = emptied {
                tracing::warn!("cannot empty the store's write-ahead log: {error}");
            }
        }
        Ok(())
    }
}
