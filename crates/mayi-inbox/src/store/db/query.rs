use std::borrow::Cow;

use super::value::Param;
use super::{EngineTx, On, Row};
use crate::Error;

/// One statement and its parameters.
#[must_use]
pub(in crate::store) struct Query {
    pub(super) sql: Cow<'static, str>,
    pub(super) params: Vec<Param>,
}

/// Starts a statement. Outside text goes in through [`Query::bind`], never into `sql`.
pub(in crate::store) fn query(sql: impl Into<Cow<'static, str>>) -> Query {
    Query { sql: sql.into(), params: Vec::new() }
}

/// Adds rows to `table`, which is written with its columns, as in `t (a, b)`.
pub(in crate::store) async fn insert_rows(
    tx: &mut EngineTx,
    table: &str,
    mut rows: Vec<Vec<Param>>,
) -> Result<(), Error> {
    while let Some(width) = rows.first().map(Vec::len) {
        // Only a few sizes, so that each statement is prepared once.
        let count = 1 << rows.len().min(32).ilog2();
        let places =
            |row| (1..=width).map(|at| format!("${}", row * width + at)).collect::<Vec<_>>().join(",");
        let values: Vec<_> = (0..count).map(places).collect();
        let sql = format!("INSERT INTO {table} VALUES ({})", values.join("),("));
        Query { sql: sql.into(), params: rows.drain(..count).flatten().collect() }.execute(&mut *tx).await?;
    }
    Ok(())
}

impl Query {
    pub(super) fn may_write(&self) -> bool {
        !self.sql.starts_with("SELECT")
    }

    /// Gives the next of `$1`, `$2`… its value: a number, a flag or text, or an `Option` of one.
    pub(in crate::store) fn bind(mut self, value: impl Into<Param>) -> Self {
        self.params.push(value.into());
        self
    }

    /// Runs it, and returns how many rows it changed.
    pub(in crate::store) async fn execute(self, on: impl Into<On<'_>>) -> Result<u64, Error> {
        Ok(on.into().run(self).await?.changed)
    }

    pub(in crate::store) async fn all(self, on: impl Into<On<'_>>) -> Result<Vec<Row>, Error> {
        Ok(on.into().run(self).await?.rows)
    }

    pub(in crate::store) async fn optional(self, on: impl Into<On<'_>>) -> Result<Option<Row>, Error> {
        Ok(self.all(on).await?.into_iter().next())
    }

    pub(in crate::store) async fn one(self, on: impl Into<On<'_>>) -> Result<Row, Error> {
        self.optional(on).await?.ok_or_else(|| Error::Database("a row that must exist is missing".into()))
    }
}
