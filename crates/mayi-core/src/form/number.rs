//! JSON numbers, compared without rounding.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// Up to here, a float holds every whole number.
pub(super) const MAX_SAFE: f64 = 9_007_199_254_740_991.0;

pub(super) fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

pub(super) fn is_whole(number: &Number) -> bool {
    float(number).fract() == 0.0
}

pub(super) fn compare(a: &Number, b: &Number) -> Ordering {
    // Large integers can round to the same float, so a tie is settled between integers.
    let whole = |number: &Number| number.as_i128().unwrap_or_else(|| float(number) as i128);
    float(a).partial_cmp(&float(b)).unwrap_or(Ordering::Equal).then_with(|| whole(a).cmp(&whole(b)))
}

/// `value` with `4.0` written as `4`, so that equal values compare equal and strict servers read them.
pub(super) fn plain(value: &Value) -> Value {
    match value {
        Value::Number(number) if is_whole(number) && float(number).abs() <= MAX_SAFE => {
            Value::from(float(number) as i64)
        }
        Value::Array(items) => items.iter().map(plain).collect(),
        _ => value.clone(),
    }
}

/// Divides in decimal, since in binary 0.3 is no multiple of 0.1.
pub(super) fn is_multiple(number: &Number, step: &Number) -> bool {
    let (Some((digits, power)), Some((step @ 1.., step_power))) = (decimal(number), decimal(step)) else {
        return false;
    };
    if power >= step_power {
        return (step_power..power).fold(digits % step, |rest, _| rest * 10 % step) == 0;
    }
    let scaled = 10u128.checked_pow(power.abs_diff(step_power)).and_then(|scale| scale.checked_mul(step));
    scaled.map_or(digits, |step| digits % step) == 0
}

/// The magnitude, as digits and a power of ten.
fn decimal(number: &Number) -> Option<(u128, i32)> {
    if let Some(whole) = number.as_i128() {
        return Some((whole.unsigned_abs(), 0));
    }
    let text = format!("{:e}", float(number).abs());
    let (digits, power) = text.split_once('e')?;
    let places = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    Some((digits.replace('.', "").parse().ok()?, power.parse::<i32>().ok()? - i32::try_from(places).ok()?))
}

/// Whether the nearest number that JSON's readers hold has other digits than `text`.
pub(super) fn would_be_rounded(text: &str) -> bool {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned()
    };
    let is_held_whole = text.parse().ok().and_then(Number::from_i128).is_some();
    !is_held_whole
        && text
            .parse::<f64>()
            .is_ok_and(|float| float.is_finite() && digits(&format!("{float:e}")) != digits(text))
}

/// A number as a person types it. One that would have to be rounded is refused.
pub(super) fn parse(text: &str) -> Option<Value> {
    if let Ok(whole) = text.parse::<i128>() {
        return Number::from_i128(whole).map(Value::Number);
    }
    if would_be_rounded(text) {
        return None;
    }
    let all_digits = text.trim_start_matches(['+', '-']).bytes().all(|byte| byte.is_ascii_digit());
    let number = Number::from_f64(text.parse().ok().filter(|_| !all_digits)?)?;
    Some(plain(&number.into()))
}
