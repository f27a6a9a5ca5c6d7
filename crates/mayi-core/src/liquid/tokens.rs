//! Splits a template into text, outputs and tags.

use super::{Error, on_line};

pub(super) enum Token<'a> {
    Text(&'a str),
    Output(&'a str),
    /// Its name, and the rest.
    Tag(&'a str, &'a str),
}

/// Each token with its line. Comments are dropped, and `raw` becomes text.
pub(super) fn split(source: &str) -> Result<Vec<(usize, Token<'_>)>, Error> {
    let (mut tokens, mut rest, mut line) = (Vec::new(), source, 1);
    let lines = |text: &str| text.matches('\n').count();
    while let Some(start) = opening(rest) {
        let (text, marked) = rest.split_at(start);
        let is_tag = marked.starts_with("{%");
        tokens.push((line, Token::Text(if marked[2..].starts_with('-') { text.trim_end() } else { text })));
        line += lines(text);
        let (inner, mut after) = on_line(line, closed(marked))?;
        match tag(inner) {
            _ if !is_tag => tokens.push((line, Token::Output(inner))),
            (name @ ("raw" | "comment"), _) => {
                let found = until_end(after, name).ok_or_else(|| format!("`{name}` has no `end{name}`"));
                let body;
                (body, after) = on_line(line, found)?;
                tokens.extend((name == "raw").then_some((line, Token::Text(body))));
            }
            ("liquid", body) => {
                let tags = body.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
                tokens.extend(tags.map(tag).map(|(name, rest)| (line, Token::Tag(name, rest))));
            }
            _ if inner.starts_with('#') => {}
            (name, rest) => tokens.push((line, Token::Tag(name, rest))),
        }
        line += lines(&marked[..marked.len() - after.len()]);
        rest = after;
    }
    tokens.push((line, Token::Text(rest)));
    Ok(tokens)
}

fn opening(text: &str) -> Option<usize> {
    text.as_bytes().windows(2).position(|pair| pair == b"{{" || pair == b"{%")
}

/// What is between the braces that `marked` starts with, and what follows them.
fn closed(marked: &str) -> Result<(&str, &str), String> {
    let (open, body) = marked.split_at(2);
    let close = if open == "{%" { "%}" } else { "}}" };
    let mut quote = None;
    let outside_quotes = |&(at, c): &(usize, char)| {
        match quote {
            Some(open) if open == c => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && body[at..].starts_with(close)
    };
    // A comment in a tag may hold a lone apostrophe.
    let quoted = (open == "{{").then(|| body.char_indices().find(outside_quotes)).flatten();
    let end = quoted.map(|(at, _)| at).or_else(|| body.find(close));
    let (inner, after) = body.split_at(end.ok_or_else(|| format!("`{open}` has no `{close}`"))?);
    let after = if inner.ends_with('-') { after[2..].trim_start() } else { &after[2..] };
    let inner = inner.strip_prefix('-').unwrap_or(inner);
    Ok((inner.strip_suffix('-').unwrap_or(inner).trim(), after))
}

fn tag(inner: &str) -> (&str, &str) {
    let (name, rest) = inner.split_at(inner.find(|c: char| !c.is_alphanumeric()).unwrap_or(inner.len()));
    (name, rest.trim())
}

fn until_end<'a>(text: &'a str, name: &str) -> Option<(&'a str, &'a str)> {
    text.match_indices("{%").find_map(|(at, _)| {
        let word = text[at + 2..].trim_start_matches('-').trim_start();
        word.strip_prefix("end")?.strip_prefix(name)?;
        Some((&text[..at], closed(&text[at..]).ok()?.1))
    })
}
