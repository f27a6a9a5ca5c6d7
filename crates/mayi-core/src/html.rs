//! The text of rendered HTML, for the places that must not show its markup.

use html5gum::{DefaultEmitter, Token, Tokenizer};

const BLOCKS: &str = "br p div li tr dt dd pre hr section table caption summary h1 h2 h3 h4 h5 h6";

enum Piece {
    Text(String),
    Cell,
    Break,
}

fn pieces(html: &str) -> Vec<Piece> {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let is_block = |name: &[u8]| BLOCKS.split(' ').any(|block| block.as_bytes() == name);
    let mut in_code = false;
    let piece = |token| match token {
        Token::StartTag(tag) => {
            in_code = matches!(&tag.name[..], b"script" | b"style");
            let is_cell = matches!(&tag.name[..], b"td" | b"th");
            if is_cell { Some(Piece::Cell) } else { is_block(&tag.name).then_some(Piece::Break) }
        }
        Token::EndTag(tag) => {
            in_code = false;
            is_block(&tag.name).then_some(Piece::Break)
        }
        Token::String(text) if !in_code => Some(Piece::Text(String::from_utf8_lossy(&text).into())),
        _ => None,
    };
    Tokenizer::new_with_emitter(html, emitter).flatten().filter_map(piece).collect()
}

/// Without the tags, scripts and styles, and with spacing as it was.
pub(crate) fn plain(html: &str) -> String {
    let text = |piece| if let Piece::Text(text) = piece { Some(text) } else { None };
    pieces(html).into_iter().filter_map(text).collect()
}

/// A line for each block, with the cells of a row side by side.
pub(crate) fn lines(html: &str) -> String {
    laid_out(&pieces(html))
}

/// The text of each table cell. Text that is in no cell makes one.
pub(crate) fn cells(html: &str) -> Vec<String> {
    let pieces = pieces(html);
    let mut cells = pieces.split(|piece| matches!(piece, Piece::Cell)).map(laid_out);
    cells.next().filter(|before| !before.is_empty()).into_iter().chain(cells).collect()
}

fn laid_out(pieces: &[Piece]) -> String {
    let line = |pieces: &[Piece]| {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(part) => text.push_str(part),
                _ if text.trim_end().is_empty() => text.clear(),
                _ => text.push_str(" | "),
            }
        }
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let lines = pieces.split(|piece| matches!(piece, Piece::Break)).map(line);
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}
