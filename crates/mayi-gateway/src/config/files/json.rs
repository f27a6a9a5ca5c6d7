use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged as _;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::node::Content;
use super::{Node, Problem, Source};

pub(super) fn parse(source: &Source<'_>) -> Result<Node, Problem> {
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_hexadecimal_numbers: false,
        allow_non_finite_numbers: false,
        ..ParseOptions::default()
    };
    let parsed = jsonc_parser::parse_to_ast(source.text, &CollectOptions::default(), &options)
        .map_err(|error| source.problem(source.line(error.range().start), error.kind()))?;
    match parsed.value {
        Some(value) => convert(source, source.line(value.start()), value, 0),
        None => source.table(1, Vec::new()),
    }
}

fn convert(source: &Source<'_>, line: usize, value: Value<'_>, depth: usize) -> Result<Node, Problem> {
    source.check_depth(line, depth)?;
    let child = |offset, value| convert(source, source.line(offset), value, depth + 1);
    let content = match value {
        Value::NullKeyword(_) => Content::Null,
        Value::BooleanLit(flag) => Content::Bool(flag.value),
        Value::NumberLit(number) => Content::Number(number.value.into()),
        Value::StringLit(text) => Content::Text(text.value.into()),
        Value::Array(list) => Content::List(
            list.elements.into_iter().map(|item| child(item.start(), item)).collect::<Result<_, _>>()?,
        ),
        Value::Object(object) => {
            let members = object
                .properties
                .into_iter()
                .map(|member| Ok((member.name.into_string(), child(member.range.start, member.value)?)));
            return source.table(line, members.collect::<Result<_, Problem>>()?);
        }
    };
    Ok(source.node(line, content))
}
