//! Who is at the terminal, and printing that survives a closed pipe.

use std::io::{self, IsTerminal, Write};

use mayi_core::json::Exact;
pub(crate) use mayi_core::text::printable_json;
use mayi_core::text::visible_line;
use mayi_inbox::{Channel, Decider};

/// One long cell is printed whole, but does not widen its column for every row.
const WIDEST_COLUMN: usize = 32;
/// How many characters of a call's arguments a table shows.
const GLIMPSE: usize = 60;
/// Ends a cell that was cut.
pub(crate) const CUT: char = '…';

/// Whether a person can both see and answer a prompt.
pub(crate) fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub(crate) fn decider() -> Decider {
    Decider::local(if is_attended() { Channel::Terminal } else { Channel::Script })
}

/// Writes to stdout. A reader that has left, as `head` does, is not an error.
pub(crate) fn print(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Writes a line to stderr.
pub(crate) fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{text}");
}

/// The start of a call's arguments, for a table: short values first, secrets masked.
pub(crate) fn glimpse(arguments: &Exact) -> String {
    arguments.glimpse(GLIMPSE)
}

/// Aligned columns, safe to print.
pub(crate) fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows = rows.map(|row| row.map(|cell| visible_line(&cell).into_owned()));
    let rows: Vec<_> = std::iter::once(header.map(String::from)).chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(WIDEST_COLUMN)
    });
    let line = |row: &[String; N]| {
        let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}
