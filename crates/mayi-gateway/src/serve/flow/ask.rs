//! The blocks that ask a person.

use mayi_core::form::Form;
use mayi_core::json::Exact;
use mayi_core::{Approval, Content, Digest, FormQuestion, Limits, Link, Outcome, Question, Risk, Silence};
use serde_json::{Value, json};

use super::block::{Block, ElicitInput, ElicitUrl, OnDecline, RiskCheck};
use super::run::{Run, Stop};
use crate::ask::{Answered, Prompt, Purpose};
use crate::call::NotRun;
use crate::config::expr::{Encoding, Template};
use crate::gate::risk::{self, Level, Subject};

/// What the value of a block that asks has, beside the answer.
pub(super) const STATUS_KEYS: [&str; 2] = ["action", "accepted"];

pub(super) fn read_form(schema: &Value, limits: &Limits) -> Result<Form, String> {
    let form = Form::read(schema, limits)
        .map_err(|error| format!("{error}; a form is flat, so give each value a field"))?;
    match form.secret_field() {
        Some(field) => {
            Err(format!("the field `{}` asks for a secret: use an `elicit_url` block", field.name))
        }
        None => Ok(form),
    }
}

impl<'a> Run<'a> {
    pub(super) async fn elicit_input(&mut self, block: &Block, asked: &ElicitInput) -> Result<Value, Stop> {
        let form = read_form(
            &asked.requested_schema.evaluate(&self.scope)?,
            &self.call.host.context.settings.limits,
        )?;
        let question = FormQuestion::new(self.message(asked.title.as_ref(), &asked.message)?, form.clone());
        let purpose = || Purpose::of_form(&form, &asked.data_fields);
        let Answered { id, outcome, .. } = self.ask(block, Question::Form(question), purpose()).await?;
        let says_no = purpose().refusal_in(&outcome).is_some();
        let (outcome, answer) = match outcome {
            Outcome::Accepted(answer) if says_no => (Outcome::Declined(None), json!(answer)),
            Outcome::Accepted(answer) => (Outcome::Accepted(Content::new()), json!(answer)),
            other => (other, json!({})),
        };
        let value = if let Some(key) = &asked.output_field { json!({key: answer}) } else { answer };
        self.settle(block, (id, outcome), asked.on_decline, value)
    }

    pub(super) async fn elicit_url(&mut self, block: &Block, asked: &ElicitUrl) -> Result<Value, Stop> {
        // A link that an earlier block made is taken whole. The person sees where it leads.
        let is_whole = asked.url.source().starts_with("{{") && asked.url.source().matches("{{").count() == 1;
        let url = asked.url.render(&self.scope, if is_whole { Encoding::Text } else { Encoding::Url })?;
        let link = Link::new(self.message(asked.title.as_ref(), &asked.message)?, url);
        let link = Question::Link(link.map_err(|error| error.to_string())?);
        let Answered { id, outcome, in_host, .. } =
            self.ask(block, link, Purpose::Confirmation(None)).await?;
        if in_host && !self.call.is_modern && matches!(outcome, Outcome::Accepted(_)) {
            self.links.push(id.clone());
        }
        self.settle(block, (id, outcome), asked.on_decline, json!({}))
    }

    pub(super) async fn risk_check(&mut self, block: &Block, check: &RiskCheck) -> Result<Value, Stop> {
        let input =
            check.input.as_ref().map_or(Ok(self.input.clone()), |input| input.evaluate(&self.scope))?;
        let input = Exact::parse(&input.to_string()).map_err(|error| format!("in its input, {error}"))?;
        let confirmation = |risk: &Risk| {
            let mut approval =
                Approval::new(&self.flow.name, Some(self.flow.description.clone()), input.clone());
            approval.risk = Some(risk.clone());
            Question::Approval(approval)
        };
        // The score that was shown is the one that is confirmed, so it is not fetched again.
        let scored = format!("{} score", check.id);
        let risk =
            match self.journal.finished(&scored).and_then(|risk| serde_json::from_value(risk.clone()).ok()) {
                Some(risk) => risk,
                None => {
                    let (server, tool) = (self.call.host.context.settings.own_name(), &*self.flow.name);
                    let subject = Subject {
                        server,
                        tool,
                        arguments: &input,
                        scope: &self.scope,
                        own: None,
                        others: Some(self.members.as_gates()),
                    };
                    let assessment = risk::assess(&check.check(), &self.config, &subject, self.call).await;
                    match assessment.level {
                        Level::Proceed => return Ok(json!(assessment.risk)),
                        Level::Confirm => assessment.risk,
                        Level::Block => {
                            let refused = self.prompt(block, confirmation(&assessment.risk)).new;
                            let blocked =
                                NotRun::blocked(&self.call.host.context.store, &refused, &assessment.why())
                                    .await;
                            return Err(Stop::Response(blocked.respond(self.call)));
                        }
                    }
                }
            };
        let question = confirmation(&risk);
        self.journal.note(&scored, json!(risk));
        let Answered { id, outcome, .. } = self.ask(block, question, Purpose::Confirmation(None)).await?;
        self.settle(block, (id, outcome), OnDecline::Fail, json!({})).map(|_| json!(risk))
    }

    fn message(&self, title: Option<&Template>, message: &Template) -> Result<String, Stop> {
        let parts = title.into_iter().chain([message]).map(|part| part.render(&self.scope, Encoding::Line));
        let (text, most) = (
            parts.collect::<Result<Vec<_>, _>>()?.join("\n\n"),
            self.call.host.context.settings.limits.text_bytes,
        );
        if text.len() > most {
            return Err(Stop::Failed(format!("its message is longer than {most} bytes (limit text-bytes)")));
        }
        Ok(text)
    }

    fn prompt(&self, block: &Block, question: Question) -> Prompt<'a> {
        let host = &self.call.host;
        let whole = self.call.fingerprint().to_string();
        let fingerprint = Digest::of(&[&whole, &self.step_name(block.id()), &json!(question).to_string()]);
        let is_approval = matches!(question, Question::Approval(_));
        let server = if is_approval { host.context.settings.own_name() } else { &self.flow.name };
        let mut prompt = Prompt::new(host, question, server.into(), self.call.profile().name(), fingerprint);
        prompt.terms.timeout = block.timeout();
        prompt.terms.expire = block.timeout();
        prompt
    }

    async fn ask(
        &mut self,
        block: &Block,
        question: Question,
        purpose: Purpose<'static>,
    ) -> Result<Answered, Stop> {
        let call = self.call;
        if !self.journal.ask(block).await? {
            return Err(Stop::Response(
                NotRun::in_flow(None, block.id(), &Outcome::Unanswered(Silence::Expired)).respond(call),
            ));
        }
        let asked = self.prompt(block, question).within(call, block.id(), purpose).ask(call.unwanted());
        asked.await.map_err(|error| Stop::Response(NotRun::failed(&error).respond(call)))
    }

    /// Adds the outcome to the block's `value`, or ends the flow. Silence always ends it: it is not a no.
    fn settle(
        &self,
        block: &Block,
        (id, outcome): (String, Outcome),
        on_decline: OnDecline,
        mut value: Value,
    ) -> Result<Value, Stop> {
        let action = match (&outcome, on_decline) {
            (Outcome::Accepted(_), _) => "accept",
            (Outcome::Declined(_), OnDecline::Continue) => "decline",
            (Outcome::Cancelled, OnDecline::Continue) => "cancel",
            _ => {
                return Err(Stop::Response(
                    NotRun::in_flow(Some(id), block.id(), &outcome).respond(self.call),
                ));
            }
        };
        value["action"] = action.into();
        value["accepted"] = (action == "accept").into();
        Ok(value)
    }
}
