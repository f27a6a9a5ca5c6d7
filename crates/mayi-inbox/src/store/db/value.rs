//! What goes into a query, and what comes out.

use std::sync::Arc;

use crate::Error;

/// A parameter. A null keeps its type, which PostgreSQL needs.
pub(in crate::store) enum Param {
    Number(Option<i64>),
    Flag(Option<bool>),
    Text(Option<String>),
}

macro_rules! params {
    ($($from:ty => $variant:ident),*) => {$(
        impl From<$from> for Param {
            fn from(value: $from) -> Self {
                Self::$variant(Some(value.into()))
            }
        }

        impl From<Option<$from>> for Param {
            fn from(value: Option<$from>) -> Self {
                Self::$variant(value.map(Into::into))
            }
        }
    )*};
}

params!(i64 => Number, bool => Flag, String => Text, &String => Text, &str => Text);

/// A stored value. A flag is 0 or 1.
pub(in crate::store) enum Cell {
    Null,
    Number(i64),
    Text(String),
    /// Nothing that mayi writes, such as bytes that are not UTF-8.
    Other,
}

/// A type that a column can be read as.
pub(in crate::store) trait FromCell: Sized {
    fn from_cell(cell: &Cell) -> Option<Self>;
}

impl FromCell for i64 {
    fn from_cell(cell: &Cell) -> Option<Self> {
        if let Cell::Number(number) = cell { Some(*number) } else { None }
    }
}

impl FromCell for bool {
    fn from_cell(cell: &Cell) -> Option<Self> {
        i64::from_cell(cell).map(|number| number != 0)
    }
}

impl FromCell for String {
    fn from_cell(cell: &Cell) -> Option<Self> {
        if let Cell::Text(text) = cell { Some(text.clone()) } else { None }
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: &Cell) -> Option<Self> {
        if let Cell::Null = cell { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

/// One row of a result.
pub(in crate::store) struct Row {
    pub(super) columns: Arc<[String]>,
    pub(super) cells: Vec<Cell>,
}

impl Row {
    #[cfg(feature = "simulation")]
    pub(super) fn bytes(&self) -> usize {
        self.cells.iter().map(|cell| if let Cell::Text(text) = cell { text.len() } else { 8 }).sum()
    }

    /// The column of this name. Name a computed one with `AS`.
    pub(in crate::store) fn get<T: FromCell>(&self, column: &str) -> Result<T, Error> {
        let cell = self.columns.iter().zip(&self.cells).find(|(name, _)| *name == column);
        cell.and_then(|(_, cell)| T::from_cell(cell))
            .ok_or_else(|| Error::Database(format!("column {column} is missing or of the wrong type")))
    }
}
