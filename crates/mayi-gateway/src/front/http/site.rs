//! The names of this server. Another Host is DNS rebinding, and another Origin a foreign page.

use std::net::{IpAddr, SocketAddr};

use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderMap, StatusCode};
use mayi_core::http::is_loopback_host;

use super::refusal::Refusal;
use crate::config::{ListenSettings, PublicUrl};

pub(super) struct Site {
    pub(super) addr: SocketAddr,
    pub(super) public_url: Option<PublicUrl>,
    /// The public URL and the aliases.
    names: Vec<PublicUrl>,
}

impl Site {
    pub(super) fn new(addr: SocketAddr, public_url: Option<PublicUrl>, settings: &ListenSettings) -> Self {
        let names = public_url.iter().chain(&settings.aliases).cloned().collect();
        Self { addr, public_url, names }
    }

    /// Whether other machines can reach it, directly or through a proxy.
    pub(super) fn is_exposed(&self) -> bool {
        !self.addr.ip().is_loopback()
            || self.names.iter().any(|name| !is_loopback_host(host_of(name.authority())))
    }

    /// The one name of this server, whatever a request says.
    pub(super) fn origin(&self) -> String {
        self.public_url.as_ref().map_or_else(|| format!("http://{}", self.addr), |url| url.origin().into())
    }

    /// The name that a request which passed [`Site::check`] knows this server by.
    pub(super) fn origin_for(&self, headers: &HeaderMap) -> String {
        let host =
            headers.get(HOST).and_then(|host| host.to_str().ok()).filter(|_| self.public_url.is_none());
        host.map_or_else(|| self.origin(), |host| format!("http://{host}"))
    }

    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let refuse = |header| {
            let why =
                format!("the {header} header does not name this server; behind a proxy, set --public-url");
            Err(Refusal::new(StatusCode::FORBIDDEN, why))
        };
        let host = headers.get(HOST).and_then(|host| host.to_str().ok());
        let Some(host) = host.filter(|host| self.goes_by(host_of(host))) else { return refuse("Host") };
        let is_own = |origin: &str| {
            origin.strip_prefix("http://") == Some(host) && is_loopback_host(host_of(host))
                || self.names.iter().any(|name| name.origin() == origin)
        };
        if headers.get_all(ORIGIN).iter().all(|origin| origin.to_str().is_ok_and(is_own)) {
            Ok(())
        } else {
            refuse("Origin")
        }
    }

    /// Ports do not count: a tunnel or a balancer may change them, and rebinding needs a name.
    fn goes_by(&self, host: &str) -> bool {
        is_loopback_host(host)
            || self.names.iter().any(|name| host_of(name.authority()).eq_ignore_ascii_case(host))
            || (!self.addr.ip().is_loopback() && host.parse::<IpAddr>().is_ok())
    }
}

/// Without the port, and without the brackets of an IPv6 address.
fn host_of(authority: &str) -> &str {
    let host = authority.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
    let host = host.map_or(authority, |(host, _)| host);
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host)
}
