//! Filling a table with rows from the other engine.

use serde_json::{Map, Value};

use super::super::value::Cell;
use super::super::{Row, Tx, query};
use super::statement::escape;
use crate::Error;

const STATEMENT_BYTES: usize = 4 << 20;

/// Inserts rows by column name. They travel as JSON, so that the server gives each value its type.
pub(in crate::store) async fn load_rows(tx: &mut Tx, table: &str, rows: &[Row]) -> Result<(), Error> {
    let insert = format!(
        r#"INSERT INTO "{table}" OVERRIDING SYSTEM VALUE
           SELECT * FROM json_populate_recordset(NULL::"{table}", $1::json)"#
    );
    let (mut batch, mut bytes) = (Vec::new(), 0);
    for (count, row) in (1..).zip(rows) {
        let object = object(table, row)?;
        bytes += object.len();
        batch.push(object);
        if bytes >= STATEMENT_BYTES || count == rows.len() {
            query(insert.clone()).bind(format!("[{}]", batch.join(","))).execute(&mut *tx).await?;
            (batch, bytes) = (Vec::new(), 0);
        }
    }
    Ok(())
}

fn object(table: &str, row: &Row) -> Result<String, Error> {
    let mut object = Map::new();
    for (column, cell) in row.columns.iter().zip(&row.cells) {
        let value = match cell {
            Cell::Null => Value::Null,
            Cell::Number(number) => (*number).into(),
            Cell::Text(text) => escape(text.clone()).into(),
            Cell::Other => {
                return Err(Error::Database(format!(
                    "{table}.{column} holds neither text nor a whole number"
                )));
            }
        };
        object.insert(column.clone(), value);
    }
    Ok(Value::Object(object).to_string())
}

/// Lets each column that numbers itself go on after the rows that were loaded.
pub(in crate::store) async fn resume_counters(tx: &mut Tx, table: &str) -> Result<(), Error> {
    let counted = query(
        "SELECT attname::text AS name, pg_get_serial_sequence($1, attname) AS counter FROM pg_attribute
         WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped",
    );
    for row in counted.bind(format!(r#""{table}""#)).all(&mut *tx).await? {
        if let (name, Some(counter)) = (row.get::<String>("name")?, row.get::<Option<String>>("counter")?) {
            let resume = format!(r#"SELECT setval($1::regclass, max("{name}")) FROM "{table}""#);
            query(resume).bind(counter).execute(&mut *tx).await?;
        }
    }
    Ok(())
}
