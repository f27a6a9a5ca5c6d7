//! The schema.

use sqlx::SqlSafeStr;
use sqlx::migrate::{Migration, MigrationType};

/// `migrations/NAME.sql`, which both engines run.
macro_rules! shared {
    ($name:literal) => {
        ($name, [include_str!(concat!("../../../migrations/", $name, ".sql")); 2])
    };
}

/// `migrations/sqlite/NAME.sql` and `migrations/postgres/NAME.sql`, for SQL that must differ.
macro_rules! per_engine {
    ($name:literal) => {
        (
            $name,
            [
                include_str!(concat!("../../../migrations/sqlite/", $name, ".sql")),
                include_str!(concat!("../../../migrations/postgres/", $name, ".sql")),
            ],
        )
    };
}

/// To change the schema, write the next file and add a line here. Nothing else lists the tables.
/// A released migration is never edited or moved: its checksum is in every store.
#[rustfmt::skip]
const MIGRATIONS: &[(&str, [&str; 2])] = &[
    per_engine!("0001_inbox"),
    shared!("0002_shelves"),
    shared!("0003_grants"),
    shared!("0004_api_keys"),
    shared!("0005_people"),
    per_engine!("0006_history"),
    shared!("0007_outbox"),
    shared!("0008_policy"),
    per_engine!("0009_inbox"),
];

#[derive(Clone, Copy)]
pub(in crate::store) enum Dialect {
    Sqlite,
    #[cfg(feature = "postgres")]
    Postgres,
}

pub(super) fn all(dialect: Dialect) -> Vec<Migration> {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        let sql = sql[dialect as usize].into_sql_str();
        Migration::new(version, (*name).into(), MigrationType::Simple, sql, false)
    });
    migrations.collect()
}

/// The SQL of each migration, in order.
#[cfg(feature = "simulation")]
pub(super) fn scripts(dialect: Dialect) -> impl Iterator<Item = &'static str> {
    MIGRATIONS.iter().map(move |(_, sql)| sql[dialect as usize])
}
