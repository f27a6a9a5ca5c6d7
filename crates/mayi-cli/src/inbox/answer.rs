//! `mayi inbox answer` and `mayi inbox approve`: the two ways to say yes.

use anyhow::{Context as _, bail, ensure};
use inquire::InquireError;
use mayi_core::form::Form;
use mayi_core::json::Exact;
use mayi_core::text::visible_line;
use mayi_core::{Content, Outcome, Question, Stage};
use mayi_inbox::{Entry, Error, Store};

use super::terminal::{is_attended, note, print};
use super::{decide, view};
use crate::prompt;

pub(super) async fn approve(store: &Store, id: &str) -> anyhow::Result<()> {
    let entry = open_entry(store, id).await?;
    match &entry.question {
        Question::Form(asked) if asked.form.check(&Content::new()).is_err() => {
            bail!("question {id} is a form that needs input: use `mayi inbox answer {id}`")
        }
        Question::Link(link) if link.stage == Stage::Waiting => {
            bail!("question {id} has nothing to approve: the server is waiting for the step at the link")
        }
        _ => show(&entry),
    }
    record(store, &entry, Outcome::Accepted(Content::new())).await
}

pub(super) async fn answer(store: &Store, id: &str, json: Option<&str>) -> anyhow::Result<()> {
    let entry = open_entry(store, id).await?;
    let outcome = match (&entry.question, json) {
        (Question::Form(asked), Some(json)) => {
            let content = content(&asked.form, json)?;
            show(&entry);
            if asked.form.secret_field().is_some() && !is_attended() {
                note(prompt::SECRET_WARNING);
            }
            Ok(Some(Outcome::Accepted(content)))
        }
        (_, Some(_)) => {
            bail!("question {id} is not a form and takes no values: use `mayi inbox approve {id}`")
        }
        _ if !is_attended() => bail!("there is no terminal to ask at: give a form's values as a JSON object"),
        (question, None) => {
            show(&entry);
            match question {
                Question::Form(asked) => prompt::fill(&asked.form),
                _ => prompt::ask(question).await,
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
        (Outcome::Accepted(_), Question::Form(_)) => "Answered",
        (Outcome::Accepted(_), _) => "Approved",
        (Outcome::Declined(_), _) => "Declined",
        _ => "Cancelled",
    };
    decide(store, &entry.id, outcome.clone()).await??;
    prompt::open_if_consented(&entry.question, &outcome).await;
    Ok(print(&format!("{done} {}.\n", entry.id))?)
}

/// The checked values in `json`, or on stdin if it is `-`. No error quotes a value, which may be a secret.
fn content(form: &Form, json: &str) -> anyhow::Result<Content> {
    let json = if json == "-" { std::io::read_to_string(std::io::stdin())? } else { json.to_owned() };
    let serde_json::Value::Object(content) = serde_json::from_str(&json).context("the answer is not JSON")?
    else {
        bail!("the answer must be a JSON object with a key for each field");
    };
    // A `Value` keeps only the last of two equal keys.
    Exact::parse(&json).context("the answer is ambiguous")?;
    // The check would drop a misspelt key without a word.
    if let Some(key) = content.keys().find(|key| form.fields().iter().all(|field| field.name != **key)) {
        let keys: Vec<_> =
            form.fields().iter().map(|field| format!("`{}`", visible_line(&field.name))).collect();
        let keys = if keys.is_empty() { "none".into() } else { keys.join(", ") };
        bail!("the form has no field `{}`; it has {keys}", visible_line(key));
    }
    form.check(&content).context("the answer does not fit the form")
}
