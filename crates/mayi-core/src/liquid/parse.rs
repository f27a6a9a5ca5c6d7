//! From tokens to a tree.

use super::expression::{Expr, Piped, Reader};
use super::tokens::Token;
use super::{DEEPEST, Error, Step, on_line};

#[derive(Debug)]
pub(super) struct Node {
    pub(super) line: usize,
    pub(super) action: Action,
}

#[derive(Debug)]
pub(super) enum Action {
    Text(String),
    Output(Piped),
    Assign(String, Piped),
    Capture(String, Vec<Node>),
    /// Each condition, whether it must hold or fail, and its body. The last is the `else`.
    If(Vec<(Piped, bool, Vec<Node>)>, Vec<Node>),
    Case(Piped, Vec<(Vec<Expr>, Vec<Node>)>, Vec<Node>),
    For(Box<Loop>, Vec<Node>, Vec<Node>),
    /// The group's name, and the values.
    Cycle(String, Vec<Expr>),
    /// A counter, and whether it goes up.
    Count(String, bool),
    Break,
    Continue,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub(super) name: String,
    pub(super) over: Expr,
    pub(super) offset: Option<Expr>,
    pub(super) limit: Option<Expr>,
    pub(super) reversed: bool,
}

struct Parser<'a> {
    tokens: std::vec::IntoIter<(usize, Token<'a>)>,
    /// The line of the last token.
    line: usize,
    /// The tags that are open, each with its line.
    open: Vec<(&'a str, usize)>,
}

pub(super) fn template(tokens: Vec<(usize, Token<'_>)>) -> Result<Vec<Node>, Error> {
    let mut parser = Parser { tokens: tokens.into_iter(), line: 1, open: Vec::new() };
    let nodes = parser.body(&[]).map(|(nodes, ..)| nodes);
    on_line(parser.line, nodes)
}

impl<'a> Parser<'a> {
    /// The nodes up to one of the tags `ends`, then that tag's name and rest.
    fn body(&mut self, ends: &[&str]) -> Step<(Vec<Node>, &'a str, &'a str)> {
        let mut nodes = Vec::new();
        while let Some((line, token)) = self.tokens.next() {
            self.line = line;
            let action = match token {
                Token::Text("") | Token::Output("") => continue,
                Token::Text(text) => Action::Text(text.into()),
                Token::Output(text) => Action::Output(Reader::whole(text, Reader::piped)?),
                Token::Tag(name, rest) if ends.contains(&name) => return Ok((nodes, name, rest)),
                Token::Tag(..) if self.open.len() == DEEPEST => {
                    return Err(format!("tags nest more than {DEEPEST} deep"));
                }
                Token::Tag(name, rest) => {
                    self.open.push((name, line));
                    self.tag(name, rest).inspect(|_| _ = self.open.pop())?
                }
            };
            nodes.push(Node { line, action });
        }
        let Some((name, line)) = self.open.pop() else { return Ok((nodes, "", "")) };
        self.line = line;
        Err(format!("`{name}` has no `end{name}`"))
    }

    /// The body of an `else`, if `reached` is one.
    fn otherwise(&mut self, reached: &str, end: &str) -> Step<Vec<Node>> {
        Ok(if reached == "else" { self.body(&[end])?.0 } else { Vec::new() })
    }

    fn tag(&mut self, name: &str, rest: &'a str) -> Step<Action> {
        let variable = || Reader::whole(rest.trim_matches(['"', '\'']), Reader::word).map(String::from);
        Ok(match name {
            "echo" => Action::Output(Reader::whole(rest, Reader::piped)?),
            "assign" => Reader::whole(rest, |reader| {
                let name = reader.word()?;
                reader.need("=")?;
                Ok(Action::Assign(name.into(), reader.piped()?))
            })?,
            "capture" => Action::Capture(variable()?, self.body(&["endcapture"])?.0),
            "if" | "unless" => self.conditional(name, rest)?,
            "case" => self.case(rest)?,
            "for" => {
                let head = Reader::whole(rest, read_loop)?;
                let (body, reached, _) = self.body(&["else", "endfor"])?;
                Action::For(head.into(), body, self.otherwise(reached, "endfor")?)
            }
            "cycle" => {
                let values = Reader::whole(rest, |reader| {
                    let values = alternatives(reader)?;
                    if reader.take(":") { alternatives(reader) } else { Ok(values) }
                })?;
                Action::Cycle(rest.into(), values)
            }
            "increment" | "decrement" => Action::Count(variable()?, name == "increment"),
            "break" => Action::Break,
            "continue" => Action::Continue,
            _ => return Err(format!("the tag `{name}` is unknown, or out of place")),
        })
    }

    fn conditional(&mut self, name: &str, mut rest: &'a str) -> Step<Action> {
        let (end, mut branches) = (format!("end{name}"), Vec::new());
        loop {
            let condition = Reader::whole(rest, Reader::piped)?;
            let (body, reached, next) = self.body(&["elsif", "else", &end])?;
            branches.push((condition, name == "if" || !branches.is_empty(), body));
            if reached != "elsif" {
                return Ok(Action::If(branches, self.otherwise(reached, &end)?));
            }
            rest = next;
        }
    }

    fn case(&mut self, subject: &str) -> Step<Action> {
        const ENDS: [&str; 3] = ["when", "else", "endcase"];
        let (subject, mut branches) = (Reader::whole(subject, Reader::piped)?, Vec::new());
        let (_, mut reached, mut rest) = self.body(&ENDS)?;
        while reached == "when" {
            let (values, body) = (Reader::whole(rest, alternatives)?, self.body(&ENDS)?);
            branches.push((values, body.0));
            (reached, rest) = (body.1, body.2);
        }
        Ok(Action::Case(subject, branches, self.otherwise(reached, "endcase")?))
    }
}

fn alternatives(reader: &mut Reader<'_>) -> Step<Vec<Expr>> {
    let mut values = vec![reader.value()?];
    while reader.take(",") || reader.take("or") {
        values.push(reader.value()?);
    }
    Ok(values)
}

fn read_loop(reader: &mut Reader<'_>) -> Step<Loop> {
    let name = reader.word()?.into();
    reader.need("in")?;
    let mut head = Loop { name, over: reader.value()?, offset: None, limit: None, reversed: false };
    while !reader.is_done() {
        reader.take(",");
        match reader.word()? {
            "reversed" => head.reversed = true,
            "offset" => head.offset = Some(reader.need(":").and_then(|()| reader.value())?),
            "limit" => head.limit = Some(reader.need(":").and_then(|()| reader.value())?),
            other => return Err(format!("a loop takes `limit`, `offset` and `reversed`, not `{other}`")),
        }
    }
    Ok(head)
}
