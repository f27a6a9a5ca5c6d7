//! Connections, with a limit on every wait.
//!
//! sqlx's pool does not serve here. It retries a refused connection until its timeout and then hides
//! the cause, and a connection to a server that went silent keeps its place in the pool.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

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

pub(super) struct Connections {
    pub(super) url: DatabaseUrl,
    places: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Vec<PgConnection>,
    silent_at: Option<Instant>,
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
        let Some(mut connection) = self.state().idle.pop() else { return Ok(None) };
        if let Ok(Ok(())) = timeout(CONNECT_LIMIT / 2, connection.ping()).await {
            return Ok(Some(connection));
        }
        self.state().idle.clear();
        Ok(None)
    }

    pub(super) async fn connect(&self) -> Result<PgConnection, Error> {
        let connected = timeout(CONNECT_LIMIT, self.url.0.connect()).await.map_err(|_| self.silent())?;
        connected.map_err(|error| self.failure(&error))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn silent(&self) -> Error {
        *self.state() = State { idle: Vec::new(), silent_at: Some(Instant::now()) };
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
            self.from.state().idle.push(connection);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (from, place) = (Arc::clone(&self.from), self.place.take());
            runtime.spawn(async move {
                if let Ok(Ok(_)) = timeout(CONNECT_LIMIT, connection.execute(sqlx::raw_sql("ROLLBACK"))).await
                {
                    from.state().idle.push(connection);
                }
                drop(place);
            });
        }
    }
}
