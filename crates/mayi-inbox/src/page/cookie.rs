//! What the sign-ins share.

use axum::http::HeaderMap;
use axum::http::header::COOKIE;

pub(super) fn read(headers: &HeaderMap, wanted: &str) -> Option<String> {
    headers.get_all(COOKIE).iter().find_map(|header| {
        // Other apps' cookies come along, and need not be ASCII.
        let header = String::from_utf8_lossy(header.as_bytes());
        let mut pairs = header.split(';').filter_map(|pair| pair.trim().split_once('='));
        pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
    })
}
