use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use serde_json::{Number, Value};

use super::Format;
use super::number::{MAX_SAFE, compare, float, is_multiple};
use super::pattern::Pattern;
use super::shape::Type;
use crate::text::visible_line;

/// One constraint. Its text completes "must be".
#[derive(Clone, Debug)]
pub(super) enum Rule {
    Format(Format),
    MinLength(u64),
    MaxLength(u64),
    Pattern(Arc<Pattern>),
    Minimum(Number),
    Above(Number),
    Maximum(Number),
    Below(Number),
    MultipleOf(Number),
    MinItems(u64),
    MaxItems(u64),
    Unique,
}

impl Rule {
    /// As in JSON Schema, a rule for another type of value holds.
    pub(super) fn holds(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Format(format), Value::String(text)) => format.fits(text),
            (Self::MinLength(min), Value::String(text)) => text.chars().count() as u64 >= *min,
            (Self::MaxLength(max), Value::String(text)) => text.chars().count() as u64 <= *max,
            (Self::Pattern(pattern), Value::String(text)) => pattern.matches(text),
            (Self::Minimum(bound), Value::Number(number)) => compare(number, bound).is_ge(),
            (Self::Above(bound), Value::Number(number)) => compare(number, bound).is_gt(),
            (Self::Maximum(bound), Value::Number(number)) => compare(number, bound).is_le(),
            (Self::Below(bound), Value::Number(number)) => compare(number, bound).is_lt(),
            (Self::MultipleOf(step), Value::Number(number)) => is_multiple(number, step),
            (Self::MinItems(min), Value::Array(items)) => items.len() as u64 >= *min,
            (Self::MaxItems(max), Value::Array(items)) => items.len() as u64 <= *max,
            (Self::Unique, Value::Array(items)) => items.iter().collect::<HashSet<_>>().len() == items.len(),
            _ => true,
        }
    }

    pub(super) fn concerns(&self, ty: Type) -> bool {
        match self {
            Self::Format(_) | Self::MinLength(_) | Self::MaxLength(_) | Self::Pattern(_) => {
                ty == Type::String
            }
            Self::MinItems(_) | Self::MaxItems(_) | Self::Unique => ty == Type::Array,
            _ => matches!(ty, Type::Integer | Type::Number),
        }
    }

    /// The keyword and its value, if the specification's forms have it.
    pub(super) fn keyword(&self) -> Option<(&'static str, Value)> {
        Some(match self {
            Self::Format(format) => ("format", format.name().into()),
            Self::MinLength(min) => ("minLength", (*min).into()),
            Self::MaxLength(max) => ("maxLength", (*max).into()),
            Self::Minimum(bound) => ("minimum", bound.clone().into()),
            Self::Maximum(bound) => ("maximum", bound.clone().into()),
            Self::MinItems(min) => ("minItems", (*min).into()),
            Self::MaxItems(max) => ("maxItems", (*max).into()),
            _ => return None,
        })
    }

    /// Generators add the range of the integer type, which tells a person nothing.
    pub(super) fn is_worth_saying(&self) -> bool {
        match self {
            Self::Minimum(bound) | Self::Maximum(bound) => float(bound).abs() < MAX_SAFE,
            Self::MinLength(0) | Self::MinItems(0) | Self::Unique => false,
            _ => true,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: &u64| if *count == 1 { "" } else { "s" };
        match self {
            Self::Format(format) => f.write_str(format.in_words()),
            Self::MinLength(min) => write!(f, "at least {min} character{}", plural(min)),
            Self::MaxLength(max) => write!(f, "at most {max} character{}", plural(max)),
            Self::Pattern(pattern) => write!(f, "in the pattern {}", visible_line(&pattern.source)),
            Self::Minimum(bound) => write!(f, "at least {bound}"),
            Self::Above(bound) => write!(f, "more than {bound}"),
            Self::Maximum(bound) => write!(f, "at most {bound}"),
            Self::Below(bound) => write!(f, "less than {bound}"),
            Self::MultipleOf(step) => write!(f, "a multiple of {step}"),
            Self::MinItems(min) => write!(f, "at least {min} item{}", plural(min)),
            Self::MaxItems(max) => write!(f, "at most {max} item{}", plural(max)),
            Self::Unique => f.write_str("a list without repeats"),
        }
    }
}
