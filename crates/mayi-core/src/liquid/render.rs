//! Runs the tree.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::budget::STEP;
use super::parse::{Action, Loop, Node};
use super::scope::Scope;
use super::value::{equal, escape, is_truthy, to_number, to_text};
use super::{Error, Step, on_line};
use crate::text::visible;

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Run<'a> {
    scope: Scope<'a>,
    cycles: HashMap<&'a str, usize>,
    counters: HashMap<&'a str, i64>,
    out: String,
    line: usize,
}

pub(super) fn template<'a>(nodes: &'a [Node], scope: Scope<'a>) -> Result<String, Error> {
    let mut run =
        Run { scope, cycles: HashMap::new(), counters: HashMap::new(), out: String::new(), line: 1 };
    let ran = run.all(nodes);
    on_line(run.line, ran.map(|_| run.out))
}

impl<'a> Run<'a> {
    fn all(&mut self, nodes: &'a [Node]) -> Step<Flow> {
        for node in nodes {
            self.line = node.line;
            self.scope.budget.spend(0)?;
            let flow = self.one(&node.action)?;
            if flow != Flow::Next {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn print(&mut self, value: &Value, is_html: bool) -> Step<()> {
        let text = to_text(value);
        let text = visible(&text);
        self.scope.budget.write(&mut self.out, &if is_html { text } else { escape(&text).into() })
    }

    fn one(&mut self, action: &'a Action) -> Step<Flow> {
        let scope = &self.scope;
        if let Action::Assign(name, _)
        | Action::Capture(name, _)
        | Action::Cycle(name, _)
        | Action::Count(name, _) = action
        {
            scope.budget.spend(name.len())?;
        }
        match action {
            Action::Text(text) => scope.budget.write(&mut self.out, text)?,
            Action::Output(piped) => {
                let last = piped.filters.last().map(|(name, _)| name.as_str());
                let value = scope.own(scope.piped(piped)?)?;
                self.print(&value, matches!(last, Some("raw" | "escape" | "escape_once")))?;
            }
            Action::Assign(name, piped) => {
                let value = scope.own(scope.piped(piped)?)?;
                self.scope.assigned.insert(name, value);
            }
            Action::Capture(name, body) => {
                let start = self.out.len();
                let flow = self.all(body)?;
                self.scope.assigned.insert(name, self.out.split_off(start).into());
                return Ok(flow);
            }
            Action::If(branches, otherwise) => {
                for (condition, wanted, body) in branches {
                    if is_truthy(&*scope.piped(condition)?) == *wanted {
                        return self.all(body);
                    }
                }
                return self.all(otherwise);
            }
            Action::Case(subject, branches, otherwise) => {
                let subject = scope.own(scope.piped(subject)?)?;
                for (values, body) in branches {
                    for value in values {
                        if equal(&subject, &scope.own(scope.value(value)?)?) {
                            return self.all(body);
                        }
                    }
                }
                return self.all(otherwise);
            }
            Action::For(head, body, otherwise) => return self.repeat(head, body, otherwise),
            Action::Cycle(group, values) => {
                let turn = self.cycles.entry(group).and_modify(|turn| *turn += 1).or_default();
                let value = scope.own(scope.value(&values[*turn % values.len()])?)?;
                self.print(&value, false)?;
            }
            Action::Count(name, up) => {
                let counter = self.counters.entry(name).or_default();
                *counter += if *up { 1 } else { -1 };
                let shown = *counter - i64::from(*up);
                self.print(&shown.into(), false)?;
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
        }
        Ok(Flow::Next)
    }

    fn items(&self, head: &Loop) -> Step<Vec<Value>> {
        let value = |expr| self.scope.own(self.scope.value(expr)?);
        let count = |expr: Option<_>| expr.map(value).transpose();
        let [offset, limit] = [count(head.offset.as_ref())?, count(head.limit.as_ref())?]
            .map(|count| count.map(|count| to_number(&count) as usize));
        let items = match value(&head.over)? {
            Value::Array(items) => items,
            Value::Object(members) => members.into_iter().map(|(key, value)| json!([key, value])).collect(),
            Value::String(text) if !text.is_empty() => vec![text.into()],
            _ => Vec::new(),
        };
        let items = items.into_iter().skip(offset.unwrap_or(0)).take(limit.unwrap_or(usize::MAX));
        Ok(if head.reversed { items.rev().collect() } else { items.collect() })
    }

    fn repeat(&mut self, head: &'a Loop, body: &'a [Node], otherwise: &'a [Node]) -> Step<Flow> {
        let items = self.items(head)?;
        let (length, outer) = (items.len(), self.scope.looping.len());
        if length == 0 {
            return self.all(otherwise);
        }
        for (at, item) in items.into_iter().enumerate() {
            self.scope.budget.spend(14 * STEP)?;
            let place = json!({
                "index": at + 1, "index0": at, "rindex": length - at, "rindex0": length - at - 1,
                "first": at == 0, "last": at + 1 == length, "length": length,
            });
            self.scope.looping.extend([("forloop", place), (head.name.as_str(), item)]);
            let flow = self.all(body)?;
            self.scope.looping.truncate(outer);
            if flow == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }
}
