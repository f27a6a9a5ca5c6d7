//! Variables, and the values of expressions.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;

use serde_json::Value;

use super::budget::STEP;
use super::expression::{Expr, Piped};
use super::value::{compare, equal, is_empty, is_truthy, member, to_number, to_text};
use super::{Budget, Step, filter};

pub(super) struct Scope<'a> {
    given: (&'a str, &'a Value),
    pub(super) assigned: HashMap<&'a str, Value>,
    /// The variables of the loops that are running, innermost last.
    pub(super) looping: Vec<(&'a str, Value)>,
    pub(super) budget: &'a Budget,
}

impl<'a> Scope<'a> {
    pub(super) fn new(name: &'a str, data: &'a Value, budget: &'a Budget) -> Self {
        Self { given: (name, data), assigned: HashMap::new(), looping: Vec::new(), budget }
    }

    fn variable(&self, name: &str) -> &Value {
        let looping = self.looping.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value);
        let given = (self.given.0 == name).then_some(self.given.1);
        looping.or_else(|| self.assigned.get(name)).or(given).unwrap_or(&Value::Null)
    }

    pub(super) fn piped<'s>(&'s self, piped: &'s Piped) -> Step<Cow<'s, Value>> {
        let mut value = self.value(&piped.start)?;
        for (name, arguments) in &piped.filters {
            let arguments = arguments.iter().map(|it| self.own(self.value(it)?)).collect::<Step<Vec<_>>>()?;
            let filtered = filter::apply(name, &value, &arguments, self.budget)?;
            self.budget.touch(&filtered)?;
            value = Cow::Owned(filtered);
        }
        Ok(value)
    }

    /// A copy, paid for.
    pub(super) fn own(&self, value: Cow<'_, Value>) -> Step<Value> {
        self.budget.touch(&value).map(|()| value.into_owned())
    }

    pub(super) fn value<'s>(&'s self, expr: &'s Expr) -> Step<Cow<'s, Value>> {
        self.budget.spend(0)?;
        Ok(Cow::Owned(match expr {
            Expr::Literal(value) => return Ok(Cow::Borrowed(value)),
            Expr::Empty(_) => "".into(),
            Expr::Path(name, steps) => return self.path(name, steps),
            Expr::Range(ends) => {
                let end = |end| self.own(self.value(end)?).map(|end| to_number(&end) as i64);
                let (from, to) = (end(&ends[0])?, end(&ends[1])?);
                let length = usize::try_from(to.saturating_sub(from).max(0)).unwrap_or(usize::MAX);
                self.budget.spend(length.saturating_mul(2 * STEP))?;
                (from..=to).collect()
            }
            Expr::Not(inner) => (!is_truthy(&*self.value(inner)?)).into(),
            Expr::Binary(sign, sides) => self.binary(sign, sides)?.into(),
        }))
    }

    fn path<'s>(&'s self, name: &str, steps: &'s [Expr]) -> Step<Cow<'s, Value>> {
        self.budget.spend(name.len())?;
        let mut value = Cow::Borrowed(self.variable(name));
        for step in steps {
            let key = self.value(step)?;
            self.budget.touch(&key)?;
            self.budget.spend(value.as_str().map_or(0, str::len))?;
            value = match value {
                Cow::Borrowed(value) => member(value, &key),
                // Only a size is owned, and it has no members.
                Cow::Owned(_) => Cow::Owned(Value::Null),
            };
        }
        Ok(value)
    }

    fn binary(&self, sign: &str, sides: &[Expr; 2]) -> Step<bool> {
        let (left, right) = (self.value(&sides[0])?, self.value(&sides[1])?);
        match sign {
            "and" => return Ok(is_truthy(&left) && is_truthy(&right)),
            "or" => return Ok(is_truthy(&left) || is_truthy(&right)),
            _ => self.budget.touch(&left).and(self.budget.touch(&right))?,
        }
        let same = || match sides {
            [_, Expr::Empty(blank)] => is_empty(&left, *blank),
            [Expr::Empty(blank), _] => is_empty(&right, *blank),
            _ => equal(&left, &right),
        };
        let ordered = |test: fn(Ordering) -> bool| compare(&left, &right).is_some_and(test);
        Ok(match (sign, &*left) {
            ("==", _) => same(),
            ("!=" | "<>", _) => !same(),
            ("<", _) => ordered(Ordering::is_lt),
            ("<=", _) => ordered(Ordering::is_le),
            (">", _) => ordered(Ordering::is_gt),
            (">=", _) => ordered(Ordering::is_ge),
            (_, Value::Array(items)) => items.iter().any(|item| equal(item, &right)),
            (_, Value::String(text)) => text.contains(&*to_text(&right)),
            _ => false,
        })
    }
}
