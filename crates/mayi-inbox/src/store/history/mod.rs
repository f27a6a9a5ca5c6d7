//! Searching the settled questions that one reader may see.

mod summary;
pub(super) mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::SystemTime;

pub(crate) use self::summary::Summary;
use self::terms::Facet;
pub(crate) use self::terms::what_matches;
use super::db::{Db, Dialect, Row, query};
use super::{Reader, clock};
use crate::{Entry, Error, Store};

/// How far the clocks of two nodes may disagree, and with them the order of asking and its times.
const SKEW_MS: i64 = 600_000;

/// A question matches if all that is given does.
#[derive(Debug, Default)]
pub(crate) struct Filter {
    /// Whole words, in any order and case.
    pub(crate) text: String,
    pub(crate) server: Option<String>,
    pub(crate) tool: Option<String>,
    /// `accepted`, `declined`, `cancelled` or `unanswered`.
    pub(crate) outcome: Option<String>,
    pub(crate) caller: Option<String>,
    /// Was behind the call, voted or decided.
    pub(crate) person: Option<String>,
    pub(crate) since: Option<SystemTime>,
    pub(crate) until: Option<SystemTime>,
}

impl Filter {
    fn tokens(&self) -> BTreeSet<String> {
        let person = self.person.as_ref().map(|name| name.to_ascii_lowercase());
        let facets = [
            (Facet::Server, &self.server),
            (Facet::Tool, &self.tool),
            (Facet::Outcome, &self.outcome),
            (Facet::Caller, &self.caller),
            (Facet::Person, &person),
        ];
        let facets = facets.into_iter().filter_map(|(facet, value)| Some(facet.token(value.as_ref()?)));
        facets.chain(terms::words(&self.text)).collect()
    }
}

impl Store {
    /// The matches, newest first, from before the [`Entry::seq`] given.
    pub(crate) async fn search(
        &self,
        reader: &Reader,
        filter: &Filter,
        before: Option<i64>,
        most: usize,
    ) -> Result<Vec<Entry>, Error> {
        let rows = self.matches("questions.*", reader, filter, before, most).await?;
        rows.iter().map(Entry::from_row).collect()
    }

    async fn matches(
        &self,
        columns: &'static str,
        reader: &Reader,
        filter: &Filter,
        before: Option<i64>,
        most: usize,
    ) -> Result<Vec<Row>, Error> {
        if !filter.text.trim().is_empty() && terms::words(&filter.text).is_empty() {
            return Ok(Vec::new());
        }
        self.sweep().await?;
        self.index_older().await?;
        let db = self.db().await?;
        let (since, until) = (filter.since.map(clock::millis), filter.until.map(clock::millis));
        let (after, beyond) = seq_bounds(db, since, until).await?;
        let any: Vec<_> = reader.names().iter().map(|name| Facet::Audience.token(name)).collect();
        let all = Vec::from_iter(filter.tokens());
        let (source, seq, wanted) = match db.dialect() {
            Dialect::Sqlite => (
                "questions_terms CROSS JOIN questions ON seq = questions_terms.rowid WHERE questions_terms MATCH $1",
                "questions_terms.rowid",
                // Tokens hold only letters and digits, and none is an operator.
                all.iter().fold(format!("({})", any.join(" OR ")), |so_far, token| so_far + " AND " + token),
            ),
            #[cfg(feature = "postgres")]
            Dialect::Postgres => (
                "questions WHERE string_to_array(terms, ' ') && string_to_array(split_part($1, '|', 1), ' ')
                   AND string_to_array(terms, ' ') @> string_to_array(split_part($1, '|', 2), ' ')",
                "seq",
                format!("{}|{}", any.join(" "), all.join(" ")),
            ),
        };
        query(format!(
            "SELECT {columns} FROM {source} AND {seq} > $2 AND {seq} < $3 AND asked_at >= $4 AND asked_at < $5
             ORDER BY {seq} DESC LIMIT $6"
        ))
        .bind(wanted)
        .bind(after)
        .bind(beyond.min(before.unwrap_or(i64::MAX)))
        .bind(since.unwrap_or(0))
        .bind(until.unwrap_or(i64::MAX))
        .bind(i64::try_from(most).unwrap_or(i64::MAX))
        .all(db)
        .await
    }

    /// Indexes what a mayi without the index has settled.
    async fn index_older(&self) -> Result<(), Error> {
        loop {
            let older = query("SELECT id FROM questions WHERE terms IS NULL AND status <> 'open' LIMIT 200");
            let older = older.all(self.db().await?).await?;
            if older.is_empty() {
                return Ok(());
            }
            let mut tx = self.begin().await?;
            for row in older {
                terms::index(&mut tx, &row.get::<String>("id")?).await?;
            }
            tx.commit().await?;
        }
    }
}

/// Two places in the order of asking with the whole period between them, which the index can seek to.
async fn seq_bounds(db: &Db, since: Option<i64>, until: Option<i64>) -> Result<(i64, i64), Error> {
    let row = query(
        "SELECT (SELECT seq FROM questions WHERE asked_at < $1 ORDER BY asked_at DESC LIMIT 1) AS low,
                (SELECT seq FROM questions WHERE asked_at > $2 ORDER BY asked_at LIMIT 1) AS high",
    )
    .bind(since.unwrap_or(0) - SKEW_MS)
    .bind(until.unwrap_or(i64::MAX).saturating_add(SKEW_MS))
    .one(db)
    .await?;
    Ok((row.get::<Option<i64>>("low")?.unwrap_or(0), row.get::<Option<i64>>("high")?.unwrap_or(i64::MAX)))
}
