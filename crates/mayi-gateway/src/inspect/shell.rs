//! A shell's command line as the plain commands that it is made of.
//!
//! Only words, quotes, pipelines and lists are understood. A line with anything else has no reading, since
//! what it does would depend on the shell, its variables or the files.

use tree_sitter::{Node, Parser};

const LONGEST: usize = 8 << 10;
const MOST_COMMANDS: usize = 32;
const MOST_WORDS: usize = 200;

/// The words of each command, without their quotes.
pub(super) fn read(line: &str) -> Option<Vec<Vec<String>>> {
    let is_odd = |c: char| c != '\n' && c != '\t' && (c.is_control() || (c.is_whitespace() && c != ' '));
    if line.len() > LONGEST || line.contains(is_odd) {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let tree = parser.parse(line, None)?;
    let root = tree.root_node();
    if root.has_error()
        || !is_blank(line.get(..root.start_byte())?)
        || !is_blank(line.get(root.end_byte()..)?)
    {
        return None;
    }
    let mut commands = Vec::new();
    let mut waiting = vec![root];
    while let Some(node) = waiting.pop() {
        match node.kind() {
            "program" | "list" | "pipeline" => waiting.extend(parts(node, line, is_blank)?.into_iter().rev()),
            ";" | "&&" | "||" | "|" => {}
            "command" => commands.push(words(node, line)?),
            _ => return None,
        }
    }
    let word_count: usize = commands.iter().map(Vec::len).sum();
    ((1..=MOST_COMMANDS).contains(&commands.len()) && word_count <= MOST_WORDS).then_some(commands)
}

fn is_blank(text: &str) -> bool {
    text.chars().all(|c| matches!(c, ' ' | '\t' | '\n'))
}

/// A node's children, if all that lies between them fits `is_gap`. The parser skips some text, such as an
/// escaped line break, that a shell does not.
fn parts<'a>(node: Node<'a>, line: &str, is_gap: fn(&str) -> bool) -> Option<Vec<Node<'a>>> {
    let children: Vec<_> = node.children(&mut node.walk()).collect();
    let mut end = node.start_byte();
    for child in &children {
        if !is_gap(line.get(end..child.start_byte())?) {
            return None;
        }
        end = child.end_byte();
    }
    is_gap(line.get(end..node.end_byte())?).then_some(children)
}

fn words(command: Node<'_>, line: &str) -> Option<Vec<String>> {
    let nodes = parts(command, line, |gap| gap.chars().all(|c| c == ' ' || c == '\t'))?;
    // To a shell, two parts that touch are one word.
    if nodes.windows(2).any(|pair| pair[0].end_byte() == pair[1].start_byte()) {
        return None;
    }
    nodes.into_iter().map(|node| word(node, line)).collect()
}

fn word(node: Node<'_>, line: &str) -> Option<String> {
    let text = line.get(node.byte_range())?;
    match node.kind() {
        "command_name" | "concatenation" => {
            parts(node, line, str::is_empty)?.into_iter().map(|part| word(part, line)).collect()
        }
        "word" | "number" => is_bare(text).then(|| text.into()),
        "raw_string" => Some(text.strip_prefix('\'')?.strip_suffix('\'')?.into()),
        "string" => {
            let inside = text.strip_prefix('"')?.strip_suffix('"')?;
            let is_literal =
                !inside.contains(['$', '`', '"']) && !inside.contains("\\\\") && !inside.contains("\\\n");
            is_literal.then(|| inside.into())
        }
        _ => None,
    }
}

/// Whether bash and zsh both pass an unquoted word on as it is.
fn is_bare(word: &str) -> bool {
    let is_expanded = word.starts_with(['~', '^'])
        || (word.starts_with('=') && word.len() > 1)
        || word.contains("=~")
        || word.contains(":~");
    !is_expanded && word.chars().all(|c| c.is_alphanumeric() || "_-./:=,+@%^~".contains(c))
}
