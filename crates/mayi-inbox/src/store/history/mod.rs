//! Searching the settled questions that one reader may see.

#[cfg(feature = "postgres")]
mod postgres;
mod summary;
pub(super) mod terms;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::SystemTime;

pub(crate) use self::summary::Summary;
use self::terms::Facet;
pub(crate) use self::terms::what_matches;
use super::db::{Db, Dialect, Query, Row, query};
use super::{Length, Reader, clock};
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
        (most, length): (usize, Length),
    ) -> Result<Vec<Entry>, Error> {
        let rows = self.matches(length.columns(), reader, filter, before, most).await?;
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
        let wanted = Wanted {
            columns,
            any: reader.names().iter().map(|name| Facet::Audience.token(name)).collect(),
            all: Vec::from_iter(filter.tokens()),
            period: (since.unwrap_or(0), until.unwrap_or(i64::MAX)),
        };
        let (places, most) =
            ((after, beyond.min(before.unwrap_or(i64::MAX))), i64::try_from(most).unwrap_or(i64::MAX));
        match db.dialect() {
            Dialect::Sqlite => wanted.on_sqlite(places, most).all(db).await,
            #[cfg(feature = "postgres")]
            Dialect::Postgres => postgres::find(db, &wanted, places, most).await,
        }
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
                let whole = query("SELECT * FROM questions WHERE id = $1").bind(row.get::<String>("id")?);
                if let Some(row) = whole.optional(&mut tx).await? {
                    terms::index(&mut tx, &row).await?;
                }
            }
            tx.commit().await?;
        }
    }
}

/// A search, in tokens.
struct Wanted {
    columns: &'static str,
    /// A match has one of these,
    any: Vec<String>,
    /// and all of these,
    all: Vec<String>,
    /// and was asked at the first of these times or later, and before the second.
    period: (i64, i64),
}

impl Wanted {
    /// Starts a statement for the newest `$5` matches between the places `$1` and `$2`, asked from `$3` to `$4`.
    fn query(&self, sql: String, (after, before): (i64, i64), most: i64) -> Query {
        query(sql).bind(after).bind(before).bind(self.period.0).bind(self.period.1).bind(most)
    }

    fn on_sqlite(&self, places: (i64, i64), most: i64) -> Query {
        let sql = format!(
            "SELECT {} FROM questions_terms CROSS JOIN questions ON seq = questions_terms.rowid
             WHERE questions_terms MATCH $6 AND questions_terms.rowid > $1 AND questions_terms.rowid < $2
               AND asked_at >= $3 AND asked_at < $4 ORDER BY questions_terms.rowid DESC LIMIT $5",
            self.columns
        );
        // Tokens hold only letters and digits, and none is an operator.
        let audience = format!("({})", self.any.join(" OR "));
        self.query(sql, places, most)
            .bind(self.all.iter().fold(audience, |so_far, token| so_far + " AND " + token))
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
