use std::collections::HashMap;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::node::Content;
use super::{Node, Problem, Source};

/// Aliases of aliases grow exponentially, so what they and their anchors copy is counted, roughly in bytes.
const MOST_COPIED: usize = 16 << 20;

pub(super) fn parse(source: &Source<'_>) -> Result<Node, Problem> {
    let mut reader =
        Reader { source, events: Parser::new_from_str(source.text), anchors: HashMap::new(), copied: 0 };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return root.map_or_else(|| source.table(1, Vec::new()), Ok),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (_, line) if root.is_some() => return Err(source.problem(line, "a file holds one document")),
            (event, line) => root = Some(reader.value(event, line, 0)?),
        }
    }
}

struct Reader<'a> {
    source: &'a Source<'a>,
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, usize), Problem> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err(self.source.problem(error.marker().line(), error.info())),
            None => Ok((Event::StreamEnd, self.source.line(self.source.text.len()))),
        }
    }

    fn value(&mut self, event: Event<'a>, line: usize, depth: usize) -> Result<Node, Problem> {
        let source = self.source;
        source.check_depth(line, depth)?;
        let (anchor, node) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let quoted = match tag {
                    Some(tag) if tag.is_yaml_core_schema() => tag.suffix == "str",
                    Some(tag) => return Err(source.problem(line, format!("`{tag}` is a tag: use quotes"))),
                    None => style != ScalarStyle::Plain,
                };
                (anchor, source.node(line, if quoted { Content::Text(text.into()) } else { scalar(&text) }))
            }
            Event::SequenceStart(anchor, _) => {
                let mut items = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd, _) => break (anchor, source.node(line, Content::List(items))),
                        (event, line) => items.push(self.value(event, line, depth + 1)?),
                    }
                }
            }
            Event::MappingStart(anchor, _) => (anchor, self.table(line, depth)?),
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                let node = node.ok_or_else(|| source.problem(line, "this alias is inside its own anchor"))?;
                self.count(&node, line, depth)?;
                (0, node)
            }
            _ => return Err(source.problem(line, "a value is missing")),
        };
        if anchor != 0 {
            self.count(&node, line, depth)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn table(&mut self, line: usize, depth: usize) -> Result<Node, Problem> {
        let mut members = Vec::new();
        loop {
            match self.next()? {
                (Event::MappingEnd, _) => return self.source.table(line, members),
                (Event::Scalar(key, ..), line) => {
                    let (event, start) = self.next()?;
                    members.push((key.into(), Node { line, ..self.value(event, start, depth + 1)? }));
                }
                (_, line) => {
                    let advice = "a key must be text: put a value that starts with `{{` in quotes";
                    return Err(self.source.problem(line, advice));
                }
            }
        }
    }

    fn count(&mut self, node: &Node, line: usize, depth: usize) -> Result<(), Problem> {
        self.source.check_depth(line, depth)?;
        self.copied += size_of::<Node>();
        match &node.content {
            Content::Text(text) | Content::Number(text) => self.copied += text.len(),
            Content::List(items) => items.iter().try_for_each(|item| self.count(item, line, depth + 1))?,
            Content::Table(members) => members.iter().try_for_each(|(key, value)| {
                self.copied += key.len();
                self.count(value, line, depth + 1)
            })?,
            Content::Null | Content::Bool(_) => {}
        }
        if self.copied > MOST_COPIED {
            return Err(self.source.problem(line, "its aliases expand to too much"));
        }
        Ok(())
    }
}

/// Only what JSON calls a number is one, so `0x52aB…` and `007` stay as written, and so does `no`.
fn scalar(text: &str) -> Content {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Content::Null,
        "true" | "True" | "TRUE" => Content::Bool(true),
        "false" | "False" | "FALSE" => Content::Bool(false),
        _ if text.parse::<serde_json::Number>().is_ok() => Content::Number(text.into()),
        _ => Content::Text(text.into()),
    }
}
