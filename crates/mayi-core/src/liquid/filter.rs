//! The filters. One whose result can far outgrow its input pays for that before it starts.

use std::cmp::Ordering;
use std::collections::HashSet;

use jiff::Timestamp;
use jiff::fmt::strtime::{BrokenDownTime, Config};
use jiff::tz::TimeZone;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::budget::STEP;
use super::value::{equal, escape, is_empty, is_truthy, member, number, to_list, to_number, to_text};
use super::{Budget, Step};

/// LiquidJS has these. Passing over one, as it does with a name that it lacks, would show wrong data.
const UNSUPPORTED: &str = "array_to_sentence_string base64_decode base64_encode cgi_escape date_to_long_string \
    date_to_rfc822 date_to_string date_to_xmlschema find_exp find_index find_index_exp group_by group_by_exp \
    has_exp hmac_sha256 normalize_whitespace number_of_words pop push reject_exp sample sha256 shift slugify \
    unshift uri_escape where_exp xml_escape";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const LONGEST_DATE_FORMAT: usize = 200;

struct Call<'a> {
    input: &'a Value,
    arguments: &'a [Value],
    budget: &'a Budget,
}

pub(super) fn apply(name: &str, input: &Value, arguments: &[Value], budget: &Budget) -> Step<Value> {
    if name == "size" && input.is_array() {
        return Ok(to_list(input).len().into());
    }
    budget.touch(input)?;
    let call = Call { input, arguments, budget };
    for family in [Call::general, Call::numeric, Call::list, Call::text] {
        if let Some(value) = family(&call, name)? {
            return Ok(value);
        }
    }
    budget.spend(UNSUPPORTED.len())?;
    if UNSUPPORTED.split(' ').any(|known| known == name) {
        return Err(format!("the filter `{name}` is not supported: prepare that value in the data"));
    }
    Ok(input.clone())
}

impl Call<'_> {
    fn argument(&self, at: usize) -> &Value {
        self.arguments.get(at).unwrap_or(&Value::Null)
    }

    fn text_or(&self, at: usize, default: &str) -> String {
        self.arguments.get(at).map_or(default.into(), |value| to_text(value).into())
    }

    fn count_or(&self, at: usize, default: usize) -> usize {
        self.arguments.get(at).map_or(default, |value| to_number(value) as usize)
    }

    fn general(&self, name: &str) -> Step<Option<Value>> {
        let input = self.input;
        Ok(Some(match name {
            "raw" => input.clone(),
            "default" if *input == false && is_truthy(self.argument(1)) => input.clone(),
            "default" if !is_truthy(input) || (input.is_array() && is_empty(input, false)) => {
                self.argument(0).clone()
            }
            "default" => input.clone(),
            "json" | "jsonify" | "inspect" if self.count_or(0, 0) > 0 => format!("{input:#}").into(),
            "json" | "jsonify" | "inspect" => input.to_string().into(),
            "size" => input.as_str().map_or(0, |text| text.chars().count()).into(),
            "date" => self.date()?.map_or_else(|| input.clone(), Value::from),
            "slice" => match input {
                Value::Array(items) => self.slice(items).into(),
                other => String::from_iter(self.slice(&to_text(other).chars().collect::<Vec<_>>())).into(),
            },
            _ => return Ok(None),
        }))
    }

    fn slice<'s, T>(&self, items: &'s [T]) -> &'s [T] {
        let from = to_number(self.argument(0));
        let from = (if from < 0.0 { from + items.len() as f64 } else { from } as usize).min(items.len());
        &items[from..from.saturating_add(self.count_or(1, 1)).min(items.len())]
    }

    /// In UTC. What is not a date stays as it is.
    fn date(&self) -> Step<Option<String>> {
        let format = self.text_or(0, "%A, %B %-e, %Y at %-l:%M %P %z");
        if format.len() > LONGEST_DATE_FORMAT {
            return Err(format!("the format of `date` is longer than {LONGEST_DATE_FORMAT} characters"));
        }
        self.budget.spend(STEP * STEP)?;
        let text = to_text(self.input);
        let civil = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
        let moment = match (&*text, text.parse::<i64>()) {
            ("now" | "today", _) => Timestamp::try_from(self.budget.now).ok(),
            (_, Ok(seconds)) => Timestamp::from_second(seconds).ok(),
            _ => text.parse().ok().or_else(|| civil().map(|zoned| zoned.timestamp())),
        };
        let Some(moment) = moment else { return Ok(None) };
        let moment = BrokenDownTime::from(&moment.to_zoned_datetime(TimeZone::UTC));
        Ok(moment.to_string_with_config(&Config::new().lenient(true), format).ok())
    }

    fn numeric(&self, name: &str) -> Step<Option<Value>> {
        let (a, b) = (to_number(self.input), to_number(self.argument(0)));
        Ok(Some(number(match name {
            "plus" => a + b,
            "minus" => a - b,
            "times" => a * b,
            "divided_by" if is_truthy(self.argument(1)) => (a / b).floor(),
            "divided_by" => a / b,
            "modulo" => (a % b + b) % b,
            "abs" => a.abs(),
            "ceil" => a.ceil(),
            "floor" => a.floor(),
            "to_integer" => a.trunc(),
            "round" => (a * 10_f64.powf(b)).round() / 10_f64.powf(b),
            "at_least" => a.max(b),
            "at_most" => a.min(b),
            _ => return Ok(None),
        })))
    }

    /// Each item's value at the dotted path in the first argument, or the item itself without one.
    fn keys(&self) -> Step<Vec<Value>> {
        let (items, path) = (to_list(self.input), self.text_or(0, ""));
        self.budget.spend(path.matches('.').count().saturating_mul(4 * STEP))?;
        let steps: Vec<Value> = path.split_terminator('.').map(Value::from).collect();
        let key = |item: &Value| {
            steps.iter().try_fold(item.clone(), |value, step| {
                self.budget.touch(step).and(self.budget.touch(&value))?;
                Ok(member(&value, step).into_owned())
            })
        };
        items.iter().map(key).collect()
    }

    fn matching(&self, wanted: bool) -> Step<Vec<Value>> {
        let fits = |key: &Value| self.arguments.get(1).map_or(is_truthy(key), |value| equal(key, value));
        let keyed = to_list(self.input).iter().zip(self.keys()?);
        Ok(keyed.filter(|(_, key)| fits(key) == wanted).map(|(item, _)| item.clone()).collect())
    }

    /// Numbers, then text, then what is missing.
    fn sorted(&self, fold_case: bool) -> Step<Value> {
        let rank = |key: Value| {
            let text = if fold_case { to_text(&key).to_lowercase() } else { to_text(&key).into() };
            (key.is_null(), key.as_f64().filter(|_| !fold_case).unwrap_or(f64::INFINITY), text)
        };
        let mut keyed: Vec<_> = self.keys()?.into_iter().map(rank).zip(to_list(self.input)).collect();
        self.budget.spend(keyed.len().saturating_mul(4 * STEP))?;
        keyed.sort_by(|a, b| a.0.partial_cmp(&b.0).unwrap_or(Ordering::Equal));
        Ok(keyed.into_iter().map(|(_, item)| item.clone()).collect())
    }

    fn list(&self, name: &str) -> Step<Option<Value>> {
        let items = to_list(self.input);
        Ok(Some(match (name, self.input) {
            ("first", Value::String(text)) => String::from_iter(text.chars().next()).into(),
            ("last", Value::String(text)) => String::from_iter(text.chars().last()).into(),
            ("first", _) => items.first().cloned().unwrap_or_default(),
            ("last", _) => items.last().cloned().unwrap_or_default(),
            ("join", _) => {
                let glue = self.text_or(0, " ");
                self.budget.spend(glue.len().saturating_mul(items.len()))?;
                items.iter().map(to_text).collect::<Vec<_>>().join(&glue).into()
            }
            ("reverse", _) => items.iter().rev().cloned().collect(),
            ("concat", _) => [items, to_list(self.argument(0))].concat().into(),
            ("compact", _) => items.iter().filter(|item| !item.is_null()).cloned().collect(),
            ("uniq", _) => {
                let mut seen = HashSet::new();
                items.iter().filter(|item| seen.insert(item.to_string())).cloned().collect()
            }
            ("map", _) => self.keys()?.into(),
            ("sum", _) => number(self.keys()?.iter().map(to_number).sum()),
            ("sort" | "sort_natural", _) => self.sorted(name == "sort_natural")?,
            ("where" | "reject", _) => self.matching(name == "where")?.into(),
            ("find", _) => self.matching(true)?.into_iter().next().unwrap_or_default(),
            ("has", _) => (!self.matching(true)?.is_empty()).into(),
            _ => return Ok(None),
        }))
    }

    fn text(&self, name: &str) -> Step<Option<Value>> {
        let (text, first) = (to_text(self.input), self.text_or(0, ""));
        let second = if name.starts_with("remove") { String::new() } else { self.text_or(1, "") };
        Ok(Some(Value::from(match name {
            "append" => format!("{text}{first}"),
            "prepend" => format!("{first}{text}"),
            "upcase" => text.to_uppercase(),
            "downcase" => text.to_lowercase(),
            "capitalize" => {
                let (head, tail) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
                head.to_uppercase() + &tail.to_lowercase()
            }
            "strip" => text.trim().into(),
            "lstrip" => text.trim_start().into(),
            "rstrip" => text.trim_end().into(),
            "strip_newlines" => text.replace(['\r', '\n'], ""),
            "newline_to_br" => text.replace("\r\n", "\n").replace('\n', "<br />\n"),
            "strip_html" => {
                self.budget.spend(text.matches('<').count().saturating_mul(8 * STEP))?;
                crate::html::plain(&text)
            }
            "escape" => escape(&text),
            "escape_once" => ["amp;", "lt;", "gt;", "#34;", "#39;"]
                .iter()
                .fold(escape(&text), |text, name| text.replace(&format!("&amp;{name}"), &format!("&{name}"))),
            "url_encode" => utf8_percent_encode(&text, RESERVED).to_string().replace("%20", "+"),
            "url_decode" => percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into(),
            "replace" | "remove" => {
                self.budget.spend(text.matches(&first).count().saturating_mul(second.len() + 1))?;
                text.replace(&first, &second)
            }
            "replace_first" | "remove_first" => text.replacen(&first, &second, 1),
            "replace_last" | "remove_last" => text
                .rsplit_once(&first)
                .map_or(text.to_string(), |(head, tail)| [head, &second, tail].concat()),
            "truncate" if text.chars().count() <= self.count_or(0, 50) => text.into(),
            "truncate" => {
                let mark = self.text_or(1, "...");
                let kept = self.count_or(0, 50).saturating_sub(mark.chars().count());
                text.chars().take(kept).collect::<String>() + &mark
            }
            "truncatewords" => {
                let mut words = text.split_whitespace();
                let kept = words.by_ref().take(self.count_or(0, 15).max(1)).collect::<Vec<_>>().join(" ");
                if words.next().is_some() { kept + &self.text_or(1, "...") } else { kept }
            }
            "split" => {
                self.budget.spend(text.matches(&first).count().saturating_mul(2 * STEP))?;
                let mut parts: Vec<_> = text.split(&first).skip(first.is_empty().into()).collect();
                while parts.pop_if(|part| part.is_empty()).is_some() {}
                return Ok(Some(parts.into()));
            }
            _ => return Ok(None),
        })))
    }
}
