use toml::de::{DeTable, DeValue};

use super::node::Content;
use super::{Node, Problem, Source};

pub(super) fn parse(source: &Source<'_>) -> Result<Node, Problem> {
    let table = DeTable::parse(source.text).map_err(|error| {
        source.problem(source.line(error.span().unwrap_or_default().start), error.message())
    })?;
    convert(source, 1, &DeValue::Table(table.into_inner()), 0)
}

fn convert(source: &Source<'_>, line: usize, value: &DeValue<'_>, depth: usize) -> Result<Node, Problem> {
    source.check_depth(line, depth)?;
    let child = |offset, value| convert(source, source.line(offset), value, depth + 1);
    let content = match value {
        DeValue::Boolean(flag) => Content::Bool(*flag),
        DeValue::Integer(number) => {
            let number = i128::from_str_radix(number.as_str(), number.radix())
                .map_err(|_| source.problem(line, "this number is too large: put it in quotes"))?;
            Content::Number(number.to_string())
        }
        DeValue::Float(number) => Content::Number(number.as_str().into()),
        DeValue::String(text) => Content::Text(text.to_string()),
        DeValue::Datetime(time) => Content::Text(time.to_string()),
        DeValue::Array(items) => Content::List(
            items.iter().map(|item| child(item.span().start, item.get_ref())).collect::<Result<_, _>>()?,
        ),
        DeValue::Table(table) => {
            let members = table.iter().map(|(key, value)| {
                Ok((key.get_ref().to_string(), child(key.span().start, value.get_ref())?))
            });
            return source.table(line, members.collect::<Result<_, Problem>>()?);
        }
    };
    Ok(source.node(line, content))
}
