use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::extras::{Extras, Rider};
use crate::form::{Error, Form};
use crate::json::Exact;
use crate::review::{Display, Review};
use crate::text::{visible, visible_line};
use crate::{Limits, Link, Risk};

/// What a person is asked. Its serialised form is what the inbox stores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Question {
    /// May this tool call run?
    Approval(Approval),
    /// A server asks for values.
    Form(FormQuestion),
    /// A server asks to open a web page.
    Link(Link),
    /// An agent asks for a decision that it will collect later.
    Review(Box<Review>),
    /// An agent shows something.
    Display(Display),
}

impl Question {
    /// Reads the params of `elicitation/create`.
    pub fn read(params: &Value, limits: &Limits) -> Result<Self, Error> {
        let text = |key: &str| match params[key].as_str() {
            None => Err(Error::new(format!("the question's `{key}` is missing, or is not text"))),
            Some(text) if text.len() > limits.text_bytes => {
                Err(Error::over_limit(&format!("the question's `{key}`"), "text-bytes", limits.text_bytes))
            }
            Some(text) => Ok(text),
        };
        match if params["mode"].is_null() { "form" } else { text("mode")? } {
            "form" => {
                let message = text("message")?;
                let schema = params.get("requestedSchema");
                let schema =
                    schema.ok_or_else(|| Error::new("the question's `requestedSchema` is missing"))?;
                Ok(Self::Form(FormQuestion::new(message, Form::read(schema, limits)?)))
            }
            "url" => Link::new(text("message")?, text("url")?).map(Self::Link),
            mode => Err(Error::new(format!("the mode `{mode}` is unknown; the modes are `form` and `url`"))),
        }
    }

    /// `approval`, `form`, `link`, `review` or `display`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Approval(_) => "approval",
            Self::Form(_) => "form",
            Self::Link(_) => "link",
            Self::Review(_) => "review",
            Self::Display(_) => "display",
        }
    }

    /// What a yes must fill in, for the kinds that take values.
    pub fn form(&self) -> Option<&Form> {
        match self {
            Self::Form(asked) => Some(&asked.form),
            Self::Review(review) => Some(&review.form),
            _ => None,
        }
    }

    /// The question in one line or paragraph, safe to print. It never holds a link's URL.
    pub fn summary(&self, server: &str) -> String {
        match self {
            Self::Approval(approval) => approval.headline(server),
            Self::Form(asked) => format!("{}: {}", visible_line(server), visible(&asked.message)),
            Self::Review(review) => format!("{}: {}", visible_line(server), visible(&review.message)),
            Self::Display(display) => {
                format!("{}: {}", visible_line(server), visible_line(display.heading()))
            }
            Self::Link(link) => {
                format!("{}: {}", visible_line(server), visible(&link.message_without_urls()))
            }
        }
    }

    /// The question as it is kept once it is over, with secrets masked.
    pub fn masked(&self) -> Self {
        match self {
            Self::Approval(approval) => {
                let mut masked = Approval { arguments: approval.arguments.masked(), ..approval.clone() };
                *masked.extras = approval.extras.masked();
                // These may quote an argument.
                if masked.arguments != approval.arguments {
                    masked.message = None;
                    masked.risk.iter_mut().for_each(|risk| risk.reasons.clear());
                }
                Self::Approval(masked)
            }
            Self::Form(asked) => Self::Form(FormQuestion::new(&asked.message, asked.form.masked())),
            Self::Link(link) => Self::Link(link.masked()),
            Self::Review(review) => Self::Review(review.masked().into()),
            Self::Display(_) => self.clone(),
        }
    }
}

/// A form, and why it is asked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FormQuestion {
    /// Why, in the server's words.
    pub message: String,
    /// What to fill in.
    pub form: Form,
}

impl FormQuestion {
    /// A question that asks for `form`.
    pub fn new(message: impl Into<String>, form: Form) -> Self {
        Self { message: message.into(), form }
    }
}

/// A tool call that waits for a person's approval.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The tool's name.
    pub tool: String,
    /// What the server says the tool does.
    pub description: Option<String>,
    /// The arguments, exactly as they will be sent.
    pub arguments: Exact,
    /// Why it is asked, in the words of the operator's rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// What a risk check warns of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// What its card offers besides yes and no.
    #[serde(default)]
    pub extras: Box<Extras>,
}

impl Approval {
    /// An approval of `tool` with these arguments.
    pub fn new(tool: impl Into<String>, description: Option<String>, arguments: Exact) -> Self {
        Self { tool: tool.into(), description, arguments, message: None, risk: None, extras: Box::default() }
    }

    /// Enough of a very long call to tell it from others in a list. Nobody may approve it on that.
    #[doc(hidden)]
    #[must_use]
    pub fn abridged(&self) -> Self {
        let mut extras = Extras { redefinition: None, ..self.extras.masked() };
        if let Some(Rider::Edit(arguments)) = &mut extras.rider {
            *arguments = arguments.abridged();
        }
        Self {
            description: None,
            arguments: self.arguments.abridged(),
            extras: extras.into(),
            ..self.clone()
        }
    }

    fn headline(&self, server: &str) -> String {
        format!("{}: run {}?", visible_line(server), visible_line(&self.tool))
    }

    /// The whole call as plain text, for a dialog or a terminal.
    pub fn describe(&self, server: &str) -> String {
        let mut text = self.headline(server) + "\n";
        if let Some(risk) = &self.risk {
            text.extend(["\n⚠ ", &risk.headline(), "\n"]);
            risk.reasons.iter().for_each(|reason| text.extend(["  • ", &visible_line(reason), "\n"]));
        }
        if let Some(change) = &self.extras.redefinition {
            text.extend(["\n", &change.describe(), "\n"]);
        }
        if let Some(message) = &self.message {
            text.extend(["\n", &visible(message.trim()), "\n"]);
        }
        let arguments = self.arguments.describe();
        text + if arguments.is_empty() { "\n(no arguments)" } else { &arguments }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn approval(arguments: &str) -> Approval {
        Approval::new("write_file", None, Exact::parse(arguments).unwrap())
    }

    #[test]
    fn text_leads_with_server_tool_and_short_values() {
        let call =
            approval(r#"{"content":"a\npath: /etc","path":"/tmp/\u202ex","n":"7","deep":{"k":[1,null]}}"#);
        assert_eq!(
            call.describe("files"),
            "files: run write_file?\n\npath: /tmp/⟨U+202E⟩x\nn: \"7\"\ndeep.k[0]: 1\ndeep.k[1]: null\n\
             content:\n  │ a\n  │ path: /etc"
        );
    }

    #[test]
    fn stored_form_keeps_numbers_as_written() {
        let question = Question::Approval(approval(r#"{"n":123456789012345678901234567890.50}"#));
        let stored = serde_json::to_string(&question).unwrap();
        assert!(stored.contains("123456789012345678901234567890.50"));
        assert_eq!(serde_json::from_str::<Question>(&stored).unwrap(), question);
    }
}
