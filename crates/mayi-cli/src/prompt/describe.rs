//! A question as text.

use std::io::{self, IsTerminal};

use mayi_core::extras::HostCall;
use mayi_core::form::{Choice, Field, Form, Kind};
use mayi_core::text::{visible, visible_line};
use mayi_core::{FormQuestion, Link, Question, Stage};

use super::{SECRET_WARNING, review};
use crate::inbox::terminal::is_attended;

/// The whole question, safe to print. A link's URL is included only for a person at a terminal.
pub(crate) fn describe(question: &Question, server: &str) -> String {
    match question {
        Question::Approval(approval) => {
            let about = approval
                .description
                .as_ref()
                .map(|description| format!("The server says of this tool:\n{}\n\n", quoted(description)));
            let preview = approval.extras.preview.as_ref().map(|preview| preview.describe() + "\n\n");
            let edited = approval.extras.edited().map(|edited| {
                format!("\n\nApproved with these arguments instead:\n{}", quoted(&edited.to_string()))
            });
            let place = approval.extras.host_call.as_ref().map(host_call);
            [place, about, preview, Some(approval.describe(server)), edited].into_iter().flatten().collect()
        }
        Question::Form(asked) => form(asked, server),
        Question::Link(link) if is_attended() => whole_link(link, server),
        // Captured output may be read by a model.
        Question::Link(link) => format!(
            "{}\n\n{}\nThe whole link is shown only at a terminal and on the inbox page.",
            question.summary(server),
            site(link)
        ),
        Question::Review(asked) => review::describe(asked, server),
        Question::Display(shown) => review::describe_display(shown, server),
        _ => question.summary(server),
    }
}

fn host_call(own: &HostCall) -> String {
    let mut text = format!("Project: {}\n", visible_line(&own.project));
    if let Some(folder) = &own.folder {
        text.extend(["In the folder: ", &visible_line(folder), "\n"]);
    }
    text.extend(["Conversation: ", &visible_line(&own.conversation), "\n"]);
    if let Some(diff) = &own.diff {
        text.extend(["Change:\n", &quoted(diff.trim_end_matches('\n')), "\n"]);
    }
    text + "\n"
}

/// Each line starts with a bar, so that a server's text cannot pass for mayi's.
pub(crate) fn quoted(text: &str) -> String {
    visible(text).split('\n').map(|line| format!("  │ {line}")).collect::<Vec<_>>().join("\n")
}

fn form(asked: &FormQuestion, server: &str) -> String {
    let mut lines = vec![format!("{} asks:", visible_line(server)), quoted(&asked.message)];
    lines.extend(fields(&asked.form));
    lines.join("\n")
}

/// The lines that say what `form` asks for.
pub(super) fn fields(form: &Form) -> Vec<String> {
    let mut lines = Vec::new();
    for field in form.fields() {
        lines.push(format!("\n{}", heading(field)));
        let title = |choice: &Choice| choice.title.as_ref().map(|title| format!(" ({title})"));
        let mut facts = vec![format!("Key: {}, {}", field.name, kind(&field.kind))];
        if let Kind::One(choices) | Kind::Many(choices) = &field.kind {
            let option = |choice: &Choice| format!("{}{}", choice.value, title(choice).unwrap_or_default());
            facts.push(format!("Options: {}", choices.iter().map(option).collect::<Vec<_>>().join(", ")));
        }
        facts.extend(field.default.iter().filter(|_| !field.secret).map(|value| format!("Default: {value}")));
        lines.extend(facts.iter().map(|fact| format!("  {}", visible_line(fact))));
    }
    lines
}

/// What a person needs to know to fill in `field`.
pub(super) fn heading(field: &Field) -> String {
    let need = if field.required { "required" } else { "optional" };
    let mut lines = vec![format!("{} ({need})", visible_line(field.label()))];
    lines.extend(field.description.as_deref().map(quoted));
    lines.extend(field.hint().map(|hint| format!("  {hint}")));
    lines.extend(field.secret.then(|| format!("  {SECRET_WARNING}")));
    lines.join("\n")
}

fn kind(kind: &Kind) -> &'static str {
    match kind {
        Kind::Text { .. } => "text",
        Kind::Number { .. } => "a number",
        Kind::Boolean => "true or false",
        Kind::One(_) => "one option",
        Kind::Many(_) => "a list of options",
        Kind::List => "a list",
        _ => "a value",
    }
}

/// The site and the warnings come last, so that a long message or URL cannot push them off the screen.
fn whole_link(link: &Link, server: &str) -> String {
    let lead = match link.stage {
        Stage::Consent => "asks you to open a link",
        Stage::Retry => "says that the step at this link is not finished",
        _ => "is waiting for you to finish at this link",
    };
    let [before, domain, after] = link.parts().map(visible_line);
    let is_styled = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|no| no.is_empty());
    let (bold, plain) = if is_styled { ("\x1b[1;4m", "\x1b[0m") } else { ("", "") };
    let (server, message) = (visible_line(server), quoted(&link.message));
    format!("{server} {lead}:\n{message}\n\n{before}{bold}{domain}{plain}{after}\n{}", site(link))
}

fn site(link: &Link) -> String {
    let warnings = link.warnings().into_iter().map(|warning| format!("\nWarning: {warning}"));
    format!("Site: {}{}", visible_line(link.parts()[1]), warnings.collect::<String>())
}
