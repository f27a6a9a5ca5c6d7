//! Which process serves the page, and where. File locks decide, since any exit releases them.
//!
//! A process that is stopped keeps its locks and its port. Another then stands in for it, on a port of its own
//! and under the next set of files.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, sleep, timeout};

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
/// How long a page may take to answer before its process is taken to be stopped.
const ANSWERING: Duration = Duration::from_secs(1);

/// One set of files. The usual one is the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slot(usize);

impl Slot {
    pub(super) const USUAL: Self = Self(0);

    fn all() -> impl Iterator<Item = Self> {
        (0..4).map(Self)
    }

    pub(super) fn file(self, name: &str) -> String {
        if self == Self::USUAL { name.into() } else { format!("{name}.{}", self.0) }
    }

    /// Its address, if some process holds it.
    fn live(self, home: &Home) -> Result<Option<SocketAddr>, Error> {
        let Some((addr, _)) = recorded(home, self) else { return Ok(None) };
        let is_live = matches!(home.file(&self.file(LIVE))?.try_lock_shared(), Err(TryLockError::WouldBlock));
        // Read again, since the first may have been a former holder's.
        Ok(is_live.then(|| recorded(home, self).map_or(addr, |(addr, _)| addr)))
    }
}

/// Where the page is served.
#[derive(Clone, Copy, Debug)]
pub(super) struct Served {
    pub(super) addr: SocketAddr,
    pub(super) slot: Slot,
}

/// The right to serve the page.
pub(super) struct PageLock {
    pub(super) served: Served,
    _live: File,
    _turn: File,
}

impl PageLock {
    pub(super) async fn take(home: &Home, wanted: SocketAddr) -> Result<(Self, TcpListener), Error> {
        let turn = home.locked(TURN).await?;
        let last = recorded(home, Slot::USUAL).filter(|(_, is_mounted)| !is_mounted).map(|(addr, _)| addr);
        let listener = bind(wanted, last).await.map_err(Error::Listen)?;
        let served = Served { addr: listener.local_addr().map_err(Error::Listen)?, slot: Slot::USUAL };
        Ok((Self::announce(home, served, "", turn).await?, listener))
    }

    /// For a page that is served at `addr` already.
    pub(super) async fn take_at(home: &Home, addr: SocketAddr) -> Result<Self, Error> {
        Self::announce(home, Served { addr, slot: Slot::USUAL }, MOUNTED, home.locked(TURN).await?).await
    }

    /// Takes a slot besides the usual one, without waiting.
    pub(super) async fn stand_in(home: &Home, wanted: SocketAddr) -> Result<(Self, TcpListener), Error> {
        for slot in Slot::all().skip(1) {
            let turn = home.file(&slot.file(TURN))?;
            if turn.try_lock().is_ok() {
                let listener = TcpListener::bind((wanted.ip(), 0)).await.map_err(Error::Listen)?;
                let served = Served { addr: listener.local_addr().map_err(Error::Listen)?, slot };
                return Ok((Self::announce(home, served, "", turn).await?, listener));
            }
        }
        Err(Error::NoPage)
    }

    async fn announce(home: &Home, served: Served, mark: &str, turn: File) -> Result<Self, Error> {
        let (name, line) = (served.slot.file(ADDRESS), format!("{}{mark}\n", served.addr));
        let mut file = home.file(&name)?;
        let written = file.set_len(0).and_then(|()| file.write_all(line.as_bytes()));
        written.map_err(Error::at(&home.path().join(name)))?;
        Ok(Self { served, _live: home.locked(&served.slot.file(LIVE)).await?, _turn: turn })
    }
}

/// Where the page is served. `on_silence` is called if all who have it are stopped.
///
/// Only a lock shows that a port is the inbox's: whatever answered there could claim to be.
pub(super) async fn find(home: &Home, patience: Duration, on_silence: impl Fn()) -> Result<Served, Error> {
    let (deadline, mut silent) = (Instant::now() + patience, Vec::new());
    loop {
        for slot in Slot::all() {
            let Some(addr) = slot.live(home)?.filter(|addr| !silent.contains(addr)) else { continue };
            match timeout(ANSWERING, knock(addr)).await {
                Ok(Ok(())) => return Ok(Served { addr, slot }),
                // It is just ending.
                Ok(Err(_)) => {}
                Err(_) => silent.push(addr),
            }
        }
        if !silent.is_empty() {
            on_silence();
        }
        if Instant::now() >= deadline {
            return Err(Error::NoPage);
        }
        sleep(RETRY).await;
    }
}

/// The system accepts a connection even for a stopped process, so this waits for a response.
async fn knock(addr: SocketAddr) -> io::Result<()> {
    let mut socket = TcpStream::connect(addr).await?;
    socket.write_all(b"HEAD / HTTP/1.0\r\n\r\n").await?;
    socket.read_u8().await.map(drop)
}

/// The last address, and whether the page was mounted there.
fn recorded(home: &Home, slot: Slot) -> Option<(SocketAddr, bool)> {
    let text = std::fs::read_to_string(home.path().join(slot.file(ADDRESS))).ok()?;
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
