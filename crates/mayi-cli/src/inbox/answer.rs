//! `mayi inbox answer` and `mayi inbox approve`: the two ways to say yes.

use anyhow::{Context as _, bail, ensure};
use inquire::InquireError;
use mayi_core::form::{Choice, Form, Kind};
use mayi_core::review::Subject;
use mayi_core::{Consent, Content, Outcome, Question, Stage};
use mayi_inbox::{Entry, Error, Store};
use serde_json::Value;

use super::terminal::{is_attended, note, print};
use super::{always, decide, view};
use crate::input;
use crate::prompt::{self, Venue};

pub(super) async fn approve(store: &Store, id: &str) -> anyhow::Result<()> {
    let entry = open_entry(store, id).await?;
    let yes = entry.question.form().and_then(plain_yes);
    match &entry.question {
        // An empty answer would fit, and would send none of the changes.
        Question::Review(review) if matches!(review.subject, Subject::Proposal(_)) => {
            bail!("question {id} proposes values: pick them with `mayi inbox answer {id}`")
        }
        question
            if yes.is_none() && question.form().is_some_and(|form| form.check(&Content::new()).is_err()) =>
        {
            bail!("question {id} is a form that needs input: use `mayi inbox answer {id}`")
        }
        Question::Link(link) if link.stage == Stage::Waiting => {
            bail!("question {id} has nothing to approve: the server is waiting for the step at the link")
        }
        _ => show(&entry),
    }
    record(store, &entry, Outcome::Accepted(yes.unwrap_or_default())).await
}

/// At a terminal the scope is shown before it is granted, unless the person has named it.
pub(super) async fn approve_always(store: &Store, id: &str, scope: Option<&str>) -> anyhow::Result<()> {
    let entry = open_entry(store, id).await?;
    let named = always::named(&entry, scope)?;
    show(&entry);
    let picked = match always::offer(&entry).filter(|_| scope.is_none() && is_attended()) {
        Some(offer) => always::pick(offer).ok().flatten(),
        None => Some(named),
    };
    always::grant(store, &entry, picked.with_context(|| format!("question {id} was not answered"))?).await
}

/// What a yes sends, if the form asks nothing but yes or no.
fn plain_yes(form: &Form) -> Option<Content> {
    if let Some(consent) = Consent::of(form) {
        return Some(consent.content);
    }
    let [field] = form.fields() else { return None };
    let yes = match &field.kind {
        // Its server takes an empty answer for a yes already, and mayi fills in no default.
        Kind::Boolean if !field.required && field.default == Some(Value::Bool(true)) => return None,
        Kind::Boolean => Value::Bool(true),
        // `elicit_confirm` has these values, whatever its buttons are called.
        Kind::One(choices) if choices.iter().map(Choice::text).eq(["ok", "cancel"]) => "ok".into(),
        _ => return None,
    };
    Some(Content::from_iter([(field.name.clone(), yes)]))
}

pub(super) async fn answer(store: &Store, id: &str, json: Option<&str>) -> anyhow::Result<()> {
    let entry = open_entry(store, id).await?;
    let outcome = match (entry.question.form(), json) {
        (Some(form), Some(json)) => {
            let content = input::fitted(form, &input::object(json, "the answer")?)?;
            show(&entry);
            if form.secret_field().is_some() && !is_attended() {
                note(prompt::SECRET_WARNING);
            }
            Ok(Some(Outcome::Accepted(content)))
        }
        (_, Some(_)) => {
            bail!("question {id} is not a form and takes no values: use `mayi inbox approve {id}`")
        }
        _ if !is_attended() => bail!("there is no terminal to ask at: give a form's values as a JSON object"),
        (_, None) => {
            show(&entry);
            match &entry.question {
                Question::Form(asked) => prompt::fill(&asked.form, Venue::Inbox),
                question => prompt::ask(question, Venue::Inbox).await,
            }
        }
    };
    match outcome {
        Ok(Some(outcome)) => record(store, &entry, outcome).await,
        Ok(None) | Err(InquireError::OperationCanceled | InquireError::OperationInterrupted) => {
            bail!("question {id} was not answered")
        }
        Err(error) => Err(error.into()),
    }
}

/// Says at once that a question is over, before anybody fills it in.
async fn open_entry(store: &Store, id: &str) -> anyhow::Result<Entry> {
    let entry = store.get(id).await?;
    ensure!(entry.settlement.is_none(), "{}: {}", Error::Settled(id.into()), view::state(&entry));
    Ok(entry)
}

fn show(entry: &Entry) {
    if is_attended() {
        note(&view::whole(entry));
    }
}

async fn record(store: &Store, entry: &Entry, outcome: Outcome) -> anyhow::Result<()> {
    let done = match (&outcome, &entry.question) {
        (_, Question::Display(_)) => "Dismissed",
        (Outcome::Accepted(_), Question::Form(_)) => "Answered",
        (Outcome::Accepted(_), Question::Review(_)) => "Submitted",
        (Outcome::Accepted(_), _) => "Approved",
        (Outcome::Declined(_), _) => "Declined",
        _ => "Cancelled",
    };
    decide(store, &entry.id, outcome.clone()).await??;
    prompt::open_if_consented(&entry.question, &outcome).await;
    print(&format!("{done} {}.\n", entry.id))?;
    Ok(super::follow_up(store, &entry.id).await?)
}
