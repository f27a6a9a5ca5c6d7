//! A PostgreSQL URL, read as libpq reads it. The driver alone would take some of it otherwise, or not at all.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use sqlx::ConnectOptions as _;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use url::Url;

use crate::Error;

const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// What the driver reads as libpq does. It ignores any other, and logs its value.
const OF_THE_DRIVER: &str = "application_name dbname host hostaddr options password port sslcert sslkey user";
/// These tune a connection in ways that mayi's own limits on every wait make needless.
const NEEDLESS: &str = "keepalives keepalives_count keepalives_idle keepalives_interval tcp_user_timeout \
                        sslcompression load_balance_hosts fallback_application_name";
/// With the values that ask for nothing else than what mayi does.
const ONLY_AS: [(&str, &[&str]); 7] = [
    ("client_encoding", &["UTF8", "utf8", "utf-8", "UTF-8", "auto"]),
    ("gssencmode", &["disable", "prefer"]),
    ("sslcertmode", &["allow"]),
    ("sslnegotiation", &["postgres"]),
    ("sslsni", &["1"]),
    ("ssl_min_protocol_version", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("target_session_attrs", &["any", "read-write", "primary"]),
];
/// Any other name might be part of a password, so only these are repeated in an error.
const NOT_SUPPORTED: &str = "gssdelegation gsslib krbsrvname passfile replication require_auth requirepeer requiressl \
                             service ssl_max_protocol_version sslcrl sslcrldir sslpassword";

/// Where a PostgreSQL database is. Printing it, or an error from parsing it, never shows the password.
///
/// ```
/// let url: mayi_inbox::DatabaseUrl = "postgres://mayi:secret@localhost:5432/inbox".parse()?;
/// assert_eq!(url.to_string(), "postgres://localhost:5432/inbox");
/// # Ok::<(), mayi_inbox::Error>(())
/// ```
#[derive(Clone)]
pub struct DatabaseUrl {
    /// One for each host, in the order in which they are tried.
    pub(super) hosts: Vec<PgConnectOptions>,
    /// For each try.
    pub(super) connect_limit: Duration,
}

fn bad(why: impl Into<String>) -> Error {
    Error::BadUrl(why.into())
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|it| it == name)
}

impl FromStr for DatabaseUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut read = Self { hosts: Vec::new(), connect_limit: CONNECT_LIMIT };
        for text in for_each_host(text.trim()) {
            read.add_host(parse(&text)?)?;
        }
        Ok(read)
    }
}

/// Writes what libpq takes as URLs, one for each host. `postgres://a:1,b:2/db` stands for two, and so does
/// `postgres:///db?host=a,b`. To libpq, a host may be empty beside a user or a port, and `+` is no space.
fn for_each_host(text: &str) -> Vec<String> {
    let Some((scheme, rest)) = text.split_once("://") else { return vec![text.into()] };
    let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let (path, query) = tail.split_at(tail.find('?').unwrap_or(tail.len()));
    let query = query.replace('+', "%2B");
    // The driver would prefer a socket in this place to the host that a parameter names.
    let default_host =
        match query.split(['?', '&']).any(|it| it.starts_with("host=") || it.starts_with("hostaddr=")) {
            true => "localhost".into(),
            false => PgConnectOptions::new_without_pgpass().get_host().replace('/', "%2F"),
        };
    let mut urls = Vec::new();
    for host in hosts.split(',') {
        let lacks_host = host.starts_with(':') || (host.is_empty() && !user.is_empty());
        let stand_in = if lacks_host { default_host.as_str() } else { "" };
        let start = format!("{scheme}://{user}{stand_in}{host}{path}");
        urls.extend(for_each_listed_host(&query).iter().map(|query| format!("{start}{query}")));
    }
    urls
}

/// `?host=a,b&port=1,2` is `?host=a&port=1` and `?host=b&port=2`. One port serves every host.
fn for_each_listed_host(query: &str) -> Vec<String> {
    let Some(parameters) = query.strip_prefix('?') else { return vec![String::new()] };
    let list_in = |parameter: &str| {
        let (name, list) =
            parameter.split_once('=').filter(|(name, _)| is_among("host hostaddr port", name))?;
        Some(list.split(',').map(|item| format!("{name}={item}")).collect::<Vec<_>>())
    };
    let lists: Vec<_> =
        parameters.split('&').map(|it| list_in(it).unwrap_or_else(|| vec![it.into()])).collect();
    let nth = |n: usize| {
        let chosen: Vec<_> = lists.iter().filter_map(|list| list.get(n).or(list.first())).cloned().collect();
        format!("?{}", chosen.join("&"))
    };
    (0..lists.iter().map(Vec::len).max().unwrap_or(1)).map(nth).collect()
}

fn parse(text: &str) -> Result<Url, Error> {
    let unescaped = "percent-encode any / ? # or @ in the password";
    let url = Url::parse(text).map_err(|error| match text.starts_with("postgres") {
        true => bad(format!("{error}; {unescaped}")),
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
    Ok(url)
}

impl DatabaseUrl {
    fn add_host(&mut self, url: Url) -> Result<(), Error> {
        let mut for_driver = url.clone();
        for_driver.set_query(None);
        let mut tls = Tls { mode: None, root: std::env::var("PGSSLROOTCERT").ok(), needs_binding: false };
        for (place, (name, value)) in (1..).zip(url.query_pairs()) {
            let allowed = ONLY_AS.iter().find(|(known, _)| *known == name).map(|(_, values)| values);
            match (&*name, &*value) {
                ("sslmode", _) => {
                    let modes = "sslmode must be disable, allow, prefer, require, verify-ca or verify-full";
                    tls.mode = Some(value.parse().map_err(|_| bad(modes))?);
                }
                ("ssl", "true") => tls.mode = Some(PgSslMode::Require),
                ("sslrootcert", _) => tls.root = Some(value.into()),
                ("channel_binding", "disable" | "prefer" | "require") => {
                    tls.needs_binding = value == "require"
                }
                ("channel_binding", _) => {
                    return Err(bad("channel_binding must be disable, prefer or require"));
                }
                ("connect_timeout", _) => {
                    let seconds: i32 =
                        value.parse().map_err(|_| bad("connect_timeout must be a whole number"))?;
                    // To libpq, 0 is no limit. A call must not wait for ever.
                    let seconds = u64::try_from(seconds).ok().filter(|it| *it > 0).unwrap_or(60);
                    self.connect_limit = Duration::from_secs(seconds);
                }
                _ if is_among(OF_THE_DRIVER, &name) => {
                    for_driver.query_pairs_mut().append_pair(&name, &value);
                }
                _ if is_among(NEEDLESS, &name) || allowed.is_some_and(|it| it.contains(&&*value)) => {}
                _ if allowed.is_some() => {
                    return Err(bad(format!("mayi does not support this value of {name}")));
                }
                _ if is_among(NOT_SUPPORTED, &name) => {
                    return Err(bad(format!("mayi does not support {name}")));
                }
                _ => {
                    return Err(bad(format!(
                        "parameter {place} is not one of libpq's, such as sslmode or sslrootcert"
                    )));
                }
            }
        }
        let options = PgConnectOptions::from_url(&for_driver)
            .map_err(|_| bad("its port or hostaddr is not valid, or a part of it is not UTF-8"))?;
        let name = options.get_application_name().unwrap_or("mayi").to_owned();
        // PgBouncer refuses a connection that sets `extra_float_digits`.
        let options = options.application_name(&name).extra_float_digits(None).disable_statement_logging();
        self.hosts.push(tls.apply(options)?);
        Ok(())
    }
}

struct Tls {
    mode: Option<PgSslMode>,
    root: Option<String>,
    needs_binding: bool,
}

impl Tls {
    fn apply(self, mut options: PgConnectOptions) -> Result<PgConnectOptions, Error> {
        let mut mode = self.mode.unwrap_or(options.get_ssl_mode());
        let trusts_system = self.root.as_deref() == Some("system");
        let usual =
            || Some(std::env::home_dir()?.join(".postgresql").join("root.crt")).filter(|it| it.is_file());
        let root = self.root.map(PathBuf::from).or_else(usual).filter(|_| !trusts_system);
        if self.needs_binding && matches!(mode, PgSslMode::Disable) {
            return Err(bad("channel_binding=require needs TLS, which sslmode=disable turns off"));
        }
        // The driver cannot bind a channel. Checking the server's name keeps out a man in the middle too.
        if trusts_system || self.needs_binding {
            mode = PgSslMode::VerifyFull;
        } else if matches!(mode, PgSslMode::Require) && root.is_some() {
            mode = PgSslMode::VerifyCa;
        }
        if let Some(root) = root {
            options = options.ssl_root_cert(root);
        }
        Ok(options.ssl_mode(mode))
    }
}

impl fmt::Display for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |it: &PgConnectOptions| {
            let host = it.get_socket().map_or(it.get_host().into(), |path| path.to_string_lossy());
            format!("{host}:{}", it.get_port())
        };
        let places: Vec<_> = self.hosts.iter().map(place).collect();
        let database = self.hosts.first().map(|it| it.get_database().unwrap_or(it.get_username()));
        write!(f, "postgres://{}/{}", places.join(","), database.unwrap_or_default())
    }
}

impl fmt::Debug for DatabaseUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_that_only_libpq_takes_lead_to_the_same_places() {
        for (text, places) in [
            ("postgresql://me:pw@/db?host=/run/pg&port=1", "postgres:///run/pg:1/db"),
            ("postgresql://:5999/db?host=/run/pg", "postgres:///run/pg:5999/db"),
            ("postgresql://me@/db?host=a,b&port=1,2", "postgres://a:1,b:2/db"),
            ("postgresql:///db?host=a,b&port=1", "postgres://a:1,b:1/db"),
            ("postgresql://a:1/?dbname=c++", "postgres://a:1/c++"),
        ] {
            assert_eq!(text.parse::<DatabaseUrl>().unwrap().to_string(), places, "{text}");
        }
    }
}
