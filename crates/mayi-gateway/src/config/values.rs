//! The kinds of value that several parts of a file share.

use std::fmt;
use std::ops::Deref;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

const YEAR: f64 = 366.0 * 86_400.0;

/// A time in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
#[schemars(inline, with = "f64")]
pub(crate) struct Seconds(pub(crate) Duration);

impl TryFrom<Value> for Seconds {
    type Error = String;

    fn try_from(written: Value) -> Result<Self, String> {
        if let Some(text) = written.as_str() {
            let meant = text.trim().parse().ok().or_else(|| Some(time_span(text).ok()?.as_secs()));
            return Err(format!("expected a number of seconds, not text: write {}", meant.unwrap_or(600)));
        }
        let seconds = written.as_f64().filter(|seconds| (0.0..=YEAR).contains(seconds));
        let seconds = seconds.ok_or("expected a number of seconds, from 0 to a year")?;
        Ok(Self(Duration::from_secs_f64(seconds)))
    }
}

/// Reads `90d`. The unit is required: a bare 90, meant as days and read as seconds, would be far off.
pub fn time_span(text: &str) -> Result<Duration, &'static str> {
    let units = [('s', 1), ('m', 60), ('h', 3_600), ('d', 86_400), ('w', 604_800)];
    let seconds = units
        .into_iter()
        .find_map(|(unit, seconds)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(seconds));
    seconds
        .map(Duration::from_secs)
        .ok_or("expected a whole number and a unit (s, m, h, d or w), such as 90d")
}

/// Text in which `${VAR}` is taken from the environment.
#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub(crate) struct Setting(String);

impl TryFrom<String> for Setting {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        expand_variables(&text).map(Self)
    }
}

impl Deref for Setting {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// It may be a secret.
impl fmt::Debug for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Setting(..)")
    }
}

/// Replaces each `${VAR}` or `${VAR:-default}` from the environment, and `$${` with `${`.
///
/// What a variable holds is taken as it is. An error quotes no value.
pub fn expand_variables(mut text: &str) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            text = rest;
            continue;
        }
        let malformed = "`${` must be followed by a variable's name and `}`";
        let (inside, after) = rest.split_once('}').ok_or(malformed)?;
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(malformed.into());
        }
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        let unset = || format!("the environment variable {name} is not set, is empty or is not UTF-8");
        expanded.extend([before, value.as_deref().or(default).ok_or_else(unset)?]);
        text = after;
    }
    Ok(expanded + text)
}

pub(super) fn expand_within(value: &mut Value) -> Result<(), String> {
    match value {
        Value::String(text) => expand_variables(text).map(|expanded| *text = expanded),
        Value::Array(items) => items.iter_mut().try_for_each(expand_within),
        Value::Object(members) => members.values_mut().try_for_each(expand_within),
        _ => Ok(()),
    }
}

/// A glob with `*` and `?`, or a list of them.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "OneOrMore")]
#[schemars(with = "OneOrMore")]
pub(crate) struct Globs(Vec<WildMatch>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a glob, or a list of globs")]
#[schemars(inline)]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl TryFrom<OneOrMore> for Globs {
    type Error = String;

    fn try_from(written: OneOrMore) -> Result<Self, String> {
        let globs = match written {
            OneOrMore::One(glob) => vec![glob],
            OneOrMore::More(globs) => globs,
        };
        if globs.is_empty() || globs.iter().any(String::is_empty) {
            return Err("this matches nothing: leave the key out to match everything".into());
        }
        // Else a rule that denies `{a,b}` would quietly deny neither.
        if let Some(glob) = globs.iter().find(|glob| glob.contains(['[', '{'])) {
            return Err(format!("in `{glob}`: a glob has only `*` and `?`; write a list for several names"));
        }
        Ok(Self(globs.iter().map(|glob| WildMatch::new(glob)).collect()))
    }
}

impl Globs {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|glob| glob.matches(name))
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &WildMatch> {
        self.0.iter()
    }
}
