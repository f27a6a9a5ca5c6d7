use std::fmt;
use std::str::FromStr;

use sqlx::ConnectOptions as _;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::Error;

/// The driver ignores any other, and logs its value. A misspelt `sslmode` must not pass unnoticed.
const PARAMETERS: &[&str] = &[
    "application_name",
    "dbname",
    "host",
    "hostaddr",
    "options",
    "password",
    "port",
    "sslcert",
    "sslkey",
    "sslmode",
    "sslrootcert",
    "user",
];

/// Where a PostgreSQL database is. Printing it, or an error from parsing it, never shows the password.
///
/// ```
/// let url: mayi_inbox::DatabaseUrl = "postgres://mayi:secret@localhost:5432/inbox".parse()?;
/// assert_eq!(url.to_string(), "postgres://localhost:5432/inbox");
/// # Ok::<(), mayi_inbox::Error>(())
/// ```
#[derive(Clone)]
pub struct DatabaseUrl(pub(super) PgConnectOptions);

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let bad = |why: &str| Error::BadUrl(why.into());
        let unescaped = "percent-encode any / ? # or @ in the password";
        let url = Url::parse(text.trim()).map_err(|error| match text.trim().starts_with("postgres") {
            true => bad(&format!("{error}; {unescaped}")),
            false => bad("it must start with postgres://"),
        })?;
        if !matches!(url.scheme(), "postgres" | "postgresql") || !url.has_authority() {
            return Err(bad("it must start with postgres://"));
        }
        // Part of a password would be taken for the port or the database, and those are printed.
        let in_query = url.query().is_some_and(|query| query.contains('@')) && url.path().is_empty();
        if url.path().contains('@') || in_query || url.fragment().is_some() {
            return Err(bad(unescaped));
        }
        for (place, (name, value)) in (1..).zip(url.query_pairs()) {
            if !PARAMETERS.contains(&&*name) {
                return Err(bad(&format!("parameter {place} is not one of {}", PARAMETERS.join(", "))));
            }
            if name == "sslmode" && value.parse::<PgSslMode>().is_err() {
                return Err(bad("sslmode must be disable, allow, prefer, require, verify-ca or verify-full"));
            }
        }
        let options = PgConnectOptions::from_url(&url)
            .map_err(|_| bad("its port or hostaddr is not valid, or a part of it is not UTF-8"))?;
        let name = options.get_application_name().unwrap_or("mayi").to_owned();
        Ok(Self(options.application_name(&name).disable_statement_logging()))
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = self.0.get_socket().map_or(self.0.get_host().into(), |path| path.to_string_lossy());
        let database = self.0.get_database().unwrap_or(self.0.get_username());
        write!(f, "postgres://{host}:{}/{database}", self.0.get_port())
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
