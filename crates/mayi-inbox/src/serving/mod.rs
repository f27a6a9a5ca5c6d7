//! Serving HTTP so that no client costs the others anything. The local page and the team server both use it.

mod bodies;
#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::bodies::BodyRefused;
use self::bodies::{Arriving, Leaving};
use crate::sync::lock;

/// How long a new connection may take over its first request's headers.
const FIRST_REQUEST: Duration = Duration::from_secs(10);
/// The same for each later request. Balancers keep a connection for a minute, and must be the ones to close it.
const NEXT_REQUEST: Duration = Duration::from_secs(65);
/// A connection that has been idle for less may have a request on its way.
const JUST_USED: Duration = Duration::from_millis(250);
/// Idle connections are closed when fewer descriptors than this are free.
const SPARE_DESCRIPTORS: usize = 12;
const LINGER: Duration = Duration::from_secs(2);
const AFTER_FAILURE: Duration = Duration::from_millis(50);

/// Runs `work` so that it holds up no other task, however long it computes between two waits.
pub fn slow<T>(work: impl Future<Output = T>) -> impl Future<Output = T> {
    let mut work = Box::pin(work);
    poll_fn(move |context| match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => tokio::task::block_in_place(|| work.as_mut().poll(context)),
        _ => work.as_mut().poll(context),
    })
}

/// Whether this process could open `count` more files now.
pub fn has_descriptors(count: usize) -> bool {
    let Ok((reader, _writer)) = std::io::pipe() else { return false };
    (2..count).map(|_| reader.try_clone()).collect::<Result<Vec<_>, _>>().is_ok()
}

/// What the connections of one listener share.
pub struct Server {
    /// The bytes of all the large bodies that are arriving, and the most that they may be.
    arriving: AtomicUsize,
    most_arriving: usize,
    crowded: Notify,
}

/// What a connection is doing.
struct Activity {
    requests: usize,
    idle_since: Instant,
    patience: Duration,
}

/// While this lives, its connection is serving a request.
struct Busy(Arc<Mutex<Activity>>);

impl Busy {
    fn new(activity: &Arc<Mutex<Activity>>) -> Self {
        lock(activity).requests += 1;
        Self(activity.clone())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        let mut activity = lock(&self.0);
        *activity =
            Activity { requests: activity.requests - 1, idle_since: Instant::now(), patience: NEXT_REQUEST };
    }
}

impl Server {
    /// The large bodies that are arriving may hold `most_arriving` bytes together. One alone always fits.
    pub fn new(most_arriving: usize) -> Arc<Self> {
        Arc::new(Self { arriving: AtomicUsize::new(0), most_arriving, crowded: Notify::new() })
    }

    /// Closes the connections that serve no request.
    pub fn close_idle(&self) {
        self.crowded.notify_waiters();
    }

    /// Answers requests with `handle`. When `stop` fires, it finishes those that have begun.
    pub async fn serve<F>(
        self: Arc<Self>,
        listener: TcpListener,
        handle: impl Fn(Request) -> F + Clone + Send + 'static,
        stop: CancellationToken,
    ) where
        F: Future<Output = Response> + Send + 'static,
    {
        let (connections, mut accepted) = (TaskTracker::new(), 0_usize);
        while let Some(next) = stop.run_until_cancelled(listener.accept()).await {
            let Ok((socket, _)) = next else {
                self.close_idle();
                sleep(AFTER_FAILURE).await;
                continue;
            };
            // Else a small event waits for the acknowledgement of the one before.
            let _ = socket.set_nodelay(true);
            connections.spawn(self.clone().converse(socket, handle.clone(), stop.clone()));
            accepted += 1;
            if accepted.is_multiple_of(4) && !has_descriptors(SPARE_DESCRIPTORS) {
                self.close_idle();
                // The store and the servers need what is left more than another connection does.
                sleep(AFTER_FAILURE).await;
            }
        }
        drop(listener);
        connections.close();
        connections.wait().await;
    }

    async fn converse<F>(
        self: Arc<Self>,
        mut socket: impl AsyncRead + AsyncWrite + Unpin,
        handle: impl Fn(Request) -> F,
        stop: CancellationToken,
    ) where
        F: Future<Output = Response>,
    {
        let activity = Activity { requests: 0, idle_since: Instant::now(), patience: FIRST_REQUEST };
        let activity = Arc::new(Mutex::new(activity));
        let (server, noted) = (self.clone(), activity.clone());
        let service = service_fn(move |request: Request<Incoming>| {
            let busy = Busy::new(&noted);
            let response = handle(request.map(|body| Body::new(Arriving::new(body, server.clone()))));
            async move { Ok::<_, Infallible>(response.await.map(|body| Leaving::new(body, busy))) }
        });
        {
            let io = TokioIo::new(&mut socket);
            let mut connection = pin!(http1::Builder::new().serve_connection(io, service));
            tokio::select! {
                biased;
                _ = &mut connection => {}
                () = self.until_unwanted(&activity) => return,
                () = stop.cancelled() => {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                }
            }
        }
        // Closing on a body that is still arriving would reset the connection, and its sender could miss the refusal.
        let mut nowhere = tokio::io::sink();
        stop.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut socket, &mut nowhere))).await;
    }

    /// Completes when a connection has been idle for too long. Headers that are still arriving count as nothing.
    async fn until_unwanted(&self, activity: &Mutex<Activity>) {
        let mut is_crowded = false;
        loop {
            let left = {
                let Activity { requests, idle_since, patience } = *lock(activity);
                let idle = if requests == 0 { idle_since.elapsed() } else { Duration::ZERO };
                if idle >= patience || (is_crowded && idle >= JUST_USED) {
                    return;
                }
                patience - idle
            };
            is_crowded = timeout(left, self.crowded.notified()).await.is_ok();
        }
    }
}
