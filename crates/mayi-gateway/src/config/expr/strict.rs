//! Rewrites Jinja so that it fails where it would guess.
//!
//! minijinja orders values of any two types, so `"5" > 100` and `none < 100` have answers, and it has no
//! hook to change that. So its syntax tree is printed back as source, with a checking function around
//! each comparison, truth value and variable.

use minijinja::machinery::ast::{BinOpKind, CallArg, CompareOpKind, Expr, Stmt, UnaryOpKind};
use minijinja::value::ValueKind;

use super::builtins::{FUNCTIONS, exists};
use super::{Error, Reference, Test, inspecting};
use crate::config::files::unknown;

/// Bounds the recursion over a long chain such as `a + b + …`.
const DEEPEST: usize = 48;
const LONGEST_SOURCE: usize = 256 << 10;

/// These would turn any value into text first.
const OF_TEXT: &[&str] = &[
    "lower",
    "upper",
    "title",
    "capitalize",
    "trim",
    "replace",
    "split",
    "lines",
    "startingwith",
    "endingwith",
];
/// These compare the items of a list.
const OF_ALIKE: &[&str] = &["min", "max", "sort"];
/// These are how one asks about a value that may be missing.
const OF_MISSING: &[&str] = &["default", "d", "defined", "undefined"];

pub(super) struct Rewriter<'a> {
    source: &'a str,
    depth: usize,
    is_negated: bool,
    loop_variables: Vec<&'a str>,
    pub(super) reads: Vec<Reference>,
    pub(super) tests: Vec<Test>,
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(source: &'a str) -> Result<Self, Error> {
        if source.len() > LONGEST_SOURCE {
            return Err(Error(format!("it is longer than {} KiB", LONGEST_SOURCE >> 10)));
        }
        Ok(Self {
            source,
            depth: 0,
            is_negated: false,
            loop_variables: Vec::new(),
            reads: Vec::new(),
            tests: Vec::new(),
        })
    }

    pub(super) fn statements(&mut self, statements: &[Stmt<'a>]) -> Result<String, Error> {
        statements.iter().map(|statement| self.statement(statement)).collect()
    }

    fn statement(&mut self, statement: &Stmt<'a>) -> Result<String, Error> {
        Ok(match statement {
            Stmt::EmitRaw(text) => format!("{{{{ {} }}}}", quoted(text.raw)),
            Stmt::EmitExpr(emit) => format!("{{{{ __put({}, __encoding) }}}}", self.value(&emit.expr)?),
            // This only chooses words, so an empty list or text may count as false.
            Stmt::IfCond(choice) => format!(
                "{{% if {} %}}{}{{% else %}}{}{{% endif %}}",
                self.value(&choice.expr)?,
                self.statements(&choice.true_body)?,
                self.statements(&choice.false_body)?
            ),
            Stmt::ForLoop(each) => {
                let (items, outer) = (self.value(&each.iter)?, self.loop_variables.len());
                self.bind(&each.target);
                let names = self.loop_variables[outer..].join(", ");
                self.loop_variables.push("loop");
                let only = each.filter_expr.as_ref().map_or(Ok("true".into()), |only| self.boolean(only))?;
                let body = self.statements(&each.body)?;
                self.loop_variables.truncate(outer);
                let otherwise = self.statements(&each.else_body)?;
                format!("{{% for {names} in {items} if {only} %}}{body}{{% else %}}{otherwise}{{% endfor %}}")
            }
            _ => return Err(Error("of the statements, a template may use only `if` and `for`".into())),
        })
    }

    fn bind(&mut self, target: &Expr<'a>) {
        match target {
            Expr::Var(variable) => self.loop_variables.push(variable.id),
            Expr::List(list) => list.items.iter().for_each(|item| self.bind(item)),
            Expr::Tuple(tuple) => tuple.items.iter().for_each(|item| self.bind(item)),
            _ => {}
        }
    }

    /// An expression that must be true or false.
    pub(super) fn boolean(&mut self, expr: &Expr<'a>) -> Result<String, Error> {
        self.deeper(|this| match expr {
            Expr::BinOp(both) if matches!(both.op, BinOpKind::ScAnd | BinOpKind::ScOr) => Ok(format!(
                "({} {} {})",
                this.boolean(&both.left)?,
                symbol(both.op),
                this.boolean(&both.right)?
            )),
            _ => Ok(format!("__boolean({}, {})", this.value(expr)?, label(expr))),
        })
    }

    /// An expression that must have a value.
    pub(super) fn value(&mut self, expr: &Expr<'a>) -> Result<String, Error> {
        let printed = self.maybe_missing(expr)?;
        Ok(match expr {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) | Expr::Filter(_) => {
                format!("__defined({printed}, {})", label(expr))
            }
            _ => printed,
        })
    }

    fn deeper(&mut self, print: impl FnOnce(&mut Self) -> Result<String, Error>) -> Result<String, Error> {
        if self.depth == DEEPEST {
            return Err(Error(format!(
                "it is nested more than {DEEPEST} deep: for many choices, use `in [...]`"
            )));
        }
        self.depth += 1;
        let printed = print(self);
        self.depth -= 1;
        printed
    }

    fn maybe_missing(&mut self, expr: &Expr<'a>) -> Result<String, Error> {
        let Some(reference) = reference(expr) else { return self.deeper(|this| this.compound(expr)) };
        if reference.name.starts_with("__") {
            return Err(Error("a variable's name cannot start with `__`".into()));
        }
        let keys: Vec<_> = reference.keys.iter().map(|key| format!(", {}", quoted(key))).collect();
        let printed = format!("__dig({}{})", reference.name, keys.concat());
        if !self.loop_variables.contains(&reference.name.as_str()) && !self.reads.contains(&reference) {
            self.reads.push(reference);
        }
        Ok(printed)
    }

    fn compound(&mut self, expr: &Expr<'a>) -> Result<String, Error> {
        Ok(match expr {
            Expr::Var(variable) => variable.id.into(),
            Expr::Const(constant) => match (constant.value.as_str(), constant.span()) {
                (Some(text), _) => quoted(text),
                (None, span) => self.source[span.start_offset as usize..span.end_offset as usize].into(),
            },
            Expr::GetAttr(get) => format!("{}[{}]", self.value(&get.expr)?, quoted(get.name)),
            Expr::GetItem(get) => format!("{}[{}]", self.value(&get.expr)?, self.value(&get.subscript_expr)?),
            Expr::Slice(slice) => {
                self.note_test("[:]", &slice.expr, &[]);
                let bounds = [&slice.start, &slice.stop, &slice.step]
                    .map(|bound| bound.as_ref().map_or(Ok("none".into()), |bound| self.value(bound)));
                let bounds = bounds.into_iter().collect::<Result<Vec<_>, _>>()?;
                format!("{}[{}]", self.value(&slice.expr)?, bounds.join(":"))
            }
            Expr::UnaryOp(one) => match one.op {
                UnaryOpKind::Not => {
                    self.is_negated = !self.is_negated;
                    let operand = self.boolean(&one.expr)?;
                    self.is_negated = !self.is_negated;
                    format!("(not {operand})")
                }
                UnaryOpKind::Neg => format!("(-{})", self.value(&one.expr)?),
            },
            Expr::BinOp(two) => self.binary(&two.left, symbol(two.op), &two.right)?,
            Expr::Compare(chain) => {
                let (mut left, mut links) = (&chain.expr, Vec::new());
                for link in &chain.ops {
                    links.push(self.binary(left, chain_symbol(link.op), &link.expr)?);
                    left = &link.expr;
                }
                format!("({})", links.join(" and "))
            }
            Expr::IfExpr(choice) => format!(
                "({} if {} else {})",
                self.value(&choice.true_expr)?,
                self.boolean(&choice.test_expr)?,
                choice.false_expr.as_ref().map_or(Ok(quoted("")), |other| self.value(other))?
            ),
            Expr::Filter(filter) => {
                let input = filter.expr.as_ref().ok_or_else(|| Error("a filter needs a value".into()))?;
                let input = self.input("filter", filter.name, input)?;
                format!("({input}|{}({}))", filter.name, self.arguments(&filter.args)?)
            }
            Expr::Test(test) => {
                if let ("matching_regex", [CallArg::Pos(Expr::Const(pattern))]) = (test.name, &test.args[..])
                {
                    inspecting::regex(pattern.value.as_str().unwrap_or_default()).map_err(Error)?;
                }
                self.note_test(test.name, &test.expr, &test.args);
                let input = self.input("test", test.name, &test.expr)?;
                format!("({input} is {}({}))", test.name, self.arguments(&test.args)?)
            }
            Expr::Call(call) => match &call.expr {
                Expr::Var(name) if FUNCTIONS.contains(&name.id) => {
                    format!("{}({})", name.id, self.arguments(&call.args)?)
                }
                Expr::Var(name) => return Err(Error(unknown("function", name.id, FUNCTIONS))),
                _ => {
                    return Err(Error(
                        "values have no methods: write `x | lower` or `x is startingwith(…)`".into(),
                    ));
                }
            },
            Expr::List(list) => format!("[{}]", self.values(&list.items)?.join(", ")),
            Expr::Tuple(tuple) => format!("[{}]", self.values(&tuple.items)?.join(", ")),
            Expr::Map(map) => {
                let pairs = self.values(&map.keys)?.into_iter().zip(self.values(&map.values)?);
                format!(
                    "({{{} }})",
                    pairs.map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>().join(", ")
                )
            }
        })
    }

    fn binary(&mut self, left: &Expr<'a>, symbol: &str, right: &Expr<'a>) -> Result<String, Error> {
        let is_null = |side: &Expr<'_>| match side {
            Expr::Const(constant) => constant.value.kind() == ValueKind::None,
            Expr::Var(variable) => variable.id == "null",
            _ => false,
        };
        if symbol == "in" {
            self.note_test("in", right, &[]);
        }
        let mut print = |side| if is_null(side) { Ok("none".into()) } else { self.value(side) };
        let (a, b) = (print(left)?, print(right)?);
        Ok(match symbol {
            "==" | "!=" if is_null(left) || is_null(right) => format!("({a} {symbol} {b})"),
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in" => {
                let about = label(if reference(left).is_some() { left } else { right });
                format!("__compare({a}, {}, {b}, {about})", quoted(symbol))
            }
            _ => format!("({a} {symbol} {b})"),
        })
    }

    fn note_test(&mut self, name: &str, subject: &Expr<'_>, arguments: &[CallArg<'_>]) {
        let Some(subject) = source_of(subject) else { return };
        let last_text = match arguments.last() {
            Some(CallArg::Pos(Expr::Const(constant))) => constant.value.as_str().map(String::from),
            _ => None,
        };
        self.tests.push(Test { name: name.into(), subject, is_negated: self.is_negated, last_text });
    }

    /// What a filter or a test is applied to.
    fn input(&mut self, kind: &str, name: &str, input: &Expr<'a>) -> Result<String, Error> {
        if !exists(kind, name) {
            return Err(Error(format!("there is no {kind} `{name}`")));
        }
        if OF_MISSING.contains(&name) {
            return self.maybe_missing(input);
        }
        let value = self.value(input)?;
        if OF_ALIKE.contains(&name) {
            return Ok(format!("__alike({value}, {})", label(input)));
        }
        Ok(if OF_TEXT.contains(&name) { format!("__text({value}, {})", label(input)) } else { value })
    }

    fn values(&mut self, items: &[Expr<'a>]) -> Result<Vec<String>, Error> {
        items.iter().map(|item| self.value(item)).collect()
    }

    fn arguments(&mut self, arguments: &[CallArg<'a>]) -> Result<String, Error> {
        let printed = arguments.iter().map(|argument| match argument {
            CallArg::Pos(value) => self.value(value),
            CallArg::Kwarg(name, value) => Ok(format!("{name}={}", self.value(value)?)),
            CallArg::PosSplat(value) => Ok(format!("*{}", self.value(value)?)),
            CallArg::KwargSplat(value) => Ok(format!("**{}", self.value(value)?)),
        });
        Ok(printed.collect::<Result<Vec<_>, _>>()?.join(", "))
    }
}

/// The expression as a variable and fixed keys, if that is all it is.
fn reference(mut expr: &Expr<'_>) -> Option<Reference> {
    let mut keys = Vec::new();
    loop {
        let (key, inner) = match expr {
            Expr::Var(variable) => {
                return Some(Reference { name: variable.id.into(), keys: keys.into_iter().rev().collect() });
            }
            Expr::GetAttr(get) => (get.name.to_owned(), &get.expr),
            Expr::GetItem(get) => (get.subscript_expr.as_const()?.as_str()?.to_owned(), &get.expr),
            _ => return None,
        };
        keys.push(key);
        expr = inner;
    }
}

/// The variable that an expression reads, before any filters.
fn source_of(mut expr: &Expr<'_>) -> Option<Reference> {
    while let Expr::Filter(filter) = expr {
        expr = filter.expr.as_ref()?;
    }
    reference(expr)
}

/// What an error calls this expression, as a string literal.
fn label(expr: &Expr<'_>) -> String {
    let named = reference(expr).map(|path| format!("`{}`", [vec![path.name], path.keys].concat().join(".")));
    quoted(named.as_deref().unwrap_or("a value"))
}

fn symbol(operator: BinOpKind) -> &'static str {
    match operator {
        BinOpKind::Eq => "==",
        BinOpKind::Ne => "!=",
        BinOpKind::Lt => "<",
        BinOpKind::Lte => "<=",
        BinOpKind::Gt => ">",
        BinOpKind::Gte => ">=",
        BinOpKind::In => "in",
        BinOpKind::ScAnd => "and",
        BinOpKind::ScOr => "or",
        BinOpKind::Add => "+",
        BinOpKind::Sub => "-",
        BinOpKind::Mul => "*",
        BinOpKind::Div => "/",
        BinOpKind::FloorDiv => "//",
        BinOpKind::Rem => "%",
        BinOpKind::Pow => "**",
        BinOpKind::Concat => "~",
    }
}

fn chain_symbol(operator: CompareOpKind) -> &'static str {
    match operator {
        CompareOpKind::Eq => "==",
        CompareOpKind::Ne => "!=",
        CompareOpKind::Lt => "<",
        CompareOpKind::Lte => "<=",
        CompareOpKind::Gt => ">",
        CompareOpKind::Gte => ">=",
        CompareOpKind::In => "in",
        CompareOpKind::NotIn => "not in",
    }
}
