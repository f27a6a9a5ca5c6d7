//! The page on loopback, shared by every mayi process of one user.

mod browser;
mod guard;
mod page_lock;
mod presence;
mod sign_in;

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_response};

pub use self::browser::open_browser;
use self::guard::Names;
use self::page_lock::PageLock;
use self::presence::Summons;
use super::urls::Urls;
use super::{assets, headers, private};
use crate::store::Credential;
use crate::{Channel, Decider, Error, Home, Store};

const DEFAULT_PORT: u16 = 7391;
/// How long a page that is starting or changing hands may take to come up.
const STARTING: Duration = Duration::from_secs(3);
const CHANGING_HANDS: Duration = Duration::from_millis(500);

/// The inbox's web page. Of the processes that share a data folder, one serves it at a time.
#[derive(Clone, Debug)]
pub struct Page {
    home: Home,
    store: Store,
    wanted: SocketAddr,
    /// Where links point, once the page is part of another server.
    mounted: Option<String>,
}

impl Page {
    /// The page of `store`, to be served at `addr` (by default `127.0.0.1:7391`), which must be loopback.
    pub fn new(home: Home, store: Store, addr: Option<SocketAddr>) -> Result<Self, Error> {
        let wanted = addr.unwrap_or((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into());
        if !wanted.ip().is_loopback() {
            return Err(Error::NotLoopback(wanted));
        }
        Ok(Self { home, store, wanted, mounted: None })
    }

    /// The page's routes, for a server that has bound the loopback address `addr`, perhaps behind a proxy
    /// at the origin `public`. Links point there from now on, and [`Page::serve`] binds nothing.
    pub fn mount(&mut self, addr: SocketAddr, public: Option<&str>) -> Router {
        self.wanted = addr;
        self.mounted = Some(public.map_or_else(|| format!("http://{addr}"), String::from));
        self.router(Names { addr, public: public.map(Into::into) })
    }

    /// Waits until no other process serves the page, then serves it for ever.
    pub async fn serve(&self) -> Result<Infallible, Error> {
        if self.mounted.is_some() {
            let _lock = PageLock::take_at(&self.home, self.wanted).await?;
            return std::future::pending().await;
        }
        let (lock, listener) = PageLock::take(&self.home, self.wanted).await?;
        let ended = axum::serve(listener, self.router(Names { addr: lock.addr, public: None })).await;
        Err(ended.map_or_else(Error::Listen, |()| Error::NoPage))
    }

    /// Whether some process serves the page.
    pub async fn is_served(&self) -> bool {
        page_lock::find(&self.home, CHANGING_HANDS).await.is_ok()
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
        let summons = Summons::lock(&self.home).await?;
        if summons.is_recent() || presence::is_watched(&self.home)? {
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
        Ok(Urls::under(&format!("http://{}", page_lock::find(&self.home, STARTING).await?)))
    }

    fn router(&self, names: Names) -> Router {
        let urls = Urls::default();
        let inbox = private(self.store.clone()).layer(from_fn_with_state(self.home.clone(), presence::track));
        sign_in::around(inbox, &self.home, self.store.clone(), urls)
            .merge(assets::router())
            .layer(from_fn_with_state(names, guard::check))
            .layer(map_response(headers::harden))
    }
}
