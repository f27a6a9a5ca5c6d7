//! What a person has entered in a form, between the browser's names for the fields and the form's own.

use mayi_core::form::{Field, Form, Kind, Problems};
use mayi_core::review::{Review, Subject};
use mayi_core::{Content, Question};

/// A form's text by field name, with what is wrong with it once it has been refused.
pub(super) struct Draft {
    values: Vec<(String, String)>,
    /// For a proposal, the names of the fields that are sent.
    included: Vec<String>,
    problems: Option<Problems>,
}

/// The name of a proposal's ticks. Each posts its field's place.
pub(super) const INCLUDE: &str = "include";

/// The name of a field's control. A server's own names could clash with the page's, such as `csrf`.
pub(super) fn control_name(index: usize) -> String {
    format!("field-{index}")
}

/// What a field was filled in with, if the posted text differs from that only in how a browser writes line breaks.
fn untouched(question: &Question, field: &Field, posted: &str) -> Option<String> {
    let first = match question {
        Question::Review(review) => match &review.subject {
            Subject::Proposal(proposal) => proposal.first_draft(field),
            _ => field.default_draft(),
        },
        _ => field.default_draft(),
    };
    let with_line_feeds = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
    Some(first.join("\n")).filter(|first| !field.secret && with_line_feeds(first) == with_line_feeds(posted))
}

impl Draft {
    /// The form as it is first shown.
    pub(super) fn of_defaults(form: &Form) -> Self {
        let mut values = Vec::new();
        for field in form.fields() {
            values.extend(field.default_draft().into_iter().map(|text| (field.name.clone(), text)));
        }
        Self { values, included: Vec::new(), problems: None }
    }

    /// A review as it is first shown. A proposal starts with its changes ticked.
    pub(super) fn of_review(review: &Review) -> Self {
        let Subject::Proposal(proposal) = &review.subject else { return Self::of_defaults(&review.form) };
        let mut draft = Self { values: Vec::new(), included: Vec::new(), problems: None };
        for field in review.form.fields() {
            draft
                .values
                .extend(proposal.first_draft(field).into_iter().map(|text| (field.name.clone(), text)));
            draft.included.extend(proposal.changes(field).then(|| field.name.clone()));
        }
        draft
    }

    /// The content of a posted form, or the draft to show again.
    pub(super) fn check(question: &Question, posted: &[(String, String)]) -> Result<Content, Self> {
        let Some(form) = question.form() else { return Ok(Content::new()) };
        let named = |(control, text): &(String, String)| {
            let field = form.fields().get(control.strip_prefix("field-")?.parse::<usize>().ok()?)?;
            let text = match &field.kind {
                _ if text.is_empty() => String::new(),
                // An option is posted by its place, since HTML cannot carry every text unchanged.
                Kind::One(choices) | Kind::Many(choices) => {
                    choices.get(text.parse::<usize>().ok()?)?.text().to_owned()
                }
                // A browser without the script posts every line break as CRLF.
                _ => untouched(question, field, text).unwrap_or_else(|| text.replace("\r\n", "\n")),
            };
            Some((field.name.clone(), text))
        };
        let values: Vec<_> = posted.iter().filter_map(named).collect();
        let ticks = posted.iter().filter(|(control, _)| control == INCLUDE);
        let ticked = ticks.filter_map(|(_, place)| form.fields().get(place.parse::<usize>().ok()?));
        let draft =
            Self { values, included: ticked.map(|field| field.name.clone()).collect(), problems: None };
        let checked = match question {
            Question::Review(review) if matches!(review.subject, Subject::Proposal(_)) => {
                let included = form.fields().iter().filter(|field| draft.includes(field));
                form.check_changes(
                    &draft.values,
                    &included.map(|field| field.name.as_str()).collect::<Vec<_>>(),
                )
            }
            _ => form.check_draft(&draft.values),
        };
        checked.map_err(|problems| Self { problems: Some(problems), ..draft })
    }

    pub(super) fn includes(&self, field: &Field) -> bool {
        field.required || self.included.contains(&field.name)
    }

    pub(super) fn values(&self, field: &Field) -> Vec<&str> {
        self.values.iter().filter(|(name, _)| *name == field.name).map(|(_, text)| text.as_str()).collect()
    }

    pub(super) fn problem(&self, field: &Field) -> Option<&str> {
        self.problems.as_ref()?.of(&field.name)
    }

    pub(super) fn is_refused(&self) -> bool {
        self.problems.is_some()
    }
}
