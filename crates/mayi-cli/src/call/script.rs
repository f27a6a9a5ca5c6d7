//! `--answers FILE`.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context as _, bail, ensure};
use mayi_core::text::visible_line;
use mayi_core::{Content, Outcome, Question};
use serde_json::{Value, json};

use crate::inbox::terminal::note;
use crate::input;

pub(super) struct Script {
    answers: Vec<Outcome>,
    used: AtomicUsize,
}

impl Script {
    pub(super) fn load(path: &Path) -> anyhow::Result<Self> {
        let file = path.display().to_string();
        let Value::Array(answers) = input::value(&input::file(path)?, &file)? else {
            bail!(r#"{file} must hold a JSON array, such as [{{"action": "decline"}}]"#);
        };
        let answers = (1..)
            .zip(&answers)
            .map(|(number, answer)| read(answer).with_context(|| format!("answer {number} in {file}")));
        Ok(Self { answers: answers.collect::<anyhow::Result<_>>()?, used: AtomicUsize::new(0) })
    }

    /// Takes the next answer, if it fits `question`. It fills in no default and opens no link.
    pub(super) fn next(&self, question: &Question, server: &str) -> anyhow::Result<Outcome> {
        let at = self.used.fetch_add(1, Ordering::Relaxed);
        let number = at + 1;
        note(&format!("Question {number} from {}", visible_line(&question.summary(server))));
        let answer = self.answers.get(at).with_context(|| {
            format!("question {number} has no answer: the file holds {}", self.answers.len())
        })?;
        let answer = fit(answer, question).with_context(|| format!("answer {number} is invalid"))?;
        note(&format!("Answer {number}: {}", write(&answer)["action"].as_str().unwrap_or_default()));
        Ok(answer)
    }

    pub(super) fn warn_of_unused(&self) {
        let (used, given) = (self.used.load(Ordering::Relaxed), self.answers.len());
        if used < given {
            tracing::warn!("only {used} of {given} answers were asked for");
        }
    }
}

fn fit(answer: &Outcome, question: &Question) -> anyhow::Result<Outcome> {
    match (answer, question) {
        (Outcome::Accepted(content), Question::Form(asked)) => {
            input::fitted(&asked.form, content).map(Outcome::Accepted)
        }
        (Outcome::Accepted(content), _) if !content.is_empty() => {
            bail!("the question is a link, which takes no content")
        }
        _ => Ok(answer.clone()),
    }
}

/// Reads `{action, content}`.
pub(super) fn read(answer: &Value) -> anyhow::Result<Outcome> {
    let members = answer.as_object().context("it must be an object with `action`")?;
    if let Some(key) = members.keys().find(|key| !["action", "content"].contains(&key.as_str())) {
        bail!("`{}` is not `action` or `content`", visible_line(key));
    }
    let content = match &answer["content"] {
        Value::Null => Content::new(),
        content => content.as_object().context("`content` must be an object")?.clone(),
    };
    let refusal = match answer["action"].as_str() {
        Some("accept") => return Ok(Outcome::Accepted(content)),
        Some("decline") => Outcome::Declined(None),
        Some("cancel") => Outcome::Cancelled,
        _ => bail!(r#"`action` must be "accept", "decline" or "cancel""#),
    };
    ensure!(content.is_empty(), r#"only "accept" takes `content`"#);
    Ok(refusal)
}

/// The reverse of [`read`].
pub(super) fn write(outcome: &Outcome) -> Value {
    match outcome {
        Outcome::Accepted(content) => json!({"action": "accept", "content": content}),
        Outcome::Declined(_) => json!({"action": "decline"}),
        _ => json!({"action": "cancel"}),
    }
}
