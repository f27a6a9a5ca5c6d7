//! Values on their way to PostgreSQL and back.

use futures_util::TryStreamExt as _;
use sqlx::postgres::PgRow;
use sqlx::{
    AssertSqlSafe, Column as _, Either, Executor as _, PgConnection, Row as _, TypeInfo as _, ValueRef as _,
};

use super::super::value::{Cell, Param, Row};
use super::{Output, Query};

pub(super) async fn run(connection: &mut PgConnection, query: Query) -> sqlx::Result<Output> {
    let mut statement = sqlx::query(AssertSqlSafe(query.sql));
    for param in query.params {
        statement = match param {
            Param::Number(number) => statement.bind(number),
            Param::Flag(flag) => statement.bind(flag),
            Param::Text(text) => statement.bind(text.map(escape)),
        };
    }
    let (mut steps, mut output) = (connection.fetch_many(statement), Output::default());
    while let Some(step) = steps.try_next().await? {
        match step {
            Either::Left(done) => output.changed += done.rows_affected(),
            Either::Right(row) => push_row(&mut output.rows, &row),
        }
    }
    Ok(output)
}

/// All rows of a result share one list of names.
fn push_row(rows: &mut Vec<Row>, row: &PgRow) {
    let columns = match rows.first() {
        Some(first) => first.columns.clone(),
        None => row.columns().iter().map(|column| column.name().to_owned()).collect(),
    };
    rows.push(Row { columns, cells: (0..row.len()).map(|at| cell(row, at)).collect() });
}

fn cell(row: &PgRow, at: usize) -> Cell {
    let Ok(value) = row.try_get_raw(at) else { return Cell::Other };
    if value.is_null() {
        return Cell::Null;
    }
    let cell = match value.type_info().name() {
        "INT8" => row.try_get(at).map(Cell::Number),
        "INT4" => row.try_get(at).map(|number: i32| Cell::Number(number.into())),
        "BOOL" => row.try_get(at).map(|flag: bool| Cell::Number(flag.into())),
        _ => row.try_get(at).map(unescape),
    };
    cell.unwrap_or(Cell::Other)
}

/// PostgreSQL's text cannot hold NUL. It is stored as U+0001 U+0002, and U+0001 as U+0001 U+0003.
pub(super) fn escape(text: String) -> String {
    if !text.contains(['\0', '\u{1}']) {
        return text;
    }
    text.replace('\u{1}', "\u{1}\u{3}").replace('\0', "\u{1}\u{2}")
}

fn unescape(text: String) -> Cell {
    if !text.contains('\u{1}') {
        return Cell::Text(text);
    }
    Cell::Text(text.replace("\u{1}\u{2}", "\0").replace("\u{1}\u{3}", "\u{1}"))
}
