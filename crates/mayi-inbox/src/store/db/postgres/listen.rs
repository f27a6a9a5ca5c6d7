//! Hearing of other nodes' commits.

use std::convert::Infallible;
use std::time::Duration;

use sqlx::postgres::{PgListener, PgPoolOptions};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::Postgres;
use super::connections::CONNECT_LIMIT;

const RETRY: Duration = Duration::from_secs(1);
/// A connection can die without a word, so one that is quiet for this long is replaced.
const QUIET_LIMIT: Duration = Duration::from_secs(60);

impl Postgres {
    /// Signals `changed` at each announced commit, and whenever one may have been missed.
    pub(in crate::store) async fn listen(&self, changed: &Notify) -> Infallible {
        loop {
            if let Ok(Ok(mut listener)) = timeout(CONNECT_LIMIT, self.listener()).await {
                changed.notify_one();
                while let Ok(Ok(Some(_))) = timeout(QUIET_LIMIT, listener.try_recv()).await {
                    changed.notify_one();
                }
            }
            sleep(RETRY).await;
        }
    }

    async fn listener(&self) -> sqlx::Result<PgListener> {
        // The watcher's own polls find a host that works.
        let way = self.0.working().ok_or(sqlx::Error::PoolClosed)?;
        let pool = PgPoolOptions::new().max_connections(1).idle_timeout(None).max_lifetime(None);
        let mut listener = PgListener::connect_with(&pool.connect_lazy_with(way)).await?;
        listener.eager_reconnect(false);
        listener.listen("mayi").await?;
        Ok(listener)
    }
}
