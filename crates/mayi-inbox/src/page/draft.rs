//! What a person has entered in a form, between the browser's names for the fields and the form's own.

use mayi_core::Content;
use mayi_core::form::{Field, Form, Kind, Problems};

/// A form's text by field name, with what is wrong with it once it has been refused.
pub(super) struct Draft {
    values: Vec<(String, String)>,
    problems: Option<Problems>,
}

/// The name of a field's control. A server's own names could clash with the page's, such as `csrf`.
pub(super) fn control_name(index: usize) -> String {
    format!("field-{index}")
}

impl Draft {
    /// The form as it is first shown.
    pub(super) fn of_defaults(form: &Form) -> Self {
        let mut values = Vec::new();
        for field in form.fields() {
            values.extend(field.default_draft().into_iter().map(|text| (field.name.clone(), text)));
        }
        Self { values, problems: None }
    }

    /// The content of a posted form, or the draft to show again.
    pub(super) fn check(form: &Form, posted: &[(String, String)]) -> Result<Content, Self> {
        let named = |(control, text): &(String, String)| {
            let field = form.fields().get(control.strip_prefix("field-")?.parse::<usize>().ok()?)?;
            let text = match &field.kind {
                // An option is posted by its place, since HTML cannot carry every text unchanged.
                Kind::One(choices) | Kind::Many(choices) => {
                    choices.get(text.parse::<usize>().ok()?)?.text().to_owned()
                }
                // A browser without the script posts every line break as CRLF.
                _ => text.replace("\r\n", "\n"),
            };
            Some((field.name.clone(), text))
        };
        let values: Vec<_> = posted.iter().filter_map(named).collect();
        form.check_draft(&values).map_err(|problems| Self { values, problems: Some(problems) })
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
