//! Which process serves the page, and where. File locks decide, since any exit releases them.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use crate::{Error, Home};

/// Held by the process whose turn it is; the others queue on it.
const TURN: &str = "page.lock";
/// Held only while `ADDRESS` names a port that the inbox has.
const LIVE: &str = "page.live";
const ADDRESS: &str = "page.addr";

/// Follows an address that belongs to another server, which will want it back.
const MOUNTED: &str = " mounted";

const RETRY: Duration = Duration::from_millis(20);
/// A process that is exiting may release its lock a moment before its port.
const PORT_RELEASE: Duration = Duration::from_millis(400);

/// The right to serve the page.
pub(super) struct PageLock {
    pub(super) addr: SocketAddr,
    _live: File,
    _turn: File,
}

impl PageLock {
    pub(super) async fn take(home: &Home, wanted: SocketAddr) -> Result<(Self, TcpListener), Error> {
        let turn = home.locked(TURN).await?;
        let last = recorded(home).filter(|(_, is_mounted)| !is_mounted).map(|(addr, _)| addr);
        let listener = bind(wanted, last).await.map_err(Error::Listen)?;
        let addr = listener.local_addr().map_err(Error::Listen)?;
        Ok((Self::announce(home, addr, "", turn).await?, listener))
    }

    /// For a page that is served at `addr` already.
    pub(super) async fn take_at(home: &Home, addr: SocketAddr) -> Result<Self, Error> {
        Self::announce(home, addr, MOUNTED, home.locked(TURN).await?).await
    }

    async fn announce(home: &Home, addr: SocketAddr, mark: &str, turn: File) -> Result<Self, Error> {
        let mut file = home.file(ADDRESS)?;
        let written = file.set_len(0).and_then(|()| file.write_all(format!("{addr}{mark}\n").as_bytes()));
        written.map_err(Error::at(&home.path().join(ADDRESS)))?;
        Ok(Self { addr, _live: home.locked(LIVE).await?, _turn: turn })
    }
}

/// Where the page is served. The port is never probed: whatever answered could claim to be the inbox.
pub(super) async fn find(home: &Home, patience: Duration) -> Result<SocketAddr, Error> {
    let deadline = Instant::now() + patience;
    loop {
        let live = matches!(home.file(LIVE)?.try_lock_shared(), Err(TryLockError::WouldBlock));
        if live && let Some((addr, _)) = recorded(home) {
            return Ok(addr);
        }
        if Instant::now() >= deadline {
            return Err(Error::NoPage);
        }
        sleep(RETRY).await;
    }
}

/// The last address, and whether the page was mounted there.
fn recorded(home: &Home) -> Option<(SocketAddr, bool)> {
    let text = std::fs::read_to_string(home.path().join(ADDRESS)).ok()?;
    let line = text.strip_suffix('\n')?;
    let addr: SocketAddr = line.trim_end_matches(MOUNTED).parse().ok()?;
    addr.ip().is_loopback().then_some((addr, line.ends_with(MOUNTED)))
}

/// Prefers the last address to a new one, so that open tabs and links keep working.
async fn bind(wanted: SocketAddr, last: Option<SocketAddr>) -> io::Result<TcpListener> {
    let attempt = async |addr| {
        let deadline = Instant::now() + PORT_RELEASE;
        loop {
            match TcpListener::bind(addr).await {
                Err(_) if Some(addr) == last && Instant::now() < deadline => sleep(RETRY).await,
                bound => return bound,
            }
        }
    };
    let mut refusal = None;
    if wanted.port() != 0 {
        match attempt(wanted).await {
            Ok(listener) => return Ok(listener),
            Err(error) => refusal = Some(error),
        }
    }
    let again = match last.filter(|last| *last != wanted && last.ip() == wanted.ip()) {
        Some(last) => attempt(last).await.ok(),
        None => None,
    };
    let listener = match again {
        Some(listener) => listener,
        None => TcpListener::bind((wanted.ip(), 0)).await?,
    };
    if let Some(error) = refusal {
        let addr = listener.local_addr()?;
        tracing::warn!("{wanted} is taken or unusable ({error}); the inbox is at http://{addr} instead");
    }
    Ok(listener)
}
