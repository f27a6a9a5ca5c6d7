//! Choosing among mayi's own tools.

use wildmatch::WildMatch;

/// Their names, in the order in which they are listed.
pub(crate) const OWN_TOOLS: [&str; 11] = [
    "elicit_confirm",
    "elicit_form",
    "elicit_doctor",
    "elicit_display",
    "elicit_approval",
    "elicit_selection",
    "elicit_proposal",
    "elicit_status",
    "elicit_await",
    "elicit_result",
    "elicit_cancel",
];

/// Which of mayi's own tools a host is offered: all, by default. Each costs the model context.
#[derive(Clone, Debug, Default)]
pub struct Listed(Option<Vec<WildMatch>>);

impl Listed {
    /// Those that match one of the globs. `none` matches none, and any other glob must match some tool.
    pub fn only(globs: &[String]) -> Result<Self, String> {
        let globs = globs.iter().filter(|glob| *glob != "none").map(|text| {
            Some(WildMatch::new(text))
                .filter(|glob| OWN_TOOLS.iter().any(|name| glob.matches(name)))
                .ok_or_else(|| {
                    format!("{text:?} matches none of mayi's tools, which are {}", OWN_TOOLS.join(", "))
                })
        });
        Ok(Self(Some(globs.collect::<Result<_, _>>()?)))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|globs| globs.iter().any(|glob| glob.matches(name)))
    }
}
