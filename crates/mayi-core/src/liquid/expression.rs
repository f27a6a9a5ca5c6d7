//! What stands inside an output or a tag.

use serde_json::Value;

use super::value::number;
use super::{DEEPEST, Step};

const COMPARISONS: [&str; 8] = ["==", "!=", "<>", "<=", ">=", "<", ">", "contains"];

#[derive(Debug)]
pub(super) enum Expr {
    Literal(Value),
    /// `empty`, or with `true`, `blank`.
    Empty(bool),
    Path(String, Vec<Expr>),
    Range(Box<[Expr; 2]>),
    Not(Box<Expr>),
    Binary(&'static str, Box<[Expr; 2]>),
}

/// An expression and its filters.
#[derive(Debug)]
pub(super) struct Piped {
    pub(super) start: Expr,
    pub(super) filters: Vec<(String, Vec<Expr>)>,
}

pub(super) struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_-?$".contains(c)
}

impl<'a> Reader<'a> {
    /// Reads all of `text` with `read`.
    pub(super) fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Step<T>) -> Step<T> {
        let mut reader = Self { rest: text, depth: 0 };
        let read = read(&mut reader)?;
        if reader.is_done() { Ok(read) } else { Err(reader.expected("the end")) }
    }

    pub(super) fn is_done(&self) -> bool {
        self.rest.trim().is_empty()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{}`", found.chars().take(40).collect::<String>()),
            None => format!("expected {what}"),
        }
    }

    pub(super) fn take(&mut self, sign: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(sign);
        let after = after.filter(|after| !(sign.ends_with(is_word) && after.starts_with(is_word)));
        after.inspect(|after| self.rest = after).is_some()
    }

    pub(super) fn need(&mut self, sign: &str) -> Step<()> {
        if self.take(sign) { Ok(()) } else { Err(self.expected(&format!("`{sign}`"))) }
    }

    pub(super) fn word(&mut self) -> Step<&'a str> {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        if word.is_empty() {
            return Err(self.expected("a name or a value"));
        }
        self.rest = rest;
        Ok(word)
    }

    pub(super) fn piped(&mut self) -> Step<Piped> {
        let mut piped = Piped { start: self.condition()?, filters: Vec::new() };
        while self.take("|") {
            let (name, mut arguments) = (self.word()?, Vec::new());
            let mut more = self.take(":");
            while more {
                let argument = self.value()?;
                // The name of a named argument, such as `allow_false: true`, adds nothing to its place.
                arguments.push(if self.take(":") { self.value()? } else { argument });
                more = self.take(",");
            }
            piped.filters.push((name.into(), arguments));
        }
        Ok(piped)
    }

    /// `and` and `or` bind equally, from the right.
    pub(super) fn condition(&mut self) -> Step<Expr> {
        let negated = self.take("not");
        let mut left = self.value()?;
        if let Some(sign) = COMPARISONS.into_iter().find(|sign| self.take(sign)) {
            left = Expr::Binary(sign, [left, self.value()?].into());
        }
        if negated {
            left = Expr::Not(left.into());
        }
        match ["and", "or"].into_iter().find(|sign| self.take(sign)) {
            Some(sign) => Ok(Expr::Binary(sign, [left, self.nested(Self::condition)?].into())),
            None => Ok(left),
        }
    }

    fn nested(&mut self, read: fn(&mut Self) -> Step<Expr>) -> Step<Expr> {
        if self.depth == DEEPEST {
            return Err(format!("the expression nests more than {DEEPEST} deep"));
        }
        self.depth += 1;
        read(self).inspect(|_| self.depth -= 1)
    }

    pub(super) fn value(&mut self) -> Step<Expr> {
        if self.take("(") {
            let from = self.nested(Self::value)?;
            self.need("..")?;
            let range = Expr::Range([from, self.nested(Self::value)?].into());
            return self.need(")").map(|()| range);
        }
        if let Some(quote) = ['"', '\''].into_iter().find(|quote| self.take(&quote.to_string())) {
            return self.string(quote).map(|text| Expr::Literal(text.into()));
        }
        Ok(match self.word()? {
            "true" => Expr::Literal(true.into()),
            "false" => Expr::Literal(false.into()),
            "nil" | "null" => Expr::Literal(Value::Null),
            word @ ("empty" | "blank") => Expr::Empty(word == "blank"),
            word if word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) => {
                let fraction = if self.take_dot() { self.word()? } else { "0" };
                let parsed = format!("{word}.{fraction}").parse();
                Expr::Literal(number(parsed.map_err(|_| format!("`{word}` is not a number"))?))
            }
            name => Expr::Path(name.into(), self.steps()?),
        })
    }

    fn take_dot(&mut self) -> bool {
        self.rest.starts_with('.') && !self.rest.starts_with("..") && self.take(".")
    }

    fn steps(&mut self) -> Step<Vec<Expr>> {
        let mut steps = Vec::new();
        loop {
            if self.take_dot() {
                steps.push(Expr::Literal(self.word()?.into()));
            } else if self.take("[") {
                steps.push(self.nested(Self::value)?);
                self.need("]")?;
            } else {
                return Ok(steps);
            }
        }
    }

    fn string(&mut self, quote: char) -> Step<String> {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        while let Some(c) = chars.next() {
            if c == quote {
                self.rest = chars.as_str();
                return Ok(text);
            }
            text.push(match if c == '\\' { chars.next() } else { None } {
                Some('n') => '\n',
                Some('t') => '\t',
                Some('r') => '\r',
                escaped => escaped.unwrap_or(c),
            });
        }
        Err(format!("a string has no closing {quote}"))
    }
}
