//! A search on PostgreSQL.
//!
//! Its inverted index has no order, so it is slow for what is common, and reading backwards is slow for what is
//! rare. The planner cannot tell the two apart by a mix of tokens. So the newest questions are read first, and
//! what they show chooses the way.

use super::Wanted;
use crate::Error;
use crate::store::db::{Db, Query, Row, query};

const SAMPLE: i64 = 1_000;
/// With this many matches in the sample, reading on beats the index.
const COMMON: i64 = 20;

/// The newest `most` matches between two places in the order of asking.
pub(super) async fn find(
    db: &Db,
    wanted: &Wanted,
    (after, before): (i64, i64),
    most: i64,
) -> Result<Vec<Row>, Error> {
    let last: Option<i64> = query("SELECT max(seq) AS last FROM questions").one(db).await?.get("last")?;
    let (mut before, mut stretch) = (before.min(last.unwrap_or(0) + 1), Some(SAMPLE));
    let mut rows = Vec::new();
    while before > after + 1 && count(&rows) < most {
        let missing = most - count(&rows);
        let Some(length) = stretch else {
            rows.extend(by_index(wanted, (after, before), missing).all(db).await?);
            break;
        };
        let start = after.max(before.saturating_sub(length + 1));
        let found = by_reading(wanted, (start, before), missing).all(db).await?;
        // What is still missing should be within a stretch of this length, if matches stay as frequent.
        let is_common = count(&found) * SAMPLE >= COMMON * length;
        stretch = is_common.then(|| (missing.saturating_mul(length) / count(&found)).max(SAMPLE));
        rows.extend(found);
        before = start + 1;
    }
    Ok(rows)
}

fn count(rows: &[Row]) -> i64 {
    i64::try_from(rows.len()).unwrap_or(i64::MAX)
}

/// `+ 0` keeps the planner from the index on that column.
fn by_reading(wanted: &Wanted, places: (i64, i64), most: i64) -> Query {
    let mut tests = (6..).map(|number| format!("strpos(terms || ' ', ${number}) > 0"));
    let mut conditions: Vec<_> = tests.by_ref().take(wanted.all.len()).collect();
    conditions.push(format!("({})", tests.take(wanted.any.len()).collect::<Vec<_>>().join(" OR ")));
    let sql = format!(
        "SELECT {} FROM (SELECT * FROM questions WHERE seq > $1 AND seq < $2 ORDER BY seq DESC OFFSET 0) AS questions
         WHERE asked_at + 0 >= $3 AND asked_at + 0 < $4 AND {} ORDER BY seq DESC LIMIT $5",
        wanted.columns,
        conditions.join(" AND ")
    );
    // The terms are sorted, so only an audience's token can be the first, and that is too long to occur by chance.
    let all = wanted.all.iter().map(|token| format!(" {token} "));
    let any = wanted.any.iter().map(|token| format!("{token} "));
    all.chain(any).fold(wanted.query(sql, places, most), Query::bind)
}

/// The subqueries hide the tokens from the planner, which would else guess that reading everything is cheaper.
fn by_index(wanted: &Wanted, places: (i64, i64), most: i64) -> Query {
    const TERMS: &str = "string_to_array(terms, ' ')";
    // To the index, having all of no tokens means every row.
    let has_all = match wanted.all.is_empty() {
        true => "$7 = ''".into(),
        false => format!("{TERMS} @> (SELECT string_to_array($7, ' '))"),
    };
    let sql = format!(
        "SELECT {} FROM questions WHERE seq = ANY (ARRAY(
            SELECT seq FROM questions WHERE {TERMS} && (SELECT string_to_array($6, ' ')) AND {has_all}
              AND seq + 0 > $1 AND seq + 0 < $2 AND asked_at + 0 >= $3 AND asked_at + 0 < $4
            ORDER BY seq + 0 DESC LIMIT $5
         )) ORDER BY seq DESC",
        wanted.columns
    );
    wanted.query(sql, places, most).bind(wanted.any.join(" ")).bind(wanted.all.join(" "))
}
