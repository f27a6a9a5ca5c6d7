//! Connections, with a limit on every wait.
//!
//! sqlx's pool does not serve here. It retries a refused connection until its timeout and then hides
//! the cause, and a connection to a server that went silent keeps its place in the pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions as _, Connection as _, Executor as _, PgConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::{DatabaseUrl, Output, Query, statement};
use crate::Error;

const MOST_CONNECTIONS: usize = 8;
pub(super) const CONNECT_LIMIT: Duration = Duration::from_secs(5);
/// Longer than a transaction waits for the write lock, so that the server gives up first.
const STATEMENT_LIMIT: Duration = Duration::from_secs(12);
const QUEUE_LIMIT: Duration = Duration::from_secs(30);
/// After the server was silent, callers fail at once for this long, and do not each wait in turn.
const REST: Duration = Duration::from_secs(1);
/// No server restarts in less time, so a connection that was used since needs no check.
const FRESH: Duration = Duration::from_millis(20);

pub(super) struct Connections {
    pub(super) url: DatabaseUrl,
    places: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With the time of each one's last use.
    idle: Vec<(PgConnection, Instant)>,
    silent_at: Option<Instant>,
    working: Option<PgConnectOptions>,
}

/// The use of one connection.
pub(super) struct Lease {
    /// Taken out during a statement, so that one which is cut short takes its connection with it.
    connection: Option<PgConnection>,
    pub(super) in_transaction: bool,
    from: Arc<Connections>,
    place: Option<OwnedSemaphorePermit>,
}

impl Connections {
    pub(super) fn new(url: DatabaseUrl) -> Self {
        Self { url, places: Arc::new(Semaphore::new(MOST_CONNECTIONS)), state: Mutex::default() }
    }

    pub(super) async fn lease(self: &Arc<Self>) -> Result<Lease, Error> {
        let place = timeout(QUEUE_LIMIT, Arc::clone(&self.places).acquire_owned()).await;
        let place = place.ok().and_then(Result::ok).ok_or_else(|| self.away("every connection is busy"))?;
        if self.state().silent_at.is_some_and(|at| at.elapsed() < REST) {
            return Err(self.away("it does not answer"));
        }
        let connection = match self.reuse().await? {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let from = Arc::clone(self);
        Ok(Lease { connection: Some(connection), in_transaction: false, from, place: Some(place) })
    }

    /// An idle connection that still works. None does after the server has restarted.
    async fn reuse(&self) -> Result<Option<PgConnection>, Error> {
        let Some((mut connection, used)) = self.state().idle.pop() else { return Ok(None) };
        if used.elapsed() < FRESH {
            return Ok(Some(connection));
        }
        if let Ok(Ok(())) = timeout(CONNECT_LIMIT / 2, connection.ping()).await {
            return Ok(Some(connection));
        }
        self.state().idle.clear();
        Ok(None)
    }

    pub(super) async fn connect(&self) -> Result<PgConnection, Error> {
        // `None` stands for silence.
        let mut failure = None;
        for host in &self.url.hosts {
            match timeout(self.url.connect_limit, self.connect_to(host)).await {
                Ok(Ok(connection)) => return Ok(connection),
                tried => failure = tried.ok().and_then(Result::err),
            }
        }
        Err(failure.unwrap_or_else(|| self.silent()))
    }

    /// As in libpq, `prefer` and `allow` try the other way if the first fails.
    async fn connect_to(&self, host: &PgConnectOptions) -> Result<PgConnection, Error> {
        let (mut way, mut connected) = (host.clone(), host.connect().await);
        let other = match host.get_ssl_mode() {
            PgSslMode::Prefer => Some(PgSslMode::Disable),
            PgSslMode::Allow => Some(PgSslMode::Require),
            _ => None,
        };
        if let Some(other) = other.filter(|_| connected.as_ref().is_err_and(may_be_about_tls)) {
            way = way.ssl_mode(other);
            connected = way.connect().await.or(connected);
        }
        let mut connection = connected.map_err(|error| self.failure(&error))?;
        // Compiling one of mayi's queries takes far longer than running it.
        connection.execute("SET jit = off").await.map_err(|error| self.failure(&error))?;
        if self.url.hosts.len() > 1 {
            let is_standby =
                sqlx::query_scalar("SELECT pg_is_in_recovery()").fetch_one(&mut connection).await;
            if is_standby.map_err(|error| self.failure(&error))? {
                return Err(self.away("it is a standby"));
            }
        }
        self.state().working = Some(way);
        Ok(connection)
    }

    /// How the latest connection was made.
    pub(super) fn working(&self) -> Option<PgConnectOptions> {
        self.state().working.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn silent(&self) -> Error {
        *self.state() = State { idle: Vec::new(), silent_at: Some(Instant::now()), working: None };
        self.away("it does not answer")
    }

    fn away(&self, why: &str) -> Error {
        Error::Unavailable(format!("{}: {why}", self.url))
    }

    fn failure(&self, error: &sqlx::Error) -> Error {
        let why = error.as_database_error().map_or_else(|| error.to_string(), |it| it.message().into());
        if may_pass(error) { self.away(&why) } else { Error::Database(format!("{}: {why}", self.url)) }
    }
}

/// A failed handshake, or a `pg_hba.conf` that has no line for this kind of connection.
fn may_be_about_tls(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Tls(_) => true,
        sqlx::Error::Io(error) => error.kind() == std::io::ErrorKind::InvalidData,
        sqlx::Error::Database(error) => error.code().is_some_and(|code| code == "28000"),
        _ => false,
    }
}

/// Whether the server is down, starting, full, busy or a standby, and has not refused the request itself.
fn may_pass(error: &sqlx::Error) -> bool {
    const STATES: [&str; 6] = ["08", "57P", "53300", "55P03", "25006", "25P03"];
    match error {
        // TLS reports a bad certificate as invalid data.
        sqlx::Error::Io(error) => error.kind() != std::io::ErrorKind::InvalidData,
        sqlx::Error::Database(error) => {
            error.code().is_some_and(|code| STATES.iter().any(|state| code.starts_with(state)))
        }
        _ => false,
    }
}

impl Lease {
    pub(super) async fn run(&mut self, query: Query) -> Result<Output, Error> {
        let mut connection = self.take()?;
        let result = timeout(STATEMENT_LIMIT, statement::run(&mut connection, query)).await;
        self.finish(connection, result.ok())
    }

    /// Runs several statements in one round trip.
    pub(super) async fn script(&mut self, sql: &'static str) -> Result<(), Error> {
        let mut connection = self.take()?;
        let result = timeout(STATEMENT_LIMIT, connection.execute(sqlx::raw_sql(sql))).await;
        self.finish(connection, result.ok()).map(drop)
    }

    fn take(&mut self) -> Result<PgConnection, Error> {
        self.connection.take().ok_or_else(|| self.from.away("an earlier statement failed"))
    }

    /// A connection is kept only after a success. Closing it ends its transaction.
    fn finish<T>(&mut self, connection: PgConnection, result: Option<sqlx::Result<T>>) -> Result<T, Error> {
        let value = result.ok_or_else(|| self.from.silent())?.map_err(|error| self.from.failure(&error))?;
        self.connection = Some(connection);
        Ok(value)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        if !self.in_transaction {
            connection.shrink_buffers();
            self.from.state().idle.push((connection, Instant::now()));
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (from, place) = (Arc::clone(&self.from), self.place.take());
            runtime.spawn(async move {
                if let Ok(Ok(_)) = timeout(CONNECT_LIMIT, connection.execute(sqlx::raw_sql("ROLLBACK"))).await
                {
                    from.state().idle.push((connection, Instant::now()));
                }
                drop(place);
            });
        }
    }
}
