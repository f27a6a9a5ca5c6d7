//! Reviews, which outlive the call that asked for them, and displays, which ask for nothing.
//!
//! Every review has a [`Form`], so its answer is checked, stored and typed in like any other.

mod arguments;
mod panel;
mod proposal;
mod sandbox;
mod selection;

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::panel::{Display, Origin, Panel};
pub use self::proposal::{Compared, Proposal};
pub use self::sandbox::Document;
pub use self::selection::{Row, SELECTED, Selection};
use crate::form::Form;
use crate::json::Exact;
use crate::{Arguments, Mistake};

/// What reading a review or a display depends on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Setting<'a> {
    /// Where rendered HTML may load from.
    pub origins: &'a [Origin],
    /// The time, for templates.
    pub now: SystemTime,
}

impl<'a> Setting<'a> {
    /// A setting with these parts.
    pub fn new(origins: &'a [Origin], now: SystemTime) -> Self {
        Self { origins, now }
    }
}

/// A decision that waits for a reviewer. Its texts are the caller's: show them through [`crate::text`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Review {
    /// What is to be decided.
    pub message: String,
    /// The words on the yes and on the no.
    pub labels: [String; 2],
    /// The data to review.
    pub context: Option<Exact>,
    /// The context, as the caller's template shows it.
    pub panel: Option<Panel>,
    /// What a yes must fill in. It may have no fields.
    pub form: Form,
    /// How the form is presented.
    pub subject: Subject,
}

/// The kinds of review.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Subject {
    /// Yes or no to the context.
    Approval,
    /// A choice from a list.
    Selection(Selection),
    /// New values beside the current ones.
    Proposal(Proposal),
}

impl Subject {
    /// The words on the yes and on the no, unless the caller gives its own.
    fn labels(&self) -> [&'static str; 2] {
        match self {
            Self::Approval => ["Approve", "Decline"],
            Self::Selection(_) => ["Choose", "Decline"],
            Self::Proposal(_) => ["Submit", "Decline"],
        }
    }
}

impl Review {
    /// Reads the arguments of `elicit_approval`.
    pub fn approval(arguments: &Arguments, setting: Setting<'_>) -> Result<Self, Mistake> {
        let form = match (arguments.form("requestedSchema")?, arguments.get("context")) {
            (Some(form), _) => form,
            (None, Some(_)) => own_form(&json!({"type": "object", "properties": {}}), arguments)?,
            (None, None) => {
                return Err(Mistake::about("context", "it is required when there is no `requestedSchema`"));
            }
        };
        Self::read(arguments, setting, form, Subject::Approval)
    }

    fn read(
        arguments: &Arguments,
        setting: Setting<'_>,
        form: Form,
        subject: Subject,
    ) -> Result<Self, Mistake> {
        let message = arguments.text("message")?.trim().into();
        let [submit, decline] = subject.labels();
        let labels = arguments.labels([("submit", submit), ("decline", decline)])?;
        let context = arguments.data("context").map(|_| arguments.exact("context"))?;
        let panel = Panel::read(arguments, "displayTemplate", setting)?;
        Ok(Self { message, labels, context, panel, form, subject })
    }

    /// Whether the caller worded a button, so that it may not say what it does.
    pub fn is_relabelled(&self) -> bool {
        self.labels != self.subject.labels()
    }

    /// A panel cannot be masked in part, so one that may show a secret is dropped.
    pub(crate) fn masked(&self) -> Self {
        let context = self.context.as_ref().map(Exact::masked);
        let panel = self.panel.clone().filter(|_| context == self.context);
        Self { context, panel, ..self.clone() }
    }
}

/// Reads a schema that mayi built from arguments that it has checked.
fn own_form(schema: &Value, arguments: &Arguments) -> Result<Form, Mistake> {
    Form::read(schema, &arguments.limits).map_err(|error| Mistake::about("arguments", error))
}
