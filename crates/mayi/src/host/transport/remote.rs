//! A server that is reached by URL.

use std::collections::BTreeMap;

use mayi_core::Limits;
use mayi_transport::Transport;
use mayi_transport::http::{self, Remote, Settings};
use mayi_transport::oauth::SignIn;
use mayi_transport::wire::Drain;
use tokio_util::sync::CancellationToken;

pub(super) fn start(
    url: &str,
    headers: &BTreeMap<&str, &str>,
    sign_in: Option<SignIn>,
    drain: Drain,
    hurry: CancellationToken,
    limits: Limits,
) -> Result<Transport, String> {
    let mut remote = Remote::new(url).map_err(|_| "its URL is not a valid http:// or https:// address")?;
    for (name, value) in headers {
        remote = remote.with_header(name, value).map_err(|error| error.to_string())?;
    }
    let settings = Settings { limits, lists_tools_first: false, fails_on_oversized_event: true };
    http::start(&remote, sign_in, drain, hurry, settings)
}
