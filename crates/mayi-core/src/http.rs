//! The rules that the gateway's HTTP clients share with the library's. Not for use outside mayi.

use std::error::Error;
use std::iter::successors;
use std::net::IpAddr;
use std::time::Duration;

use url::Url;

pub const CONNECTING: Duration = Duration::from_secs(15);
/// Many servers close an idle connection after five seconds. A call that crossed that close would be lost, as
/// it is never sent twice.
pub const IDLE: Duration = Duration::from_secs(4);
const MOST_REDIRECTS: usize = 5;

/// Whether a host's name or address, with or without brackets, means this machine.
pub fn is_loopback_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

/// Whether the transport sets the header itself. `name` is in lower case.
pub fn is_reserved(name: &str) -> bool {
    matches!(name, "accept" | "content-length" | "content-type" | "last-event-id" | "transfer-encoding")
        || name.starts_with("mcp-")
}

/// Whether a request to `server` follows its `nth` redirect. The other statuses turn a POST into a GET, and
/// another origin must not see the headers.
pub fn follows_redirect(server: &Url, status: u16, to: &Url, nth: usize) -> bool {
    matches!(status, 307 | 308) && to.origin() == server.origin() && nth <= MOST_REDIRECTS
}

pub fn innermost_cause(error: &dyn Error) -> String {
    successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
