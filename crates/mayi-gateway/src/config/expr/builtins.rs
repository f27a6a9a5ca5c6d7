//! The functions, filters and tests that expressions can use, and the checks that `strict` inserts.

use std::sync::LazyLock;

use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value, context};

use super::{Encoding, inspecting};

/// Roughly one unit for each instruction, and for each byte that is searched or built.
const FUEL: u64 = 8_000_000;

pub(super) const FUNCTIONS: &[&str] = &["under", "range", "dict"];

pub(super) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut env = Environment::new();
    env.set_undefined_behavior(UndefinedBehavior::Strict);
    env.set_fuel(Some(FUEL));
    env.add_function("__dig", dig);
    env.add_function("__defined", |value: Value, name: &str| {
        if value.is_undefined() { Err(invalid(format!("{name} is not defined"))) } else { Ok(value) }
    });
    env.add_function("__boolean", |value, name: &str| of_kind(value, ValueKind::Bool, name));
    env.add_function("__text", |value, name: &str| of_kind(value, ValueKind::String, name));
    env.add_function("__compare", compare);
    env.add_function("__alike", alike);
    env.add_function("__put", |value: Value, encoding: usize| {
        Encoding::put(encoding, &value).map_err(invalid)
    });
    inspecting::add_to(&mut env);
    env.add_test("matching", |text: Value, glob: &str| {
        let text = of_kind(text, ValueKind::String, "what is matched")?;
        Ok::<_, Error>(wildmatch::WildMatch::new(glob).matches(text.as_str().unwrap_or_default()))
    });
    // minijinja's own take null for 0.
    env.add_filter("float", |value: Value| float(&value));
    env.add_filter("int", |value: Value| match value.to_string().trim().parse::<i128>() {
        Ok(whole) => Ok(Value::from(whole)),
        Err(_) => float(&value).map(|number| Value::from(number as i128)),
    });
    env.add_filter("urlencode", |value: Value| Encoding::Url.encode(&value).map_err(invalid));
    // `select("gt", 100)` compares too.
    let comparisons: [&[&'static str]; 7] = [
        &["==", "eq", "equalto"],
        &["!=", "ne"],
        &["<", "lt", "lessthan"],
        &["<=", "le"],
        &[">", "gt", "greaterthan"],
        &[">=", "ge"],
        &["in"],
    ];
    for names in comparisons {
        let symbol = names[0];
        for name in names {
            env.add_test(*name, move |left: Value, right: Value| compare(left, symbol, right, "a value"));
        }
    }
    env
});

/// Whether there is a `"filter"` or `"test"` of this name.
pub(super) fn exists(kind: &str, name: &str) -> bool {
    let asked = ENVIRONMENT.compile_expression_owned(format!("name is {kind}"));
    asked.and_then(|asked| asked.eval(context! { name })).is_ok_and(|answer| answer.is_true())
}

pub(super) fn invalid(message: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, message.to_string())
}

fn describe(kind: ValueKind) -> &'static str {
    match kind {
        ValueKind::None => "null",
        ValueKind::Bool => "true or false",
        ValueKind::Number => "a number",
        ValueKind::String => "text",
        ValueKind::Seq | ValueKind::Iterable => "a list",
        ValueKind::Map => "an object",
        _ => "no value",
    }
}

pub(super) fn of_kind(value: Value, kind: ValueKind, name: &str) -> Result<Value, Error> {
    if value.kind() == kind {
        return Ok(value);
    }
    Err(invalid(format!("{name} is {}, not {}", describe(value.kind()), describe(kind))))
}

/// Follows keys. Past a missing one all are missing, so that `a.b.c is defined` has an answer.
fn dig(value: Value, keys: Rest<String>) -> Result<Value, Error> {
    keys.iter().try_fold(value, |value, key| {
        let found = value.get_attr(key).unwrap_or_default();
        // Some servers take `Force` for `force`, so it must not pass for a missing `force`.
        let fold = |name: &str| name.to_uppercase().to_lowercase();
        let is_twin = |other: Value| other.as_str().is_some_and(|other| fold(other) == fold(key));
        if found.is_undefined() && value.kind() == ValueKind::Map && value.try_iter()?.any(is_twin) {
            return Err(invalid(format!("the key `{key}` is there only in another case")));
        }
        Ok(found)
    })
}

fn compare(left: Value, symbol: &str, right: Value, name: &str) -> Result<bool, Error> {
    let kind = describe(left.kind());
    let mismatch = |other: &Value| {
        invalid(format!("cannot compare {name}: `{symbol}` is between {kind} and {}", describe(other.kind())))
    };
    let alike = |other: &Value| describe(other.kind()) == kind && !other.is_undefined();
    if let "in" | "not in" = symbol {
        let found = match (right.kind(), left.as_str()) {
            (ValueKind::String, Some(part)) => right.as_str().is_some_and(|text| text.contains(part)),
            (ValueKind::Map, Some(_)) => !right.get_item(&left)?.is_undefined(),
            (ValueKind::Seq | ValueKind::Iterable, _) => {
                let items = right.try_iter()?.checked().collect::<Result<Vec<_>, _>>()?;
                let found = items.iter().any(|item| alike(item) && *item == left);
                match items.iter().find(|item| !alike(item)) {
                    Some(odd) if !found => return Err(mismatch(odd)),
                    _ => found,
                }
            }
            _ => return Err(mismatch(&right)),
        };
        return Ok(found == (symbol == "in"));
    }
    let ordered = matches!(left.kind(), ValueKind::Number | ValueKind::String);
    if left.is_number() && right.is_number() {
        float(&left).and(float(&right))?;
    }
    match symbol {
        _ if !alike(&right) => Err(mismatch(&right)),
        "==" => Ok(left == right),
        "!=" => Ok(left != right),
        "<" if ordered => Ok(left < right),
        "<=" if ordered => Ok(left <= right),
        ">" if ordered => Ok(left > right),
        ">=" if ordered => Ok(left >= right),
        _ => Err(mismatch(&right)),
    }
}

fn alike(list: Value, name: &str) -> Result<Value, Error> {
    let items = list.try_iter()?.checked().collect::<Result<Vec<_>, _>>()?;
    if let Some([a, b]) = items.windows(2).find(|pair| describe(pair[0].kind()) != describe(pair[1].kind())) {
        let (a, b) = (describe(a.kind()), describe(b.kind()));
        return Err(invalid(format!("cannot order {name}: it holds {a} and {b}")));
    }
    Ok(items.into())
}

fn float(value: &Value) -> Result<f64, Error> {
    let readable = matches!(value.kind(), ValueKind::Number | ValueKind::String);
    let number = readable.then(|| value.to_string().trim().parse::<f64>().ok()).flatten();
    number
        .filter(|number| number.is_finite())
        .ok_or_else(|| invalid(format!("cannot read {} as a finite number", describe(value.kind()))))
}
