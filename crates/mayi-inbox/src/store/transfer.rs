//! Moving a SQLite store to PostgreSQL. The tables are read from the schema, so new ones come along.

use super::db::postgres::{load_rows, resume_counters};
use super::db::{Tx, query, sqlite};
use super::{Head, Place, Store, chain, verify};
use crate::Error;

const BATCH: i64 = 100;
const MOVED: &str = "this store was moved to PostgreSQL; set MAYI_DATABASE_URL";

impl Store {
    /// Copies the SQLite store in this store's data folder into its PostgreSQL database, which must be
    /// empty. Either everything arrives or nothing does. Returns the verified end of the audit.
    ///
    /// The SQLite file stays readable and refuses every change, so that no approval is used in both.
    pub async fn move_from_sqlite(&self) -> Result<Head, Error> {
        let Place::Postgres(home, postgres) = &self.0.place else {
            return Err(Error::Forbidden("a store can only be moved to PostgreSQL"));
        };
        let file = home.path().join(sqlite::FILE);
        std::fs::metadata(&file).map_err(Error::at(&file))?;
        let source = Store::new(home.clone());
        source.verify_audit().await?;
        self.ping().await?;

        let (mut from, mut to) = (source.begin().await?, self.begin().await?);
        let (tables, blank) = (tables(&mut from).await?, Store::in_memory());
        for table in &tables {
            // A new store is not without rows: migrations may put some in.
            let count = || query(format!(r#"SELECT count(*) AS n FROM "{table}""#));
            let seeded: i64 = count().one(blank.db().await?).await?.get("n")?;
            if count().one(&mut to).await?.get::<i64>("n")? != seeded {
                return Err(Error::NotEmpty { place: postgres.url().to_string(), table: table.clone() });
            }
        }
        for table in &tables {
            match table.as_str() {
                "audit_head" => copy_head(&mut from, &mut to).await?,
                _ => copy(table, &mut from, &mut to).await?,
            }
            freeze(table, &mut from).await?;
        }
        // In this order, a failure in between leaves neither store in use, and the move can be run again.
        from.commit().await?;
        self.commit(to).await?;
        self.verify_audit().await
    }
}

/// In the order of their making, so that a table comes after those it refers to. A full-text index is
/// left out: each engine builds its own.
async fn tables(from: &mut Tx) -> Result<Vec<String>, Error> {
    let select = query(
        "SELECT name FROM sqlite_schema
         WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations'
           AND name IN (SELECT name FROM pragma_table_list WHERE type = 'table') ORDER BY rowid",
    );
    select.all(from).await?.iter().map(|row| row.get("name")).collect()
}

async fn copy(table: &str, from: &mut Tx, to: &mut Tx) -> Result<(), Error> {
    query(format!(r#"DELETE FROM "{table}""#)).execute(&mut *to).await?;
    let mut after = i64::MIN;
    loop {
        let page =
            format!(r#"SELECT rowid AS _place, * FROM "{table}" WHERE rowid > $1 ORDER BY rowid LIMIT $2"#);
        let rows = query(page).bind(after).bind(BATCH).all(&mut *from).await?;
        let Some(last) = rows.last() else { return resume_counters(to, table).await };
        after = last.get("_place")?;
        load_rows(to, table, &rows).await?;
    }
}

/// Updated in place, since its row is the write lock.
async fn copy_head(from: &mut Tx, to: &mut Tx) -> Result<(), Error> {
    let (head, start) = (chain::read_head(&mut *from).await?, verify::read_start(from).await?);
    let update = query("UPDATE audit_head SET seq = $1, hash = $2, pruned_seq = $3, pruned_hash = $4");
    update.bind(head.seq).bind(head.hash).bind(start.seq).bind(start.hash).execute(to).await.map(drop)
}

/// Triggers also stop a process that already has the file open.
async fn freeze(table: &str, from: &mut Tx) -> Result<(), Error> {
    for change in ["INSERT", "UPDATE", "DELETE"] {
        let trigger = format!(
            r#"CREATE TRIGGER IF NOT EXISTS "moved_{table}_{change}" BEFORE {change} ON "{table}"
               BEGIN SELECT RAISE(ABORT, '{MOVED}'); END"#
        );
        query(trigger).execute(&mut *from).await?;
    }
    Ok(())
}
