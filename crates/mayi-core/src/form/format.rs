use std::net::{Ipv4Addr, Ipv6Addr};

use email_address::{EmailAddress, Options};
use jiff::civil::Date;

/// A format of text that the specification defines. Any other is an annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// An email address.
    Email,
    /// An absolute URI.
    Uri,
    /// An RFC 3339 date.
    Date,
    /// An RFC 3339 date and time, with seconds and an offset.
    DateTime,
}

impl Format {
    pub(super) fn named(name: &str) -> Option<Self> {
        [Self::Email, Self::Uri, Self::Date, Self::DateTime].into_iter().find(|format| format.name() == name)
    }

    /// Its name in a schema, such as `date-time`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Uri => "uri",
            Self::Date => "date",
            Self::DateTime => "date-time",
        }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Uri => "a URL such as https://example.com",
            Self::Date => "a date such as 2030-01-31",
            Self::DateTime => "a date and time such as 2030-01-31T09:30:00Z",
        }
    }

    /// What else a picker's time or a pasted address may have to look like: in UTC, or percent-encoded.
    pub(super) fn other_spellings(self, text: &str) -> Vec<String> {
        match self {
            Self::DateTime if self.fits(text) => {
                let Ok(time) = text.parse::<jiff::Timestamp>() else { return Vec::new() };
                let in_millis = (time.subsec_nanosecond() % 1_000_000 == 0).then(|| format!("{time:.3}"));
                [time.to_string()].into_iter().chain(in_millis).collect()
            }
            Self::Uri if !text.is_ascii() && !text.contains(char::is_whitespace) => {
                url::Url::parse(text).map(String::from).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn fits(self, text: &str) -> bool {
        match self {
            Self::Email => is_email(text),
            Self::Uri => fluent_uri::Uri::parse(text).is_ok(),
            Self::Date => is_date(text),
            Self::DateTime => {
                text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
            }
        }
    }
}

fn is_email(text: &str) -> bool {
    let is_label = |label: &str| label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    let is_domain = |domain: &str| match domain.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(address) => match address.strip_prefix("IPv6:") {
            Some(address) => address.parse::<Ipv6Addr>().is_ok(),
            None => address.parse::<Ipv4Addr>().is_ok(),
        },
        None => domain.split('.').all(is_label),
    };
    text.is_ascii()
        && EmailAddress::parse_with_options(text, Options::default().without_display_text())
            .is_ok_and(|address| is_domain(address.domain()))
}

/// Whether `text` is laid out like `layout`, in which `0` stands for any digit.
fn laid_out(text: &str, layout: &str) -> bool {
    text.len() == layout.len()
        && text.bytes().zip(layout.bytes()).all(|(c, l)| if l == b'0' { c.is_ascii_digit() } else { c == l })
}

/// The layout is checked first because jiff reads all of ISO 8601, which is wider than RFC 3339.
fn is_date(text: &str) -> bool {
    laid_out(text, "0000-00-00") && text.parse::<Date>().is_ok()
}

/// `HH:MM` as minutes after midnight.
fn minutes(text: &str) -> Option<i32> {
    let (hour, minute) = text.split_once(':').filter(|_| laid_out(text, "00:00"))?;
    let (hour, minute): (i32, i32) = (hour.parse().ok()?, minute.parse().ok()?);
    (hour < 24 && minute < 60).then_some(hour * 60 + minute)
}

fn is_time(text: &str) -> bool {
    let check = || {
        let (local, zone) = text.split_at(text.find(['Z', 'z', '+', '-'])?);
        let offset = match zone.split_at(1) {
            ("Z" | "z", "") => 0,
            ("+", offset) => minutes(offset)?,
            ("-", offset) => -minutes(offset)?,
            _ => return None,
        };
        let (local, fraction) = local.split_once('.').unwrap_or((local, "0"));
        let (clock, second) = local.rsplit_once(':').filter(|_| laid_out(local, "00:00:00"))?;
        let ends_utc_day = (minutes(clock)? - offset).rem_euclid(24 * 60) == 24 * 60 - 1;
        let has_digits = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
        Some(has_digits && (second < "60" || (second == "60" && ends_utc_day)))
    };
    check() == Some(true)
}
