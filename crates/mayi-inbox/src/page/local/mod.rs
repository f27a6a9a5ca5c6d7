//! The page on loopback, shared by every mayi process of one user.

mod browser;
mod guard;
mod page_lock;
mod presence;
mod sign_in;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_response};
use mayi_core::Limits;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt as _;

pub use self::browser::open_browser;
use self::guard::Names;
use self::page_lock::{PageLock, Served, Slot};
use self::presence::Summons;
use super::urls::Urls;
use super::{assets, headers, private};
use crate::serving::Server;
use crate::store::Credential;
use crate::sync::lock;
use crate::{Channel, Decider, Error, Home, Store};

const DEFAULT_PORT: u16 = 7391;
/// How long a page that is starting or changing hands may take to come up.
const STARTING: Duration = Duration::from_secs(3);
const CHANGING_HANDS: Duration = Duration::from_millis(500);
/// For how long another process's page is taken to be where it last answered.
const TRUSTED: Duration = Duration::from_millis(100);

/// The inbox's web page. Of the processes that share a data folder, one serves it at a time.
#[derive(Clone, Debug)]
pub struct Page {
    home: Home,
    store: Store,
    wanted: SocketAddr,
    /// Where links point, once the page is part of another server.
    mounted: Option<String>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    /// Where this process serves the page, if it does.
    own: Mutex<Option<Served>>,
    last_found: Mutex<Option<(Served, Instant)>>,
    /// Tells [`Page::serve`] that the process which serves the page is stopped.
    needs_stand_in: Notify,
}

/// Forgets that this process serves the page.
struct Serving<'a>(&'a Shared);

impl Drop for Serving<'_> {
    fn drop(&mut self) {
        *lock(&self.0.own) = None;
    }
}

impl Page {
    /// The page of `store`, to be served at `addr` (by default `127.0.0.1:7391`), which must be loopback.
    pub fn new(home: Home, store: Store, addr: Option<SocketAddr>) -> Result<Self, Error> {
        let wanted = addr.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
        if !wanted.ip().is_loopback() {
            return Err(Error::NotLoopback(wanted));
        }
        Ok(Self { home, store, wanted, mounted: None, shared: Arc::default() })
    }

    /// The page's routes, for a server that has bound the loopback address `addr`, perhaps behind a proxy
    /// at the origin `public`. Links point there from now on, and [`Page::serve`] binds nothing.
    pub fn mount(&mut self, addr: SocketAddr, public: Option<&str>) -> Router {
        self.wanted = addr;
        self.mounted = Some(public.map_or_else(|| format!("http://{addr}"), String::from));
        self.router(Names { addr, public: public.map(Into::into) }, Slot::USUAL)
    }

    /// Waits until no other process serves the page, then serves it for ever.
    pub async fn serve(&self) -> Result<Infallible, Error> {
        if self.mounted.is_some() {
            let _lock = PageLock::take_at(&self.home, self.wanted).await?;
            return std::future::pending().await;
        }
        let usual = async { self.serve_on(PageLock::take(&self.home, self.wanted).await?).await };
        let standing_in = async {
            loop {
                self.shared.needs_stand_in.notified().await;
                if let Ok(taken) = PageLock::stand_in(&self.home, self.wanted).await {
                    let addr = taken.0.served.addr;
                    tracing::warn!(
                        "the process that serves the inbox does not answer; it is also at http://{addr}"
                    );
                    return self.serve_on(taken).await;
                }
            }
        };
        tokio::select! {
            biased;
            ended = usual => ended,
            ended = standing_in => ended,
        }
    }

    async fn serve_on(&self, (page, listener): (PageLock, TcpListener)) -> Result<Infallible, Error> {
        let (Served { addr, slot }, _serving) = (page.served, Serving(&self.shared));
        *lock(&self.shared.own) = Some(page.served);
        let router = self.router(Names { addr, public: None }, slot).with_state(());
        let handle = move |request| {
            let response = router.clone().oneshot(request);
            async { response.await.unwrap_or_else(|never| match never {}) }
        };
        Server::new(Limits::default().in_flight_bytes)
            .serve(listener, handle, CancellationToken::new())
            .await;
        Err(Error::NoPage)
    }

    /// Whether some process serves the page.
    pub async fn is_served(&self) -> bool {
        self.find(CHANGING_HANDS).await.is_ok()
    }

    /// The URL of one question, or `None` if there is no page. It signs nobody in.
    pub async fn link(&self, id: &str) -> Option<String> {
        Some(self.urls().await.ok()?.question(id))
    }

    /// A URL that signs in its first visitor, within two minutes. It must never reach a model or a log.
    pub async fn sign_in_link(&self) -> Result<String, Error> {
        let urls = self.urls().await?;
        let code = self.store.issue(Credential::Code, &Decider::local(Channel::Page).name).await?;
        Ok(urls.to(&format!("sign-in?code={code}")))
    }

    /// Opens the browser, signed in.
    pub async fn open(&self) -> Result<(), Error> {
        self.launch(Summons::lock(&self.home).await?).await
    }

    /// Like [`Page::open`], unless a tab is watching or a browser is already on its way.
    pub async fn summon(&self) -> Result<(), Error> {
        let slot = if self.mounted.is_some() { Slot::USUAL } else { self.find(STARTING).await?.slot };
        let summons = Summons::lock(&self.home).await?;
        if summons.is_recent() || presence::is_watched(&self.home, slot)? {
            return Ok(());
        }
        self.launch(summons).await
    }

    async fn launch(&self, summons: Summons) -> Result<(), Error> {
        let link = self.sign_in_link().await?;
        summons.record();
        open_browser(&link).await.map_err(Error::Browser)
    }

    async fn urls(&self) -> Result<Urls, Error> {
        if let Some(base) = &self.mounted {
            return Ok(Urls::under(base));
        }
        Ok(Urls::under(&format!("http://{}", self.find(STARTING).await?.addr)))
    }

    async fn find(&self, patience: Duration) -> Result<Served, Error> {
        let Shared { own, last_found, needs_stand_in } = &*self.shared;
        let recent = lock(last_found).filter(|(_, at)| at.elapsed() < TRUSTED).map(|(served, _)| served);
        if let Some(served) = lock(own).or(recent) {
            return Ok(served);
        }
        let served = page_lock::find(&self.home, patience, || needs_stand_in.notify_one()).await?;
        *lock(last_found) = Some((served, Instant::now()));
        Ok(served)
    }

    fn router(&self, names: Names, slot: Slot) -> Router {
        let urls = Urls::default();
        let inbox =
            private(self.store.clone()).layer(from_fn_with_state((self.home.clone(), slot), presence::track));
        sign_in::around(inbox, &self.home, self.store.clone(), urls)
            .merge(assets::router())
            .layer(from_fn_with_state(names, guard::check))
            .layer(map_response(headers::harden))
    }
}
