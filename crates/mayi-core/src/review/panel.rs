//! HTML that a caller's template made.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Setting;
use super::arguments::{line, required};
use crate::liquid::Budget;
use crate::{Arguments, Mistake};

const LONGEST_TITLE: usize = 120;
const LONGEST_SUMMARY: usize = 500;

/// A site that a panel may load images, styles, fonts and scripts from. It is safe to put in a policy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(String);

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let origin = url.and_then(|url| {
            url.as_str()
                .strip_suffix('/')
                .filter(|it| *it == url.origin().ascii_serialization())
                .map(String::from)
        });
        let is_plain =
            |origin: &String| origin.chars().all(|c| c.is_ascii_alphanumeric() || ":/.-".contains(c));
        origin
            .filter(is_plain)
            .map(Self)
            .ok_or_else(|| "expected an origin with no path, such as https://example.com".into())
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A rendered template. Its data is escaped but its markup is the caller's: show it only in a sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Panel {
    /// A fragment of HTML.
    pub html: String,
    /// Where it may load from.
    pub origins: Vec<Origin>,
}

impl Panel {
    pub(super) fn read(
        arguments: &Arguments,
        name: &str,
        setting: Setting<'_>,
    ) -> Result<Option<Self>, Mistake> {
        let Some(template) = arguments.template(name)? else { return Ok(None) };
        let html = template.render("context", arguments.data("context")?, &mut Budget::new(setting.now));
        let html = html.map_err(|error| Mistake::about(name, error))?;
        Ok(Some(Self { html, origins: setting.origins.into() }))
    }

    /// What it says, without markup. The text is not yet safe to print.
    pub fn text(&self) -> String {
        crate::html::lines(&self.html)
    }
}

/// Something for a person to look at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Display {
    /// Its heading.
    pub title: Option<String>,
    /// What it shows, in a sentence or two.
    pub summary: Option<String>,
    /// What it shows.
    pub panel: Panel,
}

impl Display {
    /// Reads the arguments of `elicit_display`.
    pub fn read(arguments: &Arguments, setting: Setting<'_>) -> Result<Self, Mistake> {
        let panel = Panel::read(arguments, "template", setting)?;
        Ok(Self {
            title: line("title", arguments.get("title"), LONGEST_TITLE)?,
            summary: line("summary", arguments.get("summary"), LONGEST_SUMMARY)?,
            panel: panel.ok_or_else(|| required("template"))?,
        })
    }

    /// The title, or what stands in for it.
    pub fn heading(&self) -> &str {
        self.title.as_deref().unwrap_or("Something to look at")
    }
}
