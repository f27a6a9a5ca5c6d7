//! Values on their way to SQLite and back.

use std::sync::Arc;

use rusqlite::Connection;
use rusqlite::types::{ToSqlOutput, ValueRef};

use super::super::value::{Cell, Param};
use super::super::{Output, Query, Row};
use crate::Error;

/// More than the store has statements.
pub(in crate::store::db) const PREPARED_STATEMENTS: usize = 256;

pub(in crate::store::db) fn run(connection: &Connection, query: &Query) -> Result<Output, Error> {
    execute(connection, query).map_err(failed)
}

fn execute(connection: &Connection, query: &Query) -> rusqlite::Result<Output> {
    // SQLite takes `$2` for a name, which it is slow to look up. Statements have `$` nowhere else.
    let mut statement = connection.prepare_cached(&query.sql.replace('$', "?"))?;
    for index in 1..=statement.parameter_count() {
        let param = query.params.get(index - 1);
        statement.raw_bind_parameter(index, ToSqlOutput::Borrowed(param.map_or(ValueRef::Null, bound)))?;
    }
    let is_read_only = statement.readonly();
    let mut rows: Vec<Row> = Vec::new();
    let mut found = statement.raw_query();
    while let Some(row) = found.next()? {
        let columns: Arc<[String]> = match rows.first() {
            Some(first) => first.columns.clone(),
            None => row.as_ref().column_names().map(String::from).collect(),
        };
        let cells = (0..columns.len()).map(|at| row.get_ref(at).map(cell)).collect::<Result<_, _>>()?;
        rows.push(Row { columns, cells });
    }
    Ok(Output { rows, changed: if is_read_only { 0 } else { connection.changes() } })
}

fn bound(param: &Param) -> ValueRef<'_> {
    match param {
        Param::Number(Some(number)) => ValueRef::Integer(*number),
        Param::Flag(Some(flag)) => ValueRef::Integer((*flag).into()),
        Param::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Param::Number(None) | Param::Flag(None) | Param::Text(None) => ValueRef::Null,
    }
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Number(number),
        other => other.as_str().map_or(Cell::Other, |text| Cell::Text(text.into())),
    }
}

pub(in crate::store::db) fn failed(error: rusqlite::Error) -> Error {
    Error::Database(error.to_string())
}
