//! What a message says of a question, and which buttons it has. A yes is offered only for what is shown whole.

use mayi_core::form::{Form, Kind, PlainAnswer};
use mayi_core::review::{Review, SELECTED, Subject};
use mayi_core::text::visible;
use mayi_core::{Content, Question};
use mayi_inbox::Entry;

use super::super::formats::escape_for_slack;
use super::super::notice::{DETAILS_BYTES, Notice, inert};

/// A longer label might be cut on a button.
const LONGEST_LABEL: usize = 24;

pub(super) struct Offer {
    /// What is asked.
    pub(super) question: String,
    /// The same, with what the buttons cannot do.
    pub(super) text: String,
    /// Each one's label, and the values of its yes.
    pub(super) buttons: Vec<(String, Option<Content>)>,
}

impl Offer {
    pub(super) fn of(notice: &Notice<'_>, may_decide: bool, may_show: bool, most_buttons: usize) -> Self {
        let entry = notice.entry;
        let whole = whole(entry).filter(|_| may_decide && may_show);
        let whole =
            whole.filter(|(_, answers)| answers.len() <= most_buttons).and_then(|it| laid_out(entry, it));
        if let Some((question, mut buttons)) = whole {
            // The two answers of a confirmation have a no among them.
            let has_a_no =
                entry.question.form().is_some_and(|it| !it.fields().is_empty() && it.is_confirmation());
            if !has_a_no && buttons.len() < most_buttons {
                buttons.push(("Decline".into(), None));
            }
            return Self { text: question.clone(), question, buttons };
        }
        let question = notice.details(str::to_owned);
        if may_decide && matches!(entry.question, Question::Approval(_)) {
            let text = format!("{question}\n\nThe call is not shown whole here, so approve it in the inbox.");
            return Self { question, text, buttons: vec![("Decline".into(), None)] };
        }
        Self { text: question.clone(), question, buttons: Vec::new() }
    }
}

/// How the question ended. What then came of it is left to the inbox, since the message is not updated again.
pub(super) fn ending(entry: &Entry) -> String {
    let status = entry.status();
    inert(if status.decision.is_empty() { &status.consequence } else { &status.decision }, 150)
}

/// All that a person would see on the page, and each yes. `None` unless one press can answer it.
fn whole(entry: &Entry) -> Option<(String, Vec<PlainAnswer>)> {
    let yes = |label: &str| vec![PlainAnswer { label: label.into(), content: Content::new() }];
    let has_secret = |it: &mayi_core::json::Exact| it.masked() != *it;
    match &entry.question {
        Question::Approval(call) if !has_secret(&call.arguments) => {
            let place = call.extras.host_call.as_ref().map(|own| own.folder.as_ref().unwrap_or(&own.project));
            let place = place
                .or(call.extras.server_hint.as_ref())
                .map(|it| format!("\n\nIn {it}"))
                .unwrap_or_default();
            Some((call.describe(&entry.server) + &visible(&place), yes("Approve")))
        }
        Question::Form(asked) if asked.form.fields().is_empty() => {
            Some((quoted(&asked.message), yes("Accept")))
        }
        Question::Form(asked) => {
            Some((quoted(&asked.message) + &field_of(&asked.form), asked.form.plain_answers()?))
        }
        Question::Review(review)
            if review.panel.is_none() && !review.context.as_ref().is_some_and(has_secret) =>
        {
            let context = review.context.as_ref().map(|it| it.describe()).unwrap_or_default();
            // A caller's label may not say what it does.
            let answers = if review.form.fields().is_empty() { yes("Approve") } else { choices_of(review)? };
            Some((quoted(&review.message) + &context + &field_of(&review.form), answers))
        }
        _ => None,
    }
}

fn choices_of(review: &Review) -> Option<Vec<PlainAnswer>> {
    match (&review.subject, review.form.fields()) {
        (Subject::Approval, _) => review.form.plain_answers(),
        (Subject::Selection(selection), [field]) if selection.most == 1 => {
            let Kind::Many(choices) = &field.kind else { return None };
            let answer = |(choice, row): (&mayi_core::form::Choice, &mayi_core::review::Row)| PlainAnswer {
                label: [choice.label()]
                    .into_iter()
                    .chain(row.details.as_deref())
                    .collect::<Vec<_>>()
                    .join(": "),
                content: Content::from_iter([(SELECTED.into(), vec![choice.value.clone()].into())]),
            };
            Some(choices.iter().zip(&selection.rows).map(answer).collect())
        }
        _ => None,
    }
}

fn field_of(form: &Form) -> String {
    let texts = form.fields().iter().flat_map(|field| [Some(field.label()), field.description.as_deref()]);
    texts.flatten().map(|text| format!("\n{}", quoted(text))).collect()
}

/// Each line starts with a bar, so that others' text cannot pass for mayi's.
fn quoted(text: &str) -> String {
    visible(text.trim()).split('\n').map(|line| format!("│ {line}")).collect::<Vec<_>>().join("\n")
}

type Buttons = Vec<(String, Option<Content>)>;

/// The text, made inert, and its buttons. `None` if it is too long, or could be taken for another text.
fn laid_out(entry: &Entry, (text, answers): (String, Vec<PlainAnswer>)) -> Option<(String, Buttons)> {
    let is_unique = |label: &str| answers.iter().filter(|it| it.label == label).count() == 1;
    let fits = |it: &PlainAnswer| it.label.chars().count() <= LONGEST_LABEL && is_unique(&it.label);
    let are_numbered = !answers.iter().all(fits);
    let (mut text, mut buttons) = (text, Vec::new());
    for (index, answer) in answers.iter().enumerate() {
        if are_numbered {
            text += &format!("\n{}) {}", index + 1, mayi_core::text::visible_line(&answer.label));
        }
        let label = if are_numbered { (index + 1).to_string() } else { inert(&answer.label, usize::MAX) };
        buttons.push((label, Some(answer.content.clone())));
    }
    if let Some(approvers) = &entry.approvers {
        text += &format!("\n\nNeeds {approvers}");
    }
    // These are how an inert text writes the character alone.
    if text.len() > DETAILS_BYTES || ["[.]", "[:]", "[@]"].iter().any(|mark| text.contains(mark)) {
        return None;
    }
    text += &format!("\n\nQuestion {}, from {}", entry.id, entry.caller);
    let text = text.split('\n').map(|line| inert(line, usize::MAX)).collect::<Vec<_>>().join("\n");
    (escape_for_slack(&text).len() <= DETAILS_BYTES).then_some((text, buttons))
}
